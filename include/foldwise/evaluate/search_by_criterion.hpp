#pragma once

#include <string>
#include <utility>

#include "foldwise/evaluate/grid.hpp"
#include "foldwise/evaluate/judge.hpp"

namespace foldwise {

/// Every candidate of a grid fitted on all rows, in the grid's order, for any criterion to score.
class CriterionSearch {
 public:
  CriterionSearch(List<std::string> labels, List<Weighed> candidates)
      : labels_(std::move(labels)), candidates_(std::move(candidates)) {}

  Index size() const { return candidates_.size(); }
  const Weighed& operator[](Index i) const { return candidates_[i]; }
  const List<std::string>& labels() const { return labels_; }

  /// One per candidate: NaN if it failed or has no such score.
  template <Criterion C>
  Vector scores(const C& criterion) const {
    return detail::to_vector(detail::map(detail::trials_by(criterion, candidates_),
                                         [](const auto& trial) { return trial.splits[0]; }));
  }

  /// The lowest, and the first listed of equals.
  template <Criterion C>
  Choice best(const C& criterion) const {
    return detail::choose(detail::trials_by(criterion, candidates_), labels_, 1, Rule::best,
                          criterion.name);
  }

 private:
  List<std::string> labels_;
  List<Weighed> candidates_;
};

/// Fits every candidate of `grid` once, on all rows. One that fails is reported, and cannot win.
template <Task T, GivesEvidence<T> E>
CriterionSearch search_by_criterion(const Grid<E>& grid, const Dataset<T>& data,
                                    const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) -> CriterionSearch {
    const auto prepared = Prepared::of(Span<E>(grid.candidates()), Job<T>{data, executor});
    return {grid.labels(), detail::weigh(prepared, data, data.all_rows())};
  });
}

}  // namespace foldwise
