#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "foldwise/evaluate/judge.hpp"
#include "foldwise/evaluate/selection_path.hpp"
#include "foldwise/preprocess/keep_columns.hpp"
#include "foldwise/preprocess/pipeline_model.hpp"

namespace foldwise {

/// What a sequential selection did on one training set.
struct SelectionTrace {
  Direction direction = Direction::forward;
  std::string metric = {};
  List<std::string> names = {};    ///< Of all the columns.
  List<SelectionStep> steps = {};  ///< Those taken. The last has the chosen columns.

  const List<Index>& columns() const { return steps.back().columns; }
  List<std::string> chosen_names() const {
    return detail::map(columns(), [&](Index j) { return names[j]; });
  }
};

/// A model fitted on the chosen columns. It takes rows with all of them.
template <class Inner, Task T>
class SelectedModel : public PipelineModel<KeepColumns::Model, Inner, T> {
 public:
  SelectedModel(const Data& data, SelectionTrace trace, const ModelPointer& inner)
      : PipelineModel<KeepColumns::Model, Inner, T>(
            data, detail::share_value(KeepColumns{trace.columns()}.fit(data)), inner, true),
        trace_(std::move(trace)) {}

  const SelectionTrace& trace() const { return trace_; }
  const List<Index>& columns() const { return trace_.columns(); }  ///< Ascending.

 private:
  SelectionTrace trace_;
};

namespace detail {

/// One search per split serves candidates that differ only in how many columns they keep.
template <class E, class J, Task T>
class SelectionWork {
 public:
  SelectionWork(Direction direction, E estimator, J by, List<Index> features, Job<T> job)
      : direction_(direction),
        estimator_(std::move(estimator)),
        by_(std::move(by)),
        features_(std::move(features)),
        job_(std::move(job)),
        judge_(make_judge(by_, job_.data)) {
    // Here the error names the user's column, and not its place in some subset.
    if constexpr (!Composite<E>) job_.data.require_complete(name_of(estimator_));
  }

  void answer(const Plan& plan, Outcome& outcome) const {
    List<SelectionPath> paths(plan.size(),
                              {direction_, job_.data.schema(), judge_.loss_sign, judge_.metric});
    const auto try_subset = [&](const List<Index>& columns, const List<Index>& splits) {
      const Dataset<T> data = narrowed(columns);
      const Judge judge = make_judge(by_, data);
      const Prepared prepared = prepared_on(data, judge.demand({splits.size(), 0}));
      List<Trial> trials(splits.size());
      job_.executor.for_each(splits.size(), [&](Index i) {
        trials[i] = judge.try_all(prepared, plan.train(splits[i]))[0];
      });
      return trials;
    };
    // How many steps a search takes is not known, so progress counts toward the most.
    const double per_step = real(plan.size()) / real(job_.data.columns());
    double left = real(plan.size());
    walk(paths, map(outcome.request().candidates, [&](Index i) { return features_[i]; }),
         try_subset, job_.executor, [&] {
           outcome.finished(per_step);
           left -= per_step;
         });
    job_.executor.for_each(outcome.slots(), [&](Index slot) { refit(plan, paths, slot, outcome); });
    outcome.finished(left);
  }

 private:
  Dataset<T> narrowed(const List<Index>& columns) const {
    return transformed(KeepColumns{columns}.fit(job_.data), job_.data);
  }

  Prepared prepared_on(const Dataset<T>& data, Demand demand) const {
    return Prepared::of(Span<E>(&estimator_, 1), Job<T>{data, job_.executor, demand});
  }

  SelectionTrace trace_of(const SelectionPath& path, Index end) const {
    const auto names = map(job_.data.schema().features, [](const Feature& f) { return f.name; });
    return {
        direction_, judge_.metric, names, {path.steps().begin(), path.steps().begin() + end + 1}};
  }

  /// Fits each chosen subset on all the splits that chose it.
  void refit(const Plan& plan, const List<SelectionPath>& paths, Index slot,
             Outcome& outcome) const {
    const Index features = features_[outcome.candidate(slot)];
    std::map<List<Index>, List<Index>> chosen_by;
    for (Index split = 0; split < plan.size(); ++split) {
      if (const auto end = paths[split].end(features)) {
        chosen_by[paths[split].steps()[*end].columns].push_back(split);
      } else {
        outcome.fail(slot, paths[split].failure()->on_split(split));
      }
    }
    for (const auto& [columns, splits] : chosen_by) {
      const Plan selected = plan.select(splits);
      Outcome part = run(prepared_on(narrowed(columns), Demand::of(selected)), selected,
                         {{0}, {outcome.request().outputs[slot]}, outcome.wants_models()});
      for (Index i = 0; i < splits.size(); ++i) {
        const SelectionPath& path = paths[splits[i]];
        const SelectionTrace trace = trace_of(path, *path.end(features));
        part.choose(
            0, i,
            {0, join(trace.chosen_names(), " + "), trace.steps.back().score, path.failed_moves()});
        if (!part.wants_models() || !part.model(0, i)) continue;
        part.keep(0, i,
                  std::make_shared<const SelectedModel<ModelOf<E, T>, T>>(job_.data, trace,
                                                                          part.model(0, i)));
      }
      outcome.merge(part, plan, splits, Span<Index>(&slot, 1));
    }
  }

  Direction direction_;
  E estimator_;
  J by_;
  List<Index> features_;
  Job<T> job_;
  Judge judge_;
};

}  // namespace detail
}  // namespace foldwise
