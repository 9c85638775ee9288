#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "foldwise/core/dataset.hpp"
#include "foldwise/core/plan.hpp"
#include "foldwise/core/random.hpp"

namespace foldwise {

/// Whether each part gets the same mix of targets as the whole.
enum class Stratify {
  classes,  ///< For classes, but not for a numeric target.
  always,   ///< A numeric target too, by its quantiles.
  never,
};

inline std::string_view to_string(Stratify stratify) {
  constexpr std::string_view names[] = {"classes", "always", "never"};
  return names[static_cast<int>(stratify)];
}

namespace detail {

/// The pieces of a sample that no split may cut: its groups or, without groups, each row with its
/// copies. A place is a position in the sample.
class Units {
 public:
  Units(const Data& data, const Sample& sample)
      : Units(map(sample, [&](Row row) { return data.group(row); })) {
    grouped_ = data.has_groups();
  }

  /// A unit per distinct key, in ascending order. There is a key per place.
  explicit Units(const List<Row>& keys) : unit_of_(keys.size()) {
    const auto [lowest, highest] = std::ranges::minmax(keys);
    List<Row> starts(highest - lowest + 1, 0);
    for (const Row key : keys) ++starts[key - lowest];
    for (Row& start : starts) {
      if (start == 0) continue;
      starts_.push_back(starts_.back() + start);
      start = static_cast<Row>(starts_.size() - 2);
    }
    places_.resize(keys.size());
    List<Row> next = starts_;
    for (Index place = 0; place < keys.size(); ++place) {
      unit_of_[place] = starts[keys[place] - lowest];
      places_[next[unit_of_[place]]++] = static_cast<Row>(place);
    }
  }

  Index size() const { return starts_.size() - 1; }
  bool single_rows() const { return size() == places_.size(); }
  Index unit_of(Index place) const { return unit_of_[place]; }
  Span<Row> places(Index unit) const {
    return {places_.data() + starts_[unit], starts_[unit + 1] - starts_[unit]};
  }
  std::string_view noun() const { return grouped_ ? "groups" : "rows"; }

  void require_two(std::string_view who) const {
    require(size() >= 2, who, ": at least 2 ", noun(), " are needed, but there is ", size());
  }

  /// Each row of `sample`, copies(its unit) times. A branch on those random counts would be
  /// mispredicted at every other row, so a few copies are always written and the cursor decides.
  Sample rows_times(const Sample& sample, const auto& copies) const {
    constexpr Index ahead = 4;
    Index total = 0;
    for (const Row unit : unit_of_) total += copies(unit);
    Sample rows(total + ahead);
    Row* next = rows.data();
    for (Index place = 0; place < sample.size(); ++place) {
      const Index count = copies(unit_of(place));
      const Row row = sample[place];
      std::fill_n(next, ahead, row);
      if (count > ahead) std::fill_n(next, count, row);
      next += count;
    }
    rows.resize(total);
    return rows;
  }

  /// Adds a split per unit, which tests that unit.
  void hold_each_out(const Sample& sample, Plan& plan) const {
    Sample test;
    for (Index unit = 0; unit < size(); ++unit) {
      test.clear();
      for (const Row place : places(unit)) test.push_back(sample[place]);
      plan.add(test);
    }
  }

 private:
  List<Row> unit_of_;
  List<Row> places_;
  List<Row> starts_{0};
  bool grouped_ = false;
};

/// A stratum per place of a sample: its class, its bin of the sorted target, or 0.
struct Strata {
  List<Row> of;
  List<Index> sizes;

  Strata(const Data& data, const Sample& sample, Stratify stratify, Index bin_size)
      : of(sample.size(), 0) {
    if (data.classes() > 0 && stratify != Stratify::never) {
      of = map(sample, [&](Row row) { return static_cast<Row>(data.class_of(row)); });
    } else if (stratify == Stratify::always) {
      List<Index> order = sequence(sample.size());
      sort_by(order, [&](Index place) { return data.target()[sample[place]]; });
      for (Index i = 0; i < order.size(); ++i) of[order[i]] = static_cast<Row>(i / bin_size);
    }
    sizes = List<Index>(std::ranges::max(of) + 1, 0);
    for (const Row stratum : of) ++sizes[stratum];
  }

  /// Bins for when the parts are unequal or hold whole groups: deciles.
  static Index coarse_bin(const Sample& sample) { return std::max<Index>(4, sample.size() / 10); }
};

/// The units in a random order of which every beginning is a stratified sample.
inline List<Index> stratified_order(const Units& units, const Strata& strata, Random& random) {
  List<Index> order = sequence(units.size());
  random.shuffle(order);
  if (strata.sizes.size() == 1) return order;
  const auto stratum = [&](Index unit) { return strata.of[units.places(unit)[0]]; };
  List<Index> sizes(strata.sizes.size(), 0);
  for (const Index unit : order) ++sizes[stratum(unit)];
  // Each stratum is spread evenly over (0, 1), but its first unit leads, so that none is missed.
  List<Index> seen(sizes.size(), 0);
  List<double> position(units.size());
  for (const Index unit : order) {
    const Index rank = seen[stratum(unit)]++;
    position[unit] = rank == 0 ? 0 : real(2 * rank + 1) / real(2 * sizes[stratum(unit)]);
  }
  sort_by(order, [&](Index unit) { return position[unit]; });
  return order;
}

}  // namespace detail
}  // namespace foldwise
