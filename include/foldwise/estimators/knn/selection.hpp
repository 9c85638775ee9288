#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/integer_packs.hpp"

// Selection and sorting by counting. On short lists the mispredicted branches of the usual methods
// cost more than all these comparisons.
namespace foldwise::detail::knn {

/// A squared distance between codes.
using Key = std::int32_t;
inline constexpr Key no_limit = 35'000 * 35'000;  ///< Beyond the lattice's diameter.

/// Bit i is set where keys[i] is below the limit.
template <int Packs>
[[gnu::always_inline]] inline std::uint64_t lanes_below(const Key* keys, const Ints& limit) {
  std::uint64_t lanes = 0;
  unrolled<Packs>([&](Index v) {
    lanes |= std::uint64_t{lane_bits(Ints::load(keys + 8 * v) < limit)} << (8 * v);
  });
  return lanes;
}

/// A limit below which lie k of the keys, and at most `spare` more unless they tie with the kth.
/// None is negative, and k lie below `high`. Each pass tries sixteen limits.
inline Key limit_for(Span<Key> keys, Index k, Index spare, Key high) {
  return vectorized([&]() __attribute__((always_inline)) {
    const Ints::Lanes lane = {1, 2, 3, 4, 5, 6, 7, 8};
    for (Key low = 0;;) {
      const Key step = (high - low + 15) / 16;
      const Ints limits[2] = {{low + step * lane}, {low + step * (lane + 8)}};
      Ints below[2] = {};
      for (const Key key : keys) {
        unrolled<2>([&](Index v) { below[v].lanes -= (Ints::all(key) < limits[v]).bits; });
      }
      const Ints enough = Ints::all(static_cast<Key>(k));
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

/// Where the 32 keys from `first` on would stand after a stable sort. It reads all 32.
inline void rank_some(Span<Key> keys, Index first, Key* ranks) {
  vectorized([&]() __attribute__((always_inline)) {
    Ints some[4];
    Ints before[4] = {};
    unrolled<4>([&](Index v) { some[v] = Ints::load(keys.data() + first + 8 * v); });
    // A key that comes earlier counts as one less, and so as before its equals.
    const auto count = [&](Index from, Index to, const auto& key) __attribute__((always_inline)) {
      for (Index i = from; i < to; ++i) {
        unrolled<4>([&](int v) { before[v].lanes -= (key(i, v) < some[v]).bits; });
      }
    };
    const Index last = std::min(keys.size(), first + 32);
    count(0, first, [&](Index i, int) { return Ints::all(keys[i] - 1); });
    count(first, last, [&](Index i, int v) {
      const Ints lane{Ints::Lanes{0, 1, 2, 3, 4, 5, 6, 7} + 8 * v};
      return Ints{keys[i] + (Ints::all(static_cast<Key>(i - first)) < lane).bits};
    });
    count(last, keys.size(), [&](Index i, int) { return Ints::all(keys[i]); });
    unrolled<4>([&](Index v) { before[v].store(ranks + 8 * v); });
  });
}

}  // namespace foldwise::detail::knn
