#pragma once

#include <algorithm>
#include <string>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/evaluate/assessment.hpp"
#include "foldwise/evaluate/grid.hpp"
#include "problem.hpp"

namespace cli {

inline bool any_search(const List<Run>& runs) {
  return std::ranges::any_of(runs, [](const Run& run) { return !run.choices().empty(); });
}

template <Task T>
void write_report(const std::string& path, const Assessment& all,
                  const List<AnyEstimator<T>>& models, const List<Grid<AnyEstimator<T>>>& grids,
                  const Problem<T>& problem);

}  // namespace cli
