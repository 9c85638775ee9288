#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// Eight bytes of text in one integer, the first lowest. A loop over a short cell's bytes ends on a
// branch that the processor cannot foresee, which costs more than the rest of reading the cell.
namespace foldwise::detail::csv {

using Octet = std::uint64_t;

constexpr Octet eight_of(char c) { return 0x0101'0101'0101'0101U * static_cast<unsigned char>(c); }

inline Octet load_octet(const char* from) {
  Octet octet = 0;
  std::memcpy(&octet, from, sizeof octet);
  return std::endian::native == std::endian::little ? octet : __builtin_bswap64(octet);
}

/// Zero if no byte is `c`. Otherwise its lowest set bit is the top bit of the first that is.
constexpr Octet marks_of(Octet octet, char c) {
  octet ^= eight_of(c);
  return (octet - eight_of(1)) & ~octet & eight_of('\x80');
}

/// How many bytes stand before the first mark, or 8.
constexpr std::size_t count_before(Octet marks) {
  return static_cast<std::size_t>(std::countr_zero(marks)) / 8;
}

/// All ones in the bytes before the first mark. There must be one.
constexpr Octet mask_before(Octet marks) { return (marks ^ (marks - 1)) >> 8; }

/// Thirty-two bytes of text, which are all tested at once.
class TextBlock {
 public:
  static constexpr int size = 32;
  using Bytes [[gnu::vector_size(16)]] = signed char;

  explicit TextBlock(const char* from) { std::memcpy(halves_, from, size); }

  /// Bit i is set if byte i passes `test`, which compares Bytes.
  [[gnu::always_inline]] std::uint32_t where(const auto& test) const {
    return bits_of(test(halves_[0])) | bits_of(test(halves_[1])) << 16;
  }

 private:
  [[gnu::always_inline]] static std::uint32_t bits_of(const auto& passed) {
    constexpr Bytes places = {1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
    const auto octets = std::bit_cast<std::array<Octet, 2>>(passed & places);
    // The product's top byte is the sum of all eight.
    return static_cast<std::uint32_t>(octets[0] * eight_of(1) >> 56 |
                                      octets[1] * eight_of(1) >> 56 << 8);
  }

  Bytes halves_[2] = {};
};

}  // namespace foldwise::detail::csv
