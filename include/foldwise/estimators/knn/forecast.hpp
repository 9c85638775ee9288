#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/job.hpp"

namespace foldwise::detail::knn {

/// From this many columns on, a distance costs more than the bookkeeping that might spare it.
inline constexpr Index many_columns = 64;

/// What is worth preparing for a job, judged by its shape. It affects the time, never the answer.
struct Forecast {
  Index rows = 1;
  Index columns = 1;
  Index k = 1;  ///< The largest.
  Demand demand = {};
  bool standardize = false;

  /// Enough for the rows that are not in training, and for the reordering by a split's scaling.
  Index shortlist_length() const {
    const double tested = real(demand.held_out) / real(std::max<Index>(demand.splits, 1));
    const double in_training = std::max(0.5, 1 - tested / real(rows));
    // A column's variance moves by about sqrt(1/training rows - 1/rows), and distances crowd
    // together as sqrt(columns).
    const double drift = standardize && columns >= many_columns
                             ? std::sqrt(real(columns) / real(rows) * (1 / in_training - 1))
                             : 0;
    const double length = 1.5 * real(k) / in_training * std::exp(std::min(5 * drift, 20.0)) + 16;
    return static_cast<Index>(std::min(length, real(rows)));
  }

  /// Whether shortlists might pay, and fit in memory.
  bool allows_lists() const {
    return 2 * demand.held_out > rows && shortlist_length() * rows <= Index{1} << 26;
  }
  /// Whether one search per row then beats one per test.
  bool reuses_lists() const { return demand.held_out > 3 * rows || demand.splits > 32; }
  /// Whether bounds would rule out so few rows that a ProductSearch of all is faster.
  bool favours_products() const {
    if (columns < 3 * many_columns || k > 500 || demand.held_out < 4 * demand.splits) return false;
    // Putting a row in a tree costs as much as its products with 250 others.
    return rows <= 2 * shortlist_length() + 250 * rows / demand.held_out;
  }
};

}  // namespace foldwise::detail::knn
