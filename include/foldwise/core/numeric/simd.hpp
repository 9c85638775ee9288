#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "foldwise/core/types.hpp"

// All use of vector instructions goes through this header. Kernels are written once on 32-byte
// packs, which the compiler maps to AVX2, or to pairs of SSE2 or NEON registers.
namespace foldwise::detail {

template <class Scalar>
struct Pack {
  static constexpr Index size = 32 / sizeof(Scalar);
  using Integer = std::conditional_t<sizeof(Scalar) == 8, std::int64_t, std::int32_t>;
  using Lanes [[gnu::vector_size(32)]] = Scalar;
  using Bits [[gnu::vector_size(32)]] = Integer;

  /// All ones in the lanes where a comparison holds.
  struct Mask {
    Bits bits;

    [[gnu::always_inline]] friend Mask operator&(const Mask& a, const Mask& b) {
      return {a.bits & b.bits};
    }
  };

  Lanes lanes;

  // Not defaulted: a trivial type would be returned in a register that only AVX code has, and a
  // call between AVX and plain code that was left uninlined would then lose it.
  [[gnu::always_inline]] ~Pack() {}  // NOLINT(modernize-use-equals-default)

  [[gnu::always_inline]] static Pack load(const Scalar* from) {
    Pack pack;
    std::memcpy(&pack.lanes, from, sizeof(Lanes));
    return pack;
  }
  [[gnu::always_inline]] static Pack all(Scalar value) {
    const Lanes first{value};
    if constexpr (size == 4) {
      return {__builtin_shufflevector(first, first, 0, 0, 0, 0)};
    } else {
      return {__builtin_shufflevector(first, first, 0, 0, 0, 0, 0, 0, 0, 0)};
    }
  }
  [[gnu::always_inline]] void store(Scalar* to) const { std::memcpy(to, &lanes, sizeof(Lanes)); }
  [[gnu::always_inline]] Scalar operator[](Index lane) const { return lanes[lane]; }

  [[gnu::always_inline]] Scalar sum() const {
    const Scalar half = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    if constexpr (size == 4) {
      return half;
    } else {
      return half + ((lanes[4] + lanes[6]) + (lanes[5] + lanes[7]));
    }
  }

  // clang-format off
  [[gnu::always_inline]] Pack& operator+=(const Pack& b) { lanes += b.lanes; return *this; }
  [[gnu::always_inline]] friend Pack operator+(const Pack& a, const Pack& b) { return {a.lanes + b.lanes}; }
  [[gnu::always_inline]] friend Pack operator-(const Pack& a, const Pack& b) { return {a.lanes - b.lanes}; }
  [[gnu::always_inline]] friend Pack operator*(const Pack& a, const Pack& b) { return {a.lanes * b.lanes}; }
  [[gnu::always_inline]] friend Pack operator/(const Pack& a, const Pack& b) { return {a.lanes / b.lanes}; }
  [[gnu::always_inline]] friend Pack operator-(const Pack& a) { return {-a.lanes}; }
  [[gnu::always_inline]] friend Mask operator<(const Pack& a, const Pack& b) { return {a.lanes < b.lanes}; }
  [[gnu::always_inline]] friend Mask operator==(const Pack& a, const Pack& b) { return {a.lanes == b.lanes}; }
  [[gnu::always_inline]] friend Pack min(const Pack& a, const Pack& b) { return {a.lanes < b.lanes ? a.lanes : b.lanes}; }
  [[gnu::always_inline]] friend Pack max(const Pack& a, const Pack& b) { return {a.lanes > b.lanes ? a.lanes : b.lanes}; }
  [[gnu::always_inline]] friend Pack abs(const Pack& a) { return max(a, -a); }
  // clang-format on

