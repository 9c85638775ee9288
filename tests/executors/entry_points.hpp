#pragma once

#include <string>

#include "foldwise/core/options.hpp"
#include "support/catch.hpp"
#include "support/own_learners.hpp"

namespace support {

/// What each function that takes Options returns under `options`, as bytes.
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
