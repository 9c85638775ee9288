#pragma once

#include <algorithm>
#include <string_view>

#include "foldwise/core/dataset.hpp"
#include "foldwise/core/plan.hpp"
#include "foldwise/core/random.hpp"

namespace foldwise::detail {

/// The pieces of a sample that no split may cut: its groups or, without groups, each row with its
/// copies. A place is a position in the sample.
class Units {
 public:
  Units(const Data& data, const Sample& sample) : grouped_(data.has_groups()) {
    const auto key = [&](Row row) { return data.group(row); };
    const auto no_rise = [&](Row a, Row b) { return key(a) >= key(b); };
    if (std::adjacent_find(sample.begin(), sample.end(), no_rise) == sample.end()) {
      places_ = sequence<Row>(sample.size());
    } else {
      sort_into_units(map(sample, key));
    }
  }

  /// A unit per distinct key, in ascending order. There is a key per place.
  explicit Units(const List<Row>& keys) { sort_into_units(keys); }

  Index size() const { return starts_.empty() ? places_.size() : starts_.size() - 1; }
  bool single_rows() const { return size() == places_.size(); }
  Index unit_of(Index place) const { return starts_.empty() ? place : unit_of_[place]; }
  Span<Row> places(Index unit) const {
    if (starts_.empty()) return {places_.data() + unit, 1};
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
    for (Index place = 0; place < sample.size(); ++place) total += copies(unit_of(place));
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
  void sort_into_units(const List<Row>& keys) {
    const auto [lowest, highest] = std::ranges::minmax(keys);
    List<Row> starts(highest - lowest + 1, 0);
    for (const Row key : keys) ++starts[key - lowest];
    starts_ = {0};
    for (Row& start : starts) {
      if (start == 0) continue;
      starts_.push_back(starts_.back() + start);
      start = static_cast<Row>(starts_.size() - 2);
    }
    unit_of_.resize(keys.size());
    places_.resize(keys.size());
    List<Row> next = starts_;
    for (Index place = 0; place < keys.size(); ++place) {
      unit_of_[place] = starts[keys[place] - lowest];
      places_[next[unit_of_[place]]++] = static_cast<Row>(place);
    }
  }

  List<Row> places_;
  // Both are empty in the usual case, where each place is the unit of that number.
  List<Row> unit_of_;
  List<Row> starts_;
  bool grouped_ = false;
};

}  // namespace foldwise::detail