  /// a * b + c, in one expression so that the compiler fuses it.
  [[gnu::always_inline]] friend Pack mul_add(const Pack& a, const Pack& b, const Pack& c) {
    return {a.lanes * b.lanes + c.lanes};
  }
  [[gnu::always_inline]] friend Pack select(const Mask& mask, const Pack& yes, const Pack& no) {
    return {mask.bits ? yes.lanes : no.lanes};
  }
};

using Doubles = Pack<double>;
using Floats = Pack<float>;
using Ints = Pack<std::int32_t>;

/// The lanes that hold NaN. It reads the bits, for the same reason as is_nan.
[[gnu::always_inline]] inline Doubles::Mask gaps_in(const Doubles& values) {
  const auto magnitude = reinterpret_cast<Doubles::Bits>(values.lanes) & INT64_MAX;
  return {magnitude > static_cast<std::int64_t>(infinity_bits)};
}

[[gnu::always_inline]] inline Doubles zero_gaps(const Doubles& values) {
  return select(gaps_in(values), Doubles{}, values);
}

[[gnu::always_inline]] inline Doubles gather_pack(const double* values, const Row* rows) {
  return {Doubles::Lanes{values[rows[0]], values[rows[1]], values[rows[2]], values[rows[3]]}};
}

[[gnu::always_inline]] inline double sum_at(const double* values, const Row* rows, Index count) {
  Doubles sums{};
  Index i = 0;
  for (; i + 4 <= count; i += 4) sums += gather_pack(values, rows + i);
  double sum = sums.sum();
  for (; i < count; ++i) sum += values[rows[i]];
  return sum;
}

[[gnu::always_inline]] inline double largest_lane(const Doubles& a) {
  return std::max(std::max(a[0], a[1]), std::max(a[2], a[3]));
}

using FourFloats [[gnu::vector_size(16)]] = float;

[[gnu::always_inline]] inline void store_as_floats(const Doubles& values, float* to) {
  const auto narrow = __builtin_convertvector(values.lanes, FourFloats);
  std::memcpy(to, &narrow, sizeof(narrow));
}

[[gnu::always_inline]] inline Doubles load_floats(const float* from) {
  FourFloats narrow;
  std::memcpy(&narrow, from, sizeof(narrow));
  return {__builtin_convertvector(narrow, Doubles::Lanes)};
}

template <std::floating_point Scalar>
[[gnu::always_inline]] inline Pack<Scalar> load_as(const float* from) {
  if constexpr (std::same_as<Scalar, float>) {
    return Floats::load(from);
  } else {
    return load_floats(from);
  }
}

template <std::floating_point Scalar>
[[gnu::always_inline]] inline void store_as(const Doubles& values, Scalar* to) {
  if constexpr (std::same_as<Scalar, float>) {
    store_as_floats(values, to);
  } else {
    values.store(to);
  }
}

/// Transposes a square of as many packs as a pack has lanes.
template <std::floating_point Scalar>
[[gnu::always_inline]] inline void transpose_square(const Scalar* from, Index from_stride,
                                                    Scalar* to, Index to_stride) {
  using P = Pack<Scalar>;
  using Half [[gnu::vector_size(16)]] = Scalar;
  constexpr Index half = P::size / 2;
  // Halves are paired as they are loaded, which leaves only the cheap shuffles within a half.
#pragma GCC unroll 2
  for (Index first = 0; first < P::size; first += half) {
    typename P::Lanes in[static_cast<std::size_t>(half)];
#pragma GCC unroll 4
    for (Index i = 0; i < half; ++i) {
      Half low;
      Half high;
      std::memcpy(&low, from + i * from_stride + first, sizeof(Half));
      std::memcpy(&high, from + (i + half) * from_stride + first, sizeof(Half));
      if constexpr (half == 2) {
        in[i] = __builtin_shufflevector(low, high, 0, 1, 2, 3);
      } else {
        in[i] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
      }
    }
    Scalar* out = to + first * to_stride;
    if constexpr (half == 2) {
      P{__builtin_shufflevector(in[0], in[1], 0, 4, 2, 6)}.store(out);
      P{__builtin_shufflevector(in[0], in[1], 1, 5, 3, 7)}.store(out + to_stride);
    } else {
      const auto a = __builtin_shufflevector(in[0], in[1], 0, 8, 1, 9, 4, 12, 5, 13);
      const auto b = __builtin_shufflevector(in[2], in[3], 0, 8, 1, 9, 4, 12, 5, 13);
      const auto c = __builtin_shufflevector(in[0], in[1], 2, 10, 3, 11, 6, 14, 7, 15);
      const auto d = __builtin_shufflevector(in[2], in[3], 2, 10, 3, 11, 6, 14, 7, 15);
      P{__builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13)}.store(out);
      P{__builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15)}.store(out + to_stride);
      P{__builtin_shufflevector(c, d, 0, 1, 8, 9, 4, 5, 12, 13)}.store(out + 2 * to_stride);
      P{__builtin_shufflevector(c, d, 2, 3, 10, 11, 6, 7, 14, 15)}.store(out + 3 * to_stride);
    }
  }
}

