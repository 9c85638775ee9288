#pragma once

#include <algorithm>
#include <string_view>

#include "foldwise/core/random.hpp"
#include "foldwise/resample/units.hpp"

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

/// A stratum per place of a sample: its class, its bin of the sorted target, or 0.
class Strata {
 public:
  Strata(const Data& data, const Sample& sample, Stratify stratify, Index bin_size) {
    if (data.classes() > 0 && stratify != Stratify::never) {
      of_ = map(sample, [&](Row row) { return static_cast<Row>(data.class_of(row)); });
    } else if (stratify == Stratify::always) {
      List<Index> order = sequence(sample.size());
      sort_by(order, [&](Index place) { return data.target()[sample[place]]; });
      of_.resize(sample.size());
      for (Index i = 0; i < order.size(); ++i) of_[order[i]] = static_cast<Row>(i / bin_size);
    } else {
      sizes_ = {sample.size()};
      return;
    }
    sizes_.resize(std::ranges::max(of_) + 1);
    for (const Row stratum : of_) ++sizes_[stratum];
  }

  Row of(Index place) const { return of_.empty() ? 0 : of_[place]; }
  /// That of its first row.
  Row of_unit(const Units& units, Index unit) const { return of(units.places(unit)[0]); }
  const List<Index>& sizes() const { return sizes_; }

  /// Bins for when the parts are unequal or hold whole groups: deciles.
  static Index coarse_bin(const Sample& sample) { return std::max<Index>(4, sample.size() / 10); }

 private:
  List<Row> of_;
  List<Index> sizes_;
};

/// The units in a random order of which every beginning is a stratified sample.
inline List<Row> stratified_order(const Units& units, const Strata& strata, Random& random) {
  List<Row> shuffled = sequence<Row>(units.size());
  random.shuffle(shuffled);
  const Index count = strata.sizes().size();
  if (count == 1) return shuffled;

  // Each stratum queues its turns in the shuffle.
  List<List<Row>> queues(count);
  for (Index s = 0; s < count; ++s) queues[s].reserve(strata.sizes()[s]);
  List<Row> order = map(shuffled, [&](Row unit) { return strata.of_unit(units, unit); });
  for (Row turn = 0; turn < order.size(); ++turn) queues[order[turn]].push_back(turn);

  // Each stratum is spread evenly over (0, 1), but its first unit leads, so that none is missed.
  struct Head {
    double position = 0;
    Row turn = 0;
    Row stratum = 0;
    Index rank = 0;
  };
  const auto later = [](const Head& a, const Head& b) {
    return a.position != b.position ? a.position > b.position : a.turn > b.turn;
  };
  List<Head> heads;
  for (Row s = 0; s < count; ++s) {
    if (!queues[s].empty()) heads.push_back({0, queues[s][0], s});
  }
  std::make_heap(heads.begin(), heads.end(), later);
  for (Row& unit : order) {
    std::pop_heap(heads.begin(), heads.end(), later);
    Head& head = heads.back();
    unit = shuffled[head.turn];
    const List<Row>& queue = queues[head.stratum];
    if (++head.rank == queue.size()) {
      heads.pop_back();
      continue;
    }
    head.position = real(2 * head.rank + 1) / real(2 * queue.size());
    head.turn = queue[head.rank];
    std::push_heap(heads.begin(), heads.end(), later);
  }
  return order;
}

}  // namespace detail
}  // namespace foldwise
