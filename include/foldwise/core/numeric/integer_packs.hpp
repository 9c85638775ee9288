#pragma once

#include <cstdint>
#include <cstring>

#include "foldwise/core/numeric/simd.hpp"

// Exact dot products of 16-bit integers, which x86 takes at twice the rate of floats.
namespace foldwise::detail {

using Shorts = Pack<std::int16_t>;
using EightShorts [[gnu::vector_size(16)]] = std::int16_t;

[[gnu::always_inline]] inline EightShorts load_eight(const std::int16_t* from) {
  EightShorts values;
  std::memcpy(&values, from, sizeof(values));
  return values;
}

[[gnu::always_inline]] inline void store_eight(EightShorts values, std::int16_t* to) {
  std::memcpy(to, &values, sizeof(values));
}

[[gnu::always_inline]] inline Floats load_as_floats(const std::int16_t* from) {
  const auto wide = __builtin_convertvector(load_eight(from), Ints::Lanes);
  return {__builtin_convertvector(wide, Floats::Lanes)};
}

/// As Ints::all, of which g++ makes eight insertions where AVX2 is chosen at run time.
[[gnu::always_inline]] inline Ints repeat(std::int32_t value) {
#if defined(__AVX2__)
  return Ints::all(value);  // One instruction, where the other way takes three.
#else
  Ints::Lanes first{};
  first[0] = value;
  return {__builtin_shufflevector(first, first, 0, 0, 0, 0, 0, 0, 0, 0)};
#endif
}

/// Adds one in the lanes where a comparison holds.
[[gnu::always_inline]] inline void count_where(Ints& counts, const Ints::Mask& mask) {
  counts.lanes -= mask.bits;
}

/// Two adjacent values, eight times over.
[[gnu::always_inline]] inline Shorts repeat_pair(const std::int16_t* pair) {
  std::int32_t both = 0;
  std::memcpy(&both, pair, sizeof(both));
  return {reinterpret_cast<Shorts::Lanes>(repeat(both).lanes)};
}

[[gnu::always_inline]] inline unsigned lane_bits(const Ints::Mask& mask) {
#if defined(__AVX2__)
  return static_cast<unsigned>(
      __builtin_ia32_movmskps256(reinterpret_cast<Floats::Lanes>(mask.bits)));
#else
  return lane_bits(Floats::Mask{mask.bits});
#endif
}

/// The eight least of `value` and the ascending lanes, ascending. None is negative.
[[gnu::always_inline]] inline Ints insert_sorted(const Ints& sorted, std::int32_t value) {
  // Two shuffles take half as long as the one that crosses the halves at will.
  const auto low = __builtin_shufflevector(Ints::Lanes{}, sorted.lanes, 0, 1, 2, 3, 8, 9, 10, 11);
  const Ints before{__builtin_shufflevector(low, sorted.lanes, 3, 8, 9, 10, 7, 12, 13, 14)};
  return max(before, min(sorted, repeat(value)));
}

/// Stores the nearest integers to values between -2^14 and 2^14.
[[gnu::always_inline]] inline void store_rounded(const Doubles& values, std::int16_t* to) {
  using FourInts [[gnu::vector_size(16)]] = std::int32_t;
  using FourShorts [[gnu::vector_size(8)]] = std::int16_t;
  // Conversion truncates, which is rounding down once all values are positive.
  const auto wide = __builtin_convertvector(values.lanes + 16384.5, FourInts) - 16384;
  const auto narrow = __builtin_convertvector(wide, FourShorts);
  std::memcpy(to, &narrow, sizeof(narrow));
}

/// Adds a[2i]·b[2i] + a[2i+1]·b[2i+1] to lane i of `sums`.
struct AddPairProducts {
  [[gnu::always_inline]] void operator()(Ints& sums, const Shorts& a, const Shorts& b) const {
#if defined(__SSE2__)
    const auto low = __builtin_ia32_pmaddwd128(
        __builtin_shufflevector(a.lanes, a.lanes, 0, 1, 2, 3, 4, 5, 6, 7),
        __builtin_shufflevector(b.lanes, b.lanes, 0, 1, 2, 3, 4, 5, 6, 7));
    const auto high = __builtin_ia32_pmaddwd128(
        __builtin_shufflevector(a.lanes, a.lanes, 8, 9, 10, 11, 12, 13, 14, 15),
        __builtin_shufflevector(b.lanes, b.lanes, 8, 9, 10, 11, 12, 13, 14, 15));
    sums.lanes += __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#else
    const auto x = reinterpret_cast<Ints::Lanes>(a.lanes);
    const auto y = reinterpret_cast<Ints::Lanes>(b.lanes);
    sums.lanes += (x << 16 >> 16) * (y << 16 >> 16) + (x >> 16) * (y >> 16);
#endif
  }
};

#if defined(__x86_64__)
/// The same in one instruction, which compilers do not find by themselves.
struct AddPairProductsAvx2 {
  [[gnu::target("avx2")]] void operator()(Ints& sums, const Shorts& a, const Shorts& b) const {
    sums.lanes += __builtin_ia32_pmaddwd256(a.lanes, b.lanes);
  }
};
#endif

/// As `vectorized`, for a kernel that takes this processor's AddPairProducts.
template <class Kernel>
auto with_pair_products(const Kernel& kernel) {
#if defined(__x86_64__) && defined(__AVX2__)
  return kernel(AddPairProductsAvx2{});
#else
#if defined(__x86_64__)
  if (has_avx2()) {
    return run_with_avx2(
        [&]() __attribute__((always_inline)) { return kernel(AddPairProductsAvx2{}); });
  }
#endif
  return kernel(AddPairProducts{});
#endif
}

}  // namespace foldwise::detail