/// Loads a pack that several multiplications will use. Left alone, g++ reloads it for each.
template <class Scalar>
[[gnu::always_inline]] inline Pack<Scalar> load_once(const Scalar* from) {
  auto lanes = Pack<Scalar>::load(from).lanes;
#if defined(__AVX2__)
  asm("" : "+x"(lanes));
#endif
  return {lanes};
}

/// The sums of four packs, a lane each.
[[gnu::always_inline]] inline Doubles sums_of(const Doubles& a, const Doubles& b, const Doubles& c,
                                              const Doubles& d) {
  const auto ab = __builtin_shufflevector(a.lanes, b.lanes, 0, 4, 2, 6) +
                  __builtin_shufflevector(a.lanes, b.lanes, 1, 5, 3, 7);
  const auto cd = __builtin_shufflevector(c.lanes, d.lanes, 0, 4, 2, 6) +
                  __builtin_shufflevector(c.lanes, d.lanes, 1, 5, 3, 7);
  return {__builtin_shufflevector(ab, cd, 0, 1, 4, 5) +
          __builtin_shufflevector(ab, cd, 2, 3, 6, 7)};
}

/// Bit i is set where lane i of the comparison holds.
[[gnu::always_inline]] inline unsigned lane_bits(const Floats::Mask& mask) {
#if defined(__SSE__)
  const auto lanes = reinterpret_cast<Floats::Lanes>(mask.bits);
  const int low = __builtin_ia32_movmskps(__builtin_shufflevector(lanes, lanes, 0, 1, 2, 3));
  const int high = __builtin_ia32_movmskps(__builtin_shufflevector(lanes, lanes, 4, 5, 6, 7));
  return static_cast<unsigned>(low | high << 4);
#else
  unsigned bits = 0;
  for (int lane = 0; lane < Floats::size; ++lane) bits |= (mask.bits[lane] != 0 ? 1U : 0U) << lane;
  return bits;
#endif
}

/// Writes first + i for each lane i in which `mask` holds, and returns their number. It has no
/// branch, and may write as many values as there are lanes.
template <std::floating_point Scalar>
[[gnu::always_inline]] inline Index append_lanes(const typename Pack<Scalar>::Mask& mask, Row first,
                                                 Row* to) {
  if constexpr (std::same_as<Scalar, float>) {
    // For each mask of four lanes, its lanes and then their number.
    static constexpr Row lanes[16][5] = {
        {0, 0, 0, 0, 0}, {0, 0, 0, 0, 1}, {1, 0, 0, 0, 1}, {0, 1, 0, 0, 2},
        {2, 0, 0, 0, 1}, {0, 2, 0, 0, 2}, {1, 2, 0, 0, 2}, {0, 1, 2, 0, 3},
        {3, 0, 0, 0, 1}, {0, 3, 0, 0, 2}, {1, 3, 0, 0, 2}, {0, 1, 3, 0, 3},
        {2, 3, 0, 0, 2}, {0, 2, 3, 0, 3}, {1, 2, 3, 0, 3}, {0, 1, 2, 3, 4}};
    using Four [[gnu::vector_size(16)]] = Row;
    const auto append = [](const Row* entry, Row start, Row* out) {
      Four rows;
      std::memcpy(&rows, entry, sizeof(rows));
      rows += start;
      std::memcpy(out, &rows, sizeof(rows));
      return entry[4];
    };
    const unsigned bits = lane_bits(mask);
    const Row low = append(lanes[bits & 15], first, to);
    return low + append(lanes[bits >> 4], first + 4, to + low);
  } else {
    Index count = 0;
    for (Row lane = 0; lane < Doubles::size; ++lane) {
      to[count] = first + lane;
      count -= mask.bits[lane];
    }
    return count;
  }
}

#if defined(__x86_64__) && !defined(__AVX2__)
template <class Kernel>
[[gnu::target("avx2,fma,bmi,bmi2"), gnu::flatten]] auto run_with_avx2(const Kernel& kernel) {
  return kernel();
}

inline bool has_avx2() {
  static const bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                                __builtin_cpu_supports("bmi2");
  return supported;
}
#endif

/// Runs `kernel`, compiled for the widest instructions that this processor has.
template <class Kernel>
auto vectorized(const Kernel& kernel) {
#if defined(__x86_64__) && !defined(__AVX2__)
  if (has_avx2()) return run_with_avx2(kernel);
#endif
  return kernel();
}

/// Calls body(0), ..., body(Count - 1) with no loop left, so that arrays of packs stay in
/// registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(const Body& body) {
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) body(i);
}

}  // namespace foldwise::detail
