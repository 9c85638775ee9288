#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "foldwise/core/numeric/integer_packs.hpp"
#include "foldwise/estimators/knn/neighbours.hpp"

// Selection and sorting by counting. On short lists the mispredicted branches of the usual methods
// cost more than all these comparisons.
namespace foldwise::detail::knn {

/// A squared distance between codes.
using Key = std::int32_t;
inline constexpr Key no_limit = 35'000 * 35'000;  ///< Beyond the lattice's diameter.

inline float root(Key key) { return std::sqrt(static_cast<float>(key)); }

/// Bit i is set where keys[i] is below the limit, for 1 to 64 keys. It reads whole packs.
[[gnu::always_inline]] inline std::uint64_t lanes_below(const Key* keys, Index count,
                                                        const Ints& limit) {
  std::uint64_t lanes = 0;
  for (Index i = 0; i < count; i += Ints::size) {
    lanes |= std::uint64_t{lane_bits(Ints::load(keys + i) < limit)} << i;
  }
  return lanes & ~std::uint64_t{0} >> (64 - count);
}

/// A limit below which lie k of the keys, and at most `spare` more unless they tie with the kth.
/// None is negative, and k lie below `high`. Each pass tries sixteen limits.
template <class = void>
Key limit_for(Span<Key> keys, Index k, Index spare, Key high) {
  return vectorized([&]() __attribute__((always_inline)) {
    const Ints lane{Ints::Lanes{1, 2, 3, 4, 5, 6, 7, 8}};
    for (Key low = 0;;) {
      const Key step = (high - low + 15) / 16;
      const Ints limits[2] = {repeat(low) + repeat(step) * lane,
                              repeat(low + 8 * step) + repeat(step) * lane};
      Ints below[2] = {};
      for (const Key key : keys) {
        unrolled<2>([&](Index v) { count_where(below[v], repeat(key) < limits[v]); });
      }
      const Ints enough = repeat(static_cast<Key>(k));
      const int first = std::countr_one(lane_bits(below[0] < enough) |  //
                                        lane_bits(below[1] < enough) << 8);
      Key counts[16];
      unrolled<2>([&](Index v) { below[v].store(counts + 8 * v); });
      low += step * first;
      high = low + step;
      if (step == 1 || counts[first] <= k + spare) return high;
    }
  });
}

/// Where the 16 keys from `first` on would stand after a stable sort. It reads all 16.
template <class = void>
void rank_some(Span<Key> keys, Index first, Key* ranks) {
  vectorized([&]() __attribute__((always_inline)) {
    // Each stands above its equals until its own place has been passed.
    Ints some[2];
    Ints below[2] = {};
    unrolled<2>([&](Index v) { some[v] = Ints::load(keys.data() + first + 8 * v) + repeat(1); });
    const auto count = [&](Index i) __attribute__((always_inline)) {
      unrolled<2>([&](Index v) { count_where(below[v], repeat(keys[i]) < some[v]); });
    };
    static constexpr Key one_hot[31] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
    Index i = 0;
    for (; i < first; ++i) count(i);
    for (; i < std::min(keys.size(), first + 16); ++i) {
      unrolled<2>(
          [&](Index v) { some[v] = some[v] - Ints::load(one_hot + (15 + first - i + 8 * v)); });
      count(i);
    }
    for (; i < keys.size(); ++i) count(i);
    unrolled<2>([&](Index v) { below[v].store(ranks + 8 * v); });
  });
}

/// Moves the keys below the limit to the front, with their rows, and returns their number. It reads
/// whole packs.
template <class = void>
Index keep_below(Key limit, Key* keys, Row* rows, Index size) {
  return vectorized([=]() __attribute__((always_inline)) {
    const Ints limits = repeat(limit);
    Index count = 0;
    for (Index first = 0; first < size; first += 64) {
      std::uint64_t lanes = lanes_below(keys + first, std::min<Index>(64, size - first), limits);
      for (; lanes != 0; lanes &= lanes - 1) {
        keys[count] = keys[first + std::countr_zero(lanes)];
        rows[count++] = rows[first + std::countr_zero(lanes)];
      }
    }
    return count;
  });
}

/// Writes to `out`, in order, the rows that have a key below `limit`. It reads keys by sixteens.
template <class = void>
Shortlist<float> sorted_list(Span<Key> keys, const Row* rows, Key limit, List<Nearby<float>>& out) {
  if (keys.empty()) return {};
  if (out.size() < keys.size()) out.resize(keys.size());
  for (Index first = 0; first < keys.size(); first += 16) {
    Key ranks[16];
    rank_some(keys, first, ranks);
    for (Index i = first; i < std::min(keys.size(), first + 16); ++i) {
      out[ranks[i - first]] = {root(keys[i]), rows[i]};
    }
  }
  return {{out.data(), keys.size()},
          limit == no_limit ? std::numeric_limits<float>::max() : root(limit)};
}

}  // namespace foldwise::detail::knn
