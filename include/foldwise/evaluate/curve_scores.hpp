#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/evaluate/run.hpp"

namespace foldwise {

/// One model's scores at one point of a curve.
struct CurvePoint {
  Summary held_out = {};
  Summary training = {};  ///< Each split's score on its own training rows. It has no `pooled`.
  std::optional<Failure> failure = std::nullopt;  ///< If a fit failed; then every score is NaN.
};

namespace detail {

/// Gathers the held-out and training scores of prepared candidates, a batch of splits at a time.
/// Training predictions outnumber the held-out ones many times, so they are scored and dropped.
class CurveScores {
 public:
  /// Only the test rows of `plan` matter here: each batch brings its own training rows. Held-out
  /// predictions are kept for the pooled scores, if those of all `curve_points` are affordable.
  CurveScores(const Prepared& prepared, const Data& data, const Plan& plan, const Scorer& scorer,
              Index curve_points)
      : prepared_(prepared),
        data_(data),
        plan_(plan),
        scorer_(scorer),
        pools_(curve_points <=
               affordable_candidates(plan, data.classes(), prepared.outputs[0] & scorer.wanted())),
        kept_(pools_ ? plan : plan.select({}), data.classes(), prepared.request(scorer.wanted())),
        held_out_(kept_.slots(), List<Score>(plan.size(), not_a_number)),
        training_(held_out_) {}

  /// What a curve asks of its candidates, with `passes` fits per split.
  static Demand demand(const Plan& plan, Index passes = 1) {
    return {passes * plan.size(), passes * plan.size() * plan.base().size()};
  }

  /// Calls visit(the first split, a batch), perhaps at once, on batches whose predictions stay in
  /// the cache. Their size ignores the number of threads, which therefore changes no bit.
  static void in_batches(const Prepared& prepared, const Plan& plan, const auto& visit) {
    const Index per_split = plan.base().size() * prepared.outputs.size();
    prepared.executor.for_ranges(
        plan.size(), divide_up(Index{1} << 18, per_split),
        [&](Index first, Index count) { visit(first, plan.select(sequence(count, first))); });
  }

  /// Fits and scores `batch`, whose splits are those of the plan from `first` on.
  void add(Index first, const Plan& batch) {
    const Plan both = with_training_rows(batch);
    Outcome outcome = blank_outcome(both);
    prepared_.work(both, outcome);
    const Truth truth(data_, both);
    prepared_.executor.for_each(outcome.slots(), [&](Index slot) {
      if (const Failure* failure = outcome.failure(slot)) {
        return kept_.fail(slot, failure->on_split(first + failure->split));
      }
      const Predictions& all = outcome.predictions(slot);
      for (Index split = 0; split < batch.size(); ++split) {
        const Index start = both.offset(split);
        const Index tested = batch.test(split).size();
        if (pools_)
          kept_.predictions(slot).copy_rows(plan_.offset(first + split), all, start, tested);
        held_out_[slot][first + split] = scorer_(truth.beside(all).slice(start, tested));
        training_[slot][first + split] =
            scorer_(truth.beside(all).slice(start + tested, both.test(split).size() - tested));
      }
    });
    const std::lock_guard lock(*mutex_);
    spare_.push_back(std::move(outcome));
  }

  /// A point per candidate, once every split has been added.
  List<CurvePoint> points() const {
    const Truth truth(data_, plan_);
    return map(sequence(kept_.slots()), [&](Index slot) {
      if (const Failure* failure = kept_.failure(slot)) {
        Summary none = summary_of(List<Score>(plan_.size(), not_a_number));
        none.why_undefined = failure->text();
        return CurvePoint{none, none, *failure};
      }
      CurvePoint point{summary_of(held_out_[slot]), summary_of(training_[slot])};
      if (pools_) {
        const Summary all = truth.score(kept_.predictions(slot), scorer_, true);
        point.held_out.pooled = all.pooled;
        point.held_out.why_no_pooled = all.why_no_pooled;
      } else {
        point.held_out.why_no_pooled = "the curve's predictions are too many to hold at once";
      }
      return point;
    });
  }

 private:
  Summary summary_of(const List<Score>& scores) const {
    Summary summary{scorer_.name(), Vector(scores.size())};
    for (Index split = 0; split < scores.size(); ++split) {
      summary.splits[split] = scores[split].value;
      if (summary.why_undefined.empty()) summary.why_undefined = scores[split].why;
    }
    summarize(summary, Detail::full);
    return summary;
  }

  /// Takes over the memory of an earlier batch if it fits. Fresh pages for twenty candidates cost
  /// as much as growing a small tree.
  Outcome blank_outcome(const Plan& both) {
    Outcome outcome = kept_.part(both, kept_.request());
    const std::lock_guard lock(*mutex_);
    if (spare_.empty()) return outcome;
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      Predictions& used = spare_.back().predictions(slot);
      if (used.rows() == both.test_rows().size()) outcome.predictions(slot) = std::move(used);
    }
    spare_.pop_back();
    return outcome;
  }

  const Prepared& prepared_;
  const Data& data_;
  const Plan& plan_;
  const Scorer& scorer_;
  bool pools_;
  Outcome kept_;
  List<List<Score>> held_out_, training_;  ///< By candidate, then by split.
  List<Outcome> spare_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

inline void require_outputs(const Scorer& scorer, const Prepared& prepared,
                            const List<std::string>& names) {
  for (Index i = 0; i < names.size(); ++i) scorer.require_outputs(prepared.outputs[i], names[i]);
}

}  // namespace detail
}  // namespace foldwise
