#pragma once

#include <string>
#include <utility>

#include "foldwise/evaluate/choose.hpp"
#include "foldwise/evaluate/corrected_score.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/evaluate/grid.hpp"

namespace foldwise {

/// Every candidate of a grid on the same splits, in the grid's order.
template <Task T, class Model = Predictor<T>>
class Search {
 public:
  explicit Search(List<Run> runs) : runs_(std::move(runs)) {}

  Index size() const { return runs_.size(); }
  CrossValidation<T, Model> operator[](Index i) const {
    return CrossValidation<T, Model>(runs_[i]);
  }
  const List<Run>& runs() const { return runs_; }

  /// The winner. Its score is the best of many, and so overstates how it will do.
  template <DirectedMetricFor<T> M>
  Choice best(const M& metric, Rule rule = Rule::best) const {
    const Scorer scorer = scorer_for<T>(metric);
    const auto trials = detail::map(runs_, [&](const Run& run) {
      Summary summary = run.score(scorer, Detail::brief);
      return detail::Trial{std::move(summary.splits), run.failure(), summary.why_undefined};
    });
    const auto labels = detail::map(runs_, [](const Run& run) { return run.name(); });
    return detail::choose(trials, labels, scorer.loss_sign(), rule, scorer.name());
  }

  /// How well the winner will do: the best score, less the optimism of having picked it.
  template <DirectedMetricFor<T> M>
  Interval corrected_score(const M& metric, const Correction& correction = {}) const {
    return foldwise::corrected_score(runs_, scorer_for<T>(metric), correction);
  }

 private:
  List<Run> runs_;
};

/// Cross-validates every candidate of `grid`. One that fails is reported, and cannot win.
template <Task T, Estimator<T> E, Resampler R = KFold>
Search<T, ModelOf<E, T>> search(const Grid<E>& grid, const Dataset<T>& data,
                                const R& resampler = {}, const Options& options = {}) {
  return Search<T, ModelOf<E, T>>(
      detail::run_candidates(Span<E>(grid.candidates()), grid.labels(), data, resampler, options));
}

/// Reached only by a mistake, which it names.
template <Task T, class E, Resampler R = KFold>
Search<T> search(const Grid<E>& /*grid*/, const Dataset<T>& /*data*/, const R& /*resampler*/ = {},
                 const Options& /*options*/ = {}) {
  throw detail::Mistake<E, T>();
}

}  // namespace foldwise
