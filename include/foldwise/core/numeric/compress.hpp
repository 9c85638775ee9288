#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "foldwise/core/numeric/simd.hpp"

// Selection by a mask of bits, for which the vector extensions have no portable spelling.
namespace foldwise::detail {

/// Packs together the bits or values that a mask picks, keeping their order. Use it inside
/// `vectorized`, where each selection is one instruction if the processor has it.
template <std::integral Value>
  requires(sizeof(Value) == 4)
class Compressor {
 public:
  static constexpr Index size = 8;  ///< Values at a time.

  Compressor() = default;
  /// One that uses no special instruction.
  static Compressor portable() { return Compressor(false); }

  [[gnu::always_inline]] std::uint64_t bits(std::uint64_t word, std::uint64_t mask) const {
#if defined(__x86_64__)
    if (native_) return native_bits(word, mask);
#endif
    std::uint64_t picked = 0;
    for (int count = 0; mask != 0; mask &= mask - 1)
      picked |= (word >> std::countr_zero(mask) & 1) << count++;
    return picked;
  }

  /// Writes `size` values from `from` to `kept`, first those whose bit in `mask` is clear. `kept`
  /// may be `from` or before it. Returns how many bits are set.
  [[gnu::always_inline]] Index drop(const Value* from, std::uint64_t mask, Value* kept) const {
    permute(from, places[mask].clear, kept);
    return std::popcount(mask);
  }

  /// Also writes `size` values to `dropped`, first those whose bit is set.
  [[gnu::always_inline]] Index divide(const Value* from, std::uint64_t mask, Value* kept,
                                      Value* dropped) const {
    permute(from, places[mask].set, dropped);
    return drop(from, mask, kept);
  }

 private:
  explicit Compressor(bool native) : native_(native) {}

  struct alignas(64) Places {
    std::int32_t clear[size] = {};
    std::int32_t set[size] = {};
  };

  /// For each mask, where its clear bits are and where its set ones.
  static constexpr std::array<Places, 256> places = [] {
    std::array<Places, 256> table{};
    for (unsigned mask = 0; mask < 256; ++mask) {
      for (int bit = 0, set = 0; bit < size; ++bit)
        ((mask >> bit & 1) != 0 ? table[mask].set[set++] : table[mask].clear[bit - set]) = bit;
    }
    return table;
  }();

  [[gnu::always_inline]] void permute(const Value* from, const std::int32_t* order,
                                      Value* to) const {
#if defined(__x86_64__)
    if (native_) return native_permute(from, order, to);
#endif
    Value picked[size];
    for (Index i = 0; i < size; ++i) picked[i] = from[order[i]];
    std::memcpy(to, picked, sizeof(picked));
  }

#if defined(__x86_64__)
  [[gnu::target("bmi2")]] static std::uint64_t native_bits(std::uint64_t word, std::uint64_t mask) {
    return __builtin_ia32_pext_di(word, mask);
  }

  [[gnu::target("avx2")]] static void native_permute(const Value* from, const std::int32_t* order,
                                                     Value* to) {
    Floats::Bits lanes;
    Floats::Bits indices;
    std::memcpy(&lanes, from, sizeof(lanes));
    std::memcpy(&indices, order, sizeof(indices));
    lanes = __builtin_ia32_permvarsi256(lanes, indices);
    std::memcpy(to, &lanes, sizeof(lanes));
  }
#endif

#if defined(__AVX2__) && defined(__BMI2__)
  bool native_ = true;
#elif defined(__x86_64__)
  bool native_ = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
  bool native_ = false;
#endif
};

}  // namespace foldwise::detail
