#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "foldwise/resample/strata.hpp"

namespace foldwise {
namespace detail {

/// A fold per single-row unit: the strata are dealt like cards, one after another.
inline List<Row> deal_rows(const Units& units, const Strata& strata, Index folds, Random* random) {
  List<List<Row>> hands(strata.sizes().size());
  Index dealt = 0;
  for (Index s = 0; s < hands.size(); ++s) {
    hands[s].resize(strata.sizes()[s]);
    for (Row& fold : hands[s]) {
      fold = static_cast<Row>(dealt);
      if (++dealt == folds) dealt = 0;
    }
    if (random != nullptr) {
      random->shuffle(hands[s]);
    } else {
      std::sort(hands[s].begin(), hands[s].end());
    }
  }
  if (hands.size() == 1) return std::move(hands[0]);
  List<Index> used(hands.size(), 0);
  List<Row> fold_of(units.size());
  for (Index unit = 0; unit < units.size(); ++unit) {
    const Row stratum = strata.of_unit(units, unit);
    fold_of[unit] = hands[stratum][used[stratum]++];
  }
  return fold_of;
}

/// A fold per unit: large units first, each to the fold that has least of its strata so far.
inline List<Row> pack_units(const Units& units, const Strata& strata, Index folds, Random* random) {
  List<Index> order = sequence(units.size());
  if (random != nullptr) random->shuffle(order);
  // Sizes are blurred by up to a factor of two; otherwise every repeat would pack alike.
  const List<Index> bulk = map(sequence(units.size()), [&](Index unit) {
    return units.places(unit).size() * (random != nullptr ? 64 + random->below(64) : 1);
  });
  sort_by(order, [&](Index unit) { return -bulk[unit]; });

  List<Row> fold_of(units.size());
  List<Index> sizes(folds, 0);
  List<Index> counts(folds * strata.sizes().size(), 0);
  List<double> crowding(folds);
  for (const Index unit : order) {
    std::ranges::fill(crowding, 0.0);
    for (const Row place : units.places(unit)) {
      const Row stratum = strata.of(place);
      for (Index fold = 0; fold < folds; ++fold) {
        crowding[fold] += real(counts[stratum * folds + fold]) / real(strata.sizes()[stratum]);
      }
    }
    Index best = 0;
    for (Index fold = 1; fold < folds; ++fold) {
      if (std::tie(crowding[fold], sizes[fold]) < std::tie(crowding[best], sizes[best]))
        best = fold;
    }
    fold_of[unit] = static_cast<Row>(best);
    sizes[best] += units.places(unit).size();
    for (const Row place : units.places(unit)) ++counts[strata.of(place) * folds + best];
  }
  return fold_of;
}

}  // namespace detail

/// Tests each of `folds` parts on a model fitted to the others. Groups are kept whole.
struct KFold {
  Index folds = 10;        ///< From 2 to the number of rows, or of groups.
  Index repeats = 1;       ///< At least 1. Each repeat is shuffled anew.
  std::uint64_t seed = 0;  ///< One seed gives one partition on every platform.
  bool shuffle = true;     ///< Without it, folds are runs of rows, within each stratum.
  Stratify stratify = Stratify::classes;

  Plan plan(const Data& data, const Sample& sample) const {
    using namespace detail;
    const Units units(data, sample);
    units.require_two("KFold");
    require(folds >= 2 && folds <= units.size(), "KFold: folds = ", folds, ", but ", units.size(),
            " ", units.noun(), " allow 2 to ", units.size(), folds < 2 ? "" : "; use fewer folds");
    require(repeats >= 1, "KFold: repeats = ", repeats, ", but it must be at least 1");
    require(shuffle || repeats == 1, "KFold: repeats = ", repeats,
            ", but without shuffling every repeat is the same; use 1");

    const Strata strata(data, sample, stratify,
                        units.single_rows() ? folds : Strata::coarse_bin(sample));
    Plan plan(text(repeats > 1 ? text(repeats, " x ") : "", folds, "-fold"), sample);
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      Random random(seed, repeat);
      const auto assign = units.single_rows() ? deal_rows : pack_units;
      const List<Row> fold_of = assign(units, strata, folds, shuffle ? &random : nullptr);
      plan.add_partition(folds, [&](Index place) { return fold_of[units.unit_of(place)]; });
    }
    return plan;
  }
};

}  // namespace foldwise
