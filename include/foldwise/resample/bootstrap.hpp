#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "foldwise/resample/units.hpp"

namespace foldwise {

/// Trains on rows drawn with replacement, and tests on those never drawn. With groups, it draws
/// whole groups. A draw that leaves no row out has no score, and is counted as undefined.
struct Bootstrap {
  Index draws = 200;  ///< At least 1.
  std::uint64_t seed = 0;

  Plan plan(const Data& data, const Sample& sample) const {
    using namespace detail;
    const auto units = checked_units(data, sample);
    const auto counts =
        share_value(map(sequence(draws), [&](Index draw) { return times_drawn(*units, draw); }));
    Plan plan(name(), sample, [units, counts, sample](Index draw) {
      return drawn_rows(*units, sample, (*counts)[draw]);
    });
    for (const Counts& drawn : *counts) {
      plan.add(units->rows_times(sample, [&](Index unit) { return drawn[unit] == 0 ? 1 : 0; }));
    }
    return plan;
  }

  /// The same training sets with no test rows, which takes no memory per draw.
  Plan training_plan(const Data& data, const Sample& sample) const {
    const auto units = checked_units(data, sample);
    Plan plan(name(), sample, [units, sample, how = *this](Index draw) {
      return drawn_rows(*units, sample, how.times_drawn(*units, draw));
    });
    for (Index draw = 0; draw < draws; ++draw) plan.add({});
    return plan;
  }

 private:
  /// A byte per unit. The chance that one is drawn 256 times is under 1e-500.
  using Counts = List<std::uint8_t>;

  std::string name() const { return detail::text(draws, " bootstrap draws"); }

  std::shared_ptr<const detail::Units> checked_units(const Data& data, const Sample& sample) const {
    detail::require(draws >= 1, "Bootstrap: draws = ", draws, ", but it must be at least 1");
    auto units = detail::share_value(detail::Units(data, sample));
    units->require_two("Bootstrap");
    return units;
  }

  Counts times_drawn(const detail::Units& units, Index draw) const {
    Random random(seed, draw);
    const Index size = units.size();
    // A byte may alias the generator's state, so the counting waits until all are drawn.
    List<Row> drawn(size);
    for (Row& unit : drawn) unit = static_cast<Row>(random.below(size));
    Counts counts(size, 0);
    for (const Row unit : drawn) ++counts[unit];
    return counts;
  }

  static Sample drawn_rows(const detail::Units& units, const Sample& sample,
                           Span<std::uint8_t> counts) {
    return units.rows_times(sample, [counts](Index unit) { return counts[unit]; });
  }
};

}  // namespace foldwise
