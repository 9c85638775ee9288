#pragma once

#include "foldwise/score/summary.hpp"
#include "support/data.hpp"

// What the tests of the jackknife and the bootstrap resample.
namespace support::statistics {

using Numbers = fw::Dataset<fw::Regression>;

inline double mean(const fw::Vector& values) { return values.mean(); }

inline double median(const fw::Vector& values) {
  auto list = fw::detail::to_list(values);
  return fw::detail::quantile(list, 0.5);
}

inline double mean_target(const Numbers& rows) {
  return rows.y().dot(rows.weights()) / rows.weights().sum();
}

/// As in fixtures/criteria.R.
inline double ratio(const Numbers& rows) {
  return rows.y().array().exp().sum() / rows.x().col(0).array().exp().sum();
}

}  // namespace support::statistics
