#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "foldwise/core/numeric/simd.hpp"

// Packs of whole numbers, and the ways between packs and words of bits.
namespace foldwise::detail {

/// The lowest `count` bits, for a count from 1 to 64.
constexpr std::uint64_t low_bits(Index count) { return ~std::uint64_t{0} >> (64 - count); }

/// The number of set bits in each byte of `word`.
constexpr std::uint64_t bits_per_byte(std::uint64_t word) {
  word -= word >> 1 & 0x5555'5555'5555'5555;
  word = (word & 0x3333'3333'3333'3333) + (word >> 2 & 0x3333'3333'3333'3333);
  return (word + (word >> 4)) & 0x0f0f'0f0f'0f0f'0f0f;
}

/// The bytes of `word`, a lane each and the lowest first.
[[gnu::always_inline]] inline Ints bytes_of(std::uint64_t word) {
  using Bytes [[gnu::vector_size(32)]] = std::uint8_t;
  const auto copies = reinterpret_cast<Bytes>(Doubles::Bits{} + static_cast<std::int64_t>(word));
  // clang-format off
  return {reinterpret_cast<Ints::Lanes>(__builtin_shufflevector(copies, copies,
       0,  0,  0,  0,  1,  1,  1,  1,  2,  2,  2,  2,  3,  3,  3,  3,
      20, 20, 20, 20, 21, 21, 21, 21, 22, 22, 22, 22, 23, 23, 23, 23)) & 0xff};
  // clang-format on
}

[[gnu::always_inline]] inline Floats as_floats(const Ints& values) {
  return {__builtin_convertvector(values.lanes, Floats::Lanes)};
}

/// The lower four lanes, or the upper.
[[gnu::always_inline]] inline Doubles half_as_doubles(const Ints& values, int half) {
  using Wide [[gnu::vector_size(64)]] = double;
  const Wide wide = __builtin_convertvector(values.lanes, Wide);
  return {half == 0 ? __builtin_shufflevector(wide, wide, 0, 1, 2, 3)
                    : __builtin_shufflevector(wide, wide, 4, 5, 6, 7)};
}

// Against a positive limit, floats compare as their bits do. Given a constant float, g++ would turn
// min and max into a comparison and a blend.
[[gnu::always_inline]] inline Floats at_most(const Floats& values, float limit) {
  const Ints bits{reinterpret_cast<Ints::Lanes>(values.lanes)};
  return {reinterpret_cast<Floats::Lanes>(
      min(bits, Ints::all(std::bit_cast<std::int32_t>(limit))).lanes)};
}
[[gnu::always_inline]] inline Floats at_least(const Floats& values, float limit) {
  const Ints bits{reinterpret_cast<Ints::Lanes>(values.lanes)};
  return {reinterpret_cast<Floats::Lanes>(
      max(bits, Ints::all(std::bit_cast<std::int32_t>(limit))).lanes)};
}

template <class Scalar>
  requires(sizeof(Scalar) == 4)
[[gnu::always_inline]] inline Scalar largest_of_eight(const Pack<Scalar>& a) {
  const auto b = max(a, {__builtin_shufflevector(a.lanes, a.lanes, 4, 5, 6, 7, 0, 1, 2, 3)});
  const auto c = max(b, {__builtin_shufflevector(b.lanes, b.lanes, 2, 3, 0, 1, 6, 7, 4, 5)});
  return max(c, {__builtin_shufflevector(c.lanes, c.lanes, 1, 0, 3, 2, 5, 4, 7, 6)})[0];
}

/// A pack for each value of four bits, whose lanes hold value(bits, lane).
template <class Scalar>
constexpr auto packs_by_four_bits(const auto& value) {
  std::array<std::array<Scalar, 4>, 16> table{};
  for (unsigned i = 0; i < 64; ++i) table[i / 4][i % 4] = value(i / 4, i % 4);
  return table;
}

/// Zero in each lane whose bit is clear, of the lowest four of `bits`.
[[gnu::always_inline]] inline Doubles keep_lanes(std::uint64_t bits, const Doubles& values) {
  alignas(32) static constexpr auto masks = packs_by_four_bits<std::int64_t>(
      [](unsigned four, unsigned lane) { return (four >> lane & 1) != 0 ? -1 : 0; });
  const auto mask = Pack<std::int64_t>::load(masks[bits & 15].data());
  return {
      reinterpret_cast<Doubles::Lanes>(reinterpret_cast<Doubles::Bits>(values.lanes) & mask.lanes)};
}

/// In each lane, how many of the bits below its own are set.
[[gnu::always_inline]] inline Doubles bits_before(std::uint64_t bits) {
  alignas(32) static constexpr auto counts = packs_by_four_bits<double>(
      [](unsigned four, unsigned lane) { return std::popcount(four & ((1U << lane) - 1)); });
  return Doubles::load(counts[bits & 15].data());
}

}  // namespace foldwise::detail
