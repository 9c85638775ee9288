#pragma once

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/core/prepare.hpp"
#include "foldwise/score/truth.hpp"

// The engine: candidates times splits in, predictions or scores out. It knows no estimator.
namespace foldwise::detail {

/// Turns the hooks' reports of finished work into calls of the user's callback.
class ProgressMeter {
 public:
  ProgressMeter(const Options& options, Index splits)
      : callback_(options.progress), total_(splits) {
    if (callback_) callback_({0, total_});
  }

  void watch(Outcome& outcome) {
    if (!callback_) return;
    outcome.watch([this](double splits) {
      try {
        advance(splits);
      } catch (...) {
        throw CallbackError{std::current_exception()};
      }
    });
  }
  void advance(double splits) {
    if (!callback_) return;
    const std::lock_guard lock(mutex_);
    done_ += splits;
    const auto whole = static_cast<Index>(std::min(done_ + 1e-6, real(total_)));
    if (whole > reported_) callback_({reported_ = whole, total_});
  }
  void finish() { advance(real(total_)); }

 private:
  std::function<void(Progress)> callback_;
  Index total_;
  std::mutex mutex_;
  double done_ = 0;
  Index reported_ = 0;
};

/// Fits the requested candidates on every split.
inline Outcome run(const Prepared& prepared, const Plan& plan, Request request,
                   ProgressMeter* meter = nullptr) {
  Outcome outcome(plan, prepared.classes, std::move(request));
  if (meter != nullptr) meter->watch(outcome);
  try {
    prepared.work(plan, outcome);
  } catch (const CallbackError& thrown) {
    std::rethrow_exception(thrown.error);
  }
  prepared.executor.check_stop();
  outcome.watch(nullptr);
  return outcome;
}

/// Calls visit(the first split, a plan of consecutive splits) on batches of about `size`, where a
/// split's size is size_of(split). What a batch needs is freed before the next.
template <class SizeOf, class Visit>
void for_each_batch(const Plan& plan, Index size, const SizeOf& size_of, const Visit& visit) {
  for (Index first = 0, last = 0; first < plan.size(); first = last) {
    for (Index filled = 0; last < plan.size() && filled < size;) filled += size_of(last++);
    visit(first, last - first == plan.size() ? plan : plan.select(sequence(last - first, first)));
  }
}

/// For how many candidates the predictions for a plan may be held unasked: 256 MB, or else one.
inline Index affordable_candidates(const Plan& plan, Index classes, Outputs outputs) {
  const Index each = Predictions::width(classes, outputs) * plan.test_rows().size();
  return std::max<Index>(1, (Index{1} << 25) / std::max<Index>(1, each));
}

/// How a candidate did in a search: its scores, or why it has none.
struct Trial {
  Vector splits;
  std::optional<Failure> failure = std::nullopt;
  std::string why_undefined = {};
};

/// Scores every candidate on every split, holding the predictions of about one pass at a time.
inline List<Trial> run_for_scores(const Prepared& prepared, const Data& data, const Plan& plan,
                                  const Scorer& scorer) {
  List<Trial> trials(prepared.outputs.size(), Trial{Vector(plan.size())});
  const Index rows = std::max(plan.base().size(), (Index{1} << 20) / trials.size());
  const auto test_size = [&](Index split) { return plan.test(split).size(); };
  for_each_batch(plan, rows, test_size, [&](Index first, const Plan& batch) {
    const Outcome outcome = run(prepared, batch, prepared.request(scorer.wanted()));
    const Truth truth(data, batch);
    for (Index slot = 0; slot < trials.size(); ++slot) {
      Trial& trial = trials[slot];
      if (const Failure* failure = outcome.failure(slot); failure != nullptr && !trial.failure) {
        trial.failure = failure->on_split(first + failure->split);
      }
      if (trial.failure) continue;
      const Summary scores = truth.score(outcome.predictions(slot), scorer, false);
      std::copy_n(scores.splits.data(), batch.size(), trial.splits.data() + first);
      if (trial.why_undefined.empty()) trial.why_undefined = scores.why_undefined;
    }
  });
  return trials;
}

/// The plan that also predicts each split's training rows, after its test rows.
inline Plan with_training_rows(const Plan& plan) {
  Plan both(plan.name(), plan.base(), [plan](Index split) { return plan.train(split); });
  for (Index split = 0; split < plan.size(); ++split) {
    List<Row> rows = plan.test(split).copy();
    rows.append(plan.train(split));
    both.add(rows);
  }
  return both;
}

}  // namespace foldwise::detail
