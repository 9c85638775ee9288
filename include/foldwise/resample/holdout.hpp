#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "foldwise/resample/strata.hpp"

namespace foldwise {

/// Repeated random subsampling: `draws` independent holdout splits. Groups are kept whole.
struct Subsample {
  Index draws = 25;             ///< At least 1.
  double test_fraction = 0.25;  ///< Between 0 and 1. Each side gets at least one row or group.
  std::uint64_t seed = 0;
  Stratify stratify = Stratify::classes;

  Plan plan(const Data& data, const Sample& sample) const {
    using namespace detail;
    const char* who = draws == 1 ? "Holdout" : "Subsample";
    require(draws >= 1, who, ": draws = ", draws, ", but it must be at least 1");
    require(is_finite(test_fraction) && test_fraction > 0 && test_fraction < 1, who,
            ": test_fraction = ", test_fraction, ", but it must be between 0 and 1");
    const Units units(data, sample);
    units.require_two(who);
    const Strata strata(data, sample, stratify, Strata::coarse_bin(sample));
    const Index wanted = std::max<Index>(1, std::lround(test_fraction * real(sample.size())));

    Plan plan(draws == 1 ? "holdout" : text(draws, " random holdouts"), sample);
    for (Index draw = 0; draw < draws; ++draw) {
      Random random(seed, draw);
      const List<Row> order = stratified_order(units, strata, random);
      List<char> tested(units.size(), 0);
      for (Index i = order.size() - 1, rows = 0; i > 0 && rows < wanted; --i) {
        tested[order[i]] = 1;
        rows += units.places(order[i]).size();
      }
      plan.add(units.rows_times(sample, [&](Index unit) { return tested[unit] != 0 ? 1 : 0; }));
    }
    return plan;
  }
};

/// One random split. Groups are kept whole.
struct Holdout {
  double test_fraction = 0.25;  ///< Between 0 and 1. Each side gets at least one row or group.
  std::uint64_t seed = 0;
  Stratify stratify = Stratify::classes;

  Plan plan(const Data& data, const Sample& sample) const {
    return Subsample{1, test_fraction, seed, stratify}.plan(data, sample);
  }
};

}  // namespace foldwise
