#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/evaluate/engine.hpp"
#include "foldwise/score/uncertainty.hpp"

namespace foldwise {
namespace detail {

/// Predictions with the truth that scores them.
struct Answers {
  std::shared_ptr<const Truth> truth;
  std::shared_ptr<const Predictions> predictions;
};

/// What an interval for a score is about. `model` is fitted on all the rows.
inline std::string score_target(const Scorer& scorer, std::string_view model, const Data& data,
                                bool new_groups) {
  return text("the ", scorer.name(), " on new ", new_groups ? "groups" : "rows", " of ", model,
              " fitted on all ", data.rows(), " rows");
}

}  // namespace detail

/// One candidate's results on every split of a plan, whatever its task. Copies are cheap.
class Run {
 public:
  struct Parts {
    std::string name;
    Data data;
    detail::Answers held_out;
    detail::Answers training = {};
    List<ModelPointer> models = {};
    List<Choice> choices = {};
    std::optional<Failure> failure = std::nullopt;
  };

  explicit Run(Parts parts) : parts_(std::make_shared<const Parts>(std::move(parts))) {}

  const std::string& name() const { return parts_->name; }
  const Data& data() const { return parts_->data; }
  /// The splits. Its test_rows() says which row each prediction is for.
  const Plan& plan() const { return parts_->held_out.truth->plan(); }
  /// What each split's search chose. Empty unless the estimator searches.
  const List<Choice>& choices() const { return parts_->choices; }
  /// Only a candidate of a search can have one; any other run throws it.
  const std::optional<Failure>& failure() const { return parts_->failure; }

  /// Throws the failure, if there is one, naming the split and the candidate.
  void require_success() const {
    if (failure()) failure()->raise_for(name());
  }

  /// The held-out predictions, split after split. Classes are numbered from 0.
  const Predictions& predictions() const {
    require_success();
    return kept(parts_->held_out);
  }
  /// All that is known of this run but its predictions, which take most of its memory.
  Run without_predictions() const {
    Parts parts = *parts_;
    parts.held_out.predictions = detail::share_value(Predictions(0, data().classes(), outputs()));
    return Run(std::move(parts));
  }
  Scored scored() const { return parts_->held_out.truth->beside(predictions()); }
  Outputs outputs() const { return parts_->held_out.predictions->outputs(); }

  Summary score(const Scorer& scorer, Detail detail = Detail::full) const {
    return summary(parts_->held_out, scorer, detail);
  }

  /// How well the model will do on new data once it is fitted on all the rows. It needs no more
  /// fits. The estimate is the pooled score or, if there is none, the mean of the splits.
  Interval interval(const Scorer& scorer, double level = 0.95) const {
    detail::require_level("interval", level);
    scorer.require_outputs(outputs(), name());
    const detail::Influences source = influences(scorer);
    return interval(influence(source), source, level);
  }

  /// What measures the influence of this run, and of others on the same splits. It refers to the
  /// run and to `scorer`.
  detail::Influences influences(const Scorer& scorer, Index blocks = unlimited) const {
    return {data(), *parts_->held_out.truth, scorer, blocks};
  }
  detail::Influence influence(const detail::Influences& source) const {
    if (failure()) return {.why = failure()->text()};
    return source.of(predictions());
  }
  Interval interval(const detail::Influence& pulls, const detail::Influences& source,
                    double level) const {
    using namespace detail;
    Interval result{.estimate = pulls.estimate,
                    .level = level,
                    .target = score_target(source.scorer(), name(), data(), tests_new_groups()),
                    .why = pulls.why};
    if (!pulls.defined()) return result;
    set_ends(result, score_uncertainty(pulls, source), source.scorer().info(),
             source.trials() / score_inflation);
    return result;
  }

  bool has_training_scores() const { return parts_->training.truth != nullptr; }
  Summary training_score(const Scorer& scorer) const {
    detail::require(has_training_scores(),
                    "training scores were not kept; pass {.training_scores = true}");
    return summary(parts_->training, scorer, Detail::full);
  }

  const List<ModelPointer>& model_pointers() const {
    require_success();
    detail::require(!parts_->models.empty(), "models were not kept; pass {.keep_models = true}");
    return parts_->models;
  }

  /// How many rows were held out at least once.
  Index rows_covered() const {
    List<char> covered(data().rows(), 0);
    for (const Row row : plan().test_rows()) covered[row] = 1;
    return std::ranges::count(covered, 1);
  }

  /// Whether there are groups, and the tested ones were not trained on. Splits in time may have a
  /// group on both sides, which the last of them shows best.
  bool tests_new_groups() const {
    if (!data().has_groups() || plan().complementary()) return data().has_groups();
    const Split last = plan()[plan().size() - 1];
    List<char> trained;
    for (const Row row : last.train) {
      trained.resize(std::max<Index>(trained.size(), data().group(row) + 1));
      trained[data().group(row)] = 1;
    }
    for (const Row row : last.test) {
      if (data().group(row) < trained.size() && trained[data().group(row)] != 0) return false;
    }
    return true;
  }

  /// Whether there are times, and some split trains on a row later than one that it tests.
  bool trains_on_future() const {
    for (Index split = 0; data().has_times() && split < plan().size(); ++split) {
      double earliest = detail::infinity;
      for (const Row row : plan().test(split)) earliest = std::min(earliest, data().time(row));
      for (const Row row : plan().train(split)) {
        if (data().time(row) > earliest) return true;
      }
    }
    return false;
  }

