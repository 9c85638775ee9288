#pragma once

#include <functional>
#include <string>

#include "foldwise/core/options.hpp"
#include "support/catch.hpp"
#include "support/own_learners.hpp"

namespace support {

/// Called from a user's code other than an estimator, whenever that runs.
struct Watchers {
  std::function<void()> on_plan = [] {};
  std::function<void()> on_score = [] {};  ///< By a metric or a statistic.
};

/// A call of each function that takes Options, which returns its result as bytes.
Named<std::function<std::string()>> entry_points(const fw::Options& options,
                                                 const Watchers& watchers = {});

/// The results of those calls, and of cross-validating every composite.
Named<std::string> results_of_entry_points(const fw::Options& options);

/// `watched` alone and inside each composite.
Named<AnyRegressor> composites_of(const Watched& watched);

inline void check_same_bits_as_one_thread(const fw::Options& options) {
  static const auto expected = results_of_entry_points({.threads = 1});
  const auto actual = results_of_entry_points(options);
  for (fw::Index i = 0; i < expected.size(); ++i) {
    INFO(expected[i].first);
    CHECK_FALSE(expected[i].second.empty());
    CHECK((actual[i].second == expected[i].second));
  }
}

}  // namespace support