  /// For each class, how many splits had none of it to train on.
  List<Index> splits_lacking_class() const {
    List<Index> lacking(data().classes(), 0);
    if (lacking.empty()) return lacking;
    const List<double> all = data().class_weights(plan().base());
    for (Index split = 0; split < plan().size(); ++split) {
      const bool by_test = plan().complementary();
      const List<double> weights = by_test ? data().class_weights(plan().test(split))
                                           : data().class_weights(plan().train(split));
      for (Index k = 0; k < lacking.size(); ++k) {
        if (weights[k] == (by_test ? all[k] : 0)) ++lacking[k];
      }
    }
    return lacking;
  }

  /// What a reader of the scores should know, a sentence each.
  List<std::string> notes() const {
    using detail::text;
    List<std::string> notes;
    const List<Index> lacking = splits_lacking_class();
    for (Index k = 0; k < lacking.size(); ++k) {
      if (lacking[k] == 0) continue;
      notes.push_back(text(lacking[k], " of ", plan().size(),
                           " splits had no training row of class ",
                           data().schema().class_names[k]));
    }
    if (const Index covered = rows_covered(); covered < data().rows()) {
      notes.push_back(text(covered, " of ", data().rows(), " rows were held out at least once"));
    }
    if (trains_on_future()) {
      notes.emplace_back(
          "the rows have times, but these splits train on later rows than they test; to score a "
          "forecast, split in time");
    }
    return notes;
  }

 private:
  const Predictions& kept(const detail::Answers& answers) const {
    detail::require(answers.predictions->rows() == answers.truth->plan().test_rows().size(), name(),
                    ": only the winner's predictions were kept; use search to keep them all");
    return *answers.predictions;
  }

  Summary summary(const detail::Answers& answers, const Scorer& scorer, Detail detail) const {
    scorer.require_outputs(outputs(), name());
    Summary result{.metric = scorer.name()};
    if (failure()) {
      result.splits.setConstant(plan().size(), detail::not_a_number);
      result.why_undefined = result.why_no_pooled = failure()->text();
    } else {
      result = answers.truth->score(kept(answers), scorer, true);
    }
    detail::summarize(result, detail);
    return result;
  }

  std::shared_ptr<const Parts> parts_;
};

namespace detail {

/// Takes the predictions for `part` out of those for `both`, where they lead or trail each split.
inline Predictions take_part(const Predictions& source, const Plan& both, const Plan& part,
                             bool leading, Index classes) {
  Predictions taken(part.test_rows().size(), classes, source.outputs());
  for (Index split = 0; split < part.size(); ++split) {
    const Index count = part.test(split).size();
    taken.copy_rows(part.offset(split), source,
                    leading ? both.offset(split) : both.offset(split + 1) - count, count);
  }
  return taken;
}

/// Runs prepared candidates on a plan, and keeps what `options` asks for.
inline List<Run> make_runs(const Prepared& prepared, const List<std::string>& names,
                           const Data& data, const Plan& plan, const Options& options) {
  std::optional<Plan> both;
  std::shared_ptr<const Truth> training;
  if (options.training_scores) {
    both = with_training_rows(plan);
    Plan trained(plan.name(), plan.base());
    for (Index split = 0; split < plan.size(); ++split) trained.add(plan.train(split));
    training = share_value(Truth(data, std::move(trained)));
  }
  ProgressMeter meter(options, plan.size());
  Outcome outcome = run(prepared, both ? *both : plan,
                        prepared.request(Outputs::all(), options.keep_models), &meter);
  meter.finish();

  const auto truth = share_value(Truth(data, plan));
  return map(sequence(names.size()), [&](Index slot) {
    Run::Parts parts{names[slot], data, {truth, nullptr}};
    Predictions& all = outcome.predictions(slot);
    if (both) {
      parts.training = {
          training, share_value(take_part(all, *both, training->plan(), false, data.classes()))};
      all = take_part(all, *both, plan, true, data.classes());
    }
    parts.held_out.predictions = share_value(std::move(all));
    for (Index split = 0; options.keep_models && split < plan.size(); ++split) {
      parts.models.push_back(outcome.model(slot, split));
    }
    parts.choices = outcome.choices(slot);
    if (const Failure* failure = outcome.failure(slot)) parts.failure = *failure;
    return Run(std::move(parts));
  });
}

template <Task T, Estimator<T> E, Resampler R>
List<Run> run_candidates(Span<E> candidates, const List<std::string>& names, const Dataset<T>& data,
                         const R& resampler, const Options& options) {
  return with_executor(options, [&](const Executor& executor) {
    const Plan plan = resampler.plan(data, data.all_rows());
    const Job<T> job{data, executor, Demand::of(plan)};
    return make_runs(Prepared::of(candidates, job), names, data, plan, options);
  });
}

/// Scores can be paired only if the runs predicted the same rows in the same splits.
inline void require_same_splits(std::string_view who, const List<Run>& runs) {
  require(!runs.empty(), who, ": there are no runs, but at least one is needed");
  const Run& first = runs[0];
  for (const Run& run : runs) {
    if (&run.plan() == &first.plan()) continue;
    const auto same_row = [&](Row a, Row b) {
      return a == b && run.data().target()[a] == first.data().target()[a] &&
             run.data().weight(a) == first.data().weight(a) &&
             run.data().group(a) == first.data().group(a);
    };
    bool same = run.plan().size() == first.plan().size();
    for (Index split = 0; same && split < run.plan().size(); ++split) {
      same = std::ranges::equal(run.plan().test(split), first.plan().test(split), same_row);
    }
    require(same, who, ": ", run.name(), " and ", first.name(),
            " were tested on different splits, targets, weights or groups; give every run the same "
            "rows and resampler");
  }
}

}  // namespace detail
}  // namespace foldwise
