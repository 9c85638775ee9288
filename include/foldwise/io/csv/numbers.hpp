#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "foldwise/io/csv/octets.hpp"
#include "foldwise/io/csv/words.hpp"

// Each reader returns NaN for a cell that is not of its form.
namespace foldwise::detail::csv {

inline constexpr std::array powers_of_ten = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                             1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/// Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly
/// (Clinger's fast path). Unlike from_chars, this takes either decimal mark.
[[gnu::always_inline]] inline double short_number(std::string_view cell, char decimal) {
  const bool negative = !cell.empty() && cell.front() == '-';
  cell.remove_prefix(negative);
  if (cell.empty() || cell.size() >= powers_of_ten.size()) return not_a_number;
  std::int64_t digits = 0;
  std::size_t places = 0;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (is_digit(cell[i])) {
      digits = 10 * digits + (cell[i] - '0');
    } else if (cell[i] == decimal && places == 0 && i + 1 < cell.size()) {
      places = cell.size() - 1 - i;
    } else {
      return not_a_number;
    }
  }
  const double value = places == 0 ? real(digits) : real(digits) / powers_of_ten[places];
  return negative ? -value : value;
}

/// The same without a branch, for a cell of up to eight bytes that `octet` holds, then zeros.
/// Returns false if it is neither such a number nor empty.
[[gnu::always_inline]] inline bool read_octet(Octet octet, std::size_t size, char decimal,
                                              double& value) {
  const std::size_t negative = (octet & 0xFF) == '-' ? 1 : 0;
  octet >>= 8 * negative;
  const Octet mark = marks_of(octet, decimal);
  const std::size_t marked = mark != 0 ? 1 : 0;
  const Octet whole = ((mark & (0 - mark)) >> 7) - 1;  // The bytes before the mark, or all.
  const std::size_t count = size - negative - marked;
  const std::size_t places = (count - count_before(mark)) * marked;
  // The digits without the mark, after as many zeros as make them eight.
  Octet digits = (((octet & whole) | (octet >> 8 & ~whole)) ^ eight_of('0'))
                 << ((0 - 8 * count) & 63);
  const bool valid = ((digits | (digits + eight_of(6))) & eight_of('\xF0')) == 0;
  digits = (digits * 10 + (digits >> 8)) & 0x00FF'00FF'00FF'00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000'FFFF'0000'FFFF;
  const auto number = static_cast<std::uint32_t>(digits * 10'000 + (digits >> 32));
  const Octet empty = size == 0 ? 1 : 0;
  value = std::bit_cast<double>(std::bit_cast<Octet>(real(number) / powers_of_ten[places]) |
                                Octet{negative} << 63 | empty * std::bit_cast<Octet>(not_a_number));
  return (Octet{valid} | empty) != 0;
}

/// The same for at most two digits, in a third of the instructions.
[[gnu::always_inline]] inline bool read_pair(Octet octet, std::size_t size, double& value) {
  static constexpr auto values = [] {
    std::array<double, 101> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = i < 100 ? real(i) : not_a_number;
    return all;
  }();
  const Octet digits = (octet ^ eight_of('0')) << (16 - 8 * size) & 0xFFFF;
  if (((digits | (digits + eight_of(6))) & eight_of('\xF0')) != 0) return false;
  value = values[10 * (digits & 0xFF) + (digits >> 8) + 100 * Octet{size == 0}];
  return true;
}

inline double plain_number(std::string_view cell) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  const bool whole = error == std::errc{} && end == cell.data() + cell.size();
  return whole && is_finite(value) ? value : not_a_number;
}

inline bool take_thousands_mark(std::string_view& rest, char decimal) {
  return take(rest, decimal == '.' ? "," : ".") || take(rest, " ") || take(rest, "'") ||
         take(rest, "\u00A0") || take(rest, "\u202F") || take(rest, "\u2019");
}

/// Removes a currency sign from either end.
inline void take_currency(std::string_view& cell) {
  for (const std::string_view sign : {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9"}) {
    if (take(cell, sign) || take_last(cell, sign)) break;
  }
  cell = trimmed(cell);
}

/// A number as a spreadsheet shows it: +1,234.5, -$12, (12) for -12, or 12% for 0.12.
inline double formatted_number(std::string_view cell, char decimal) {
  std::string plain;
  const auto take_sign = [&] {
    if (plain.empty() && (take(cell, "-") || take(cell, "\u2212"))) plain += '-';
  };
  if (cell.ends_with(')') && take(cell, "(") && take_last(cell, ")")) plain += '-';
  if (!take(cell, "+")) take_sign();
  const bool percent = take_last(cell, "%");
  take_currency(cell);
  take_sign();

  const std::string_view lead = take_while(cell, is_digit);
  plain += lead;
  if (!lead.empty() && lead.size() <= 3 && lead.front() != '0') {
    while (take_thousands_mark(cell, decimal)) {
      const std::string_view group = take_while(cell, is_digit);
      if (group.size() != 3) return not_a_number;
      plain += group;
    }
  }
  if (take(cell, {&decimal, 1})) {
    plain += '.';
  } else if (lead.empty() || cell.starts_with('.')) {
    return not_a_number;
  }
  plain += cell;
  // Moving the exponent gives the double nearest to the value; dividing by 100 may not.
  if (percent) plain += "e-2";
  return plain_number(plain);
}

inline double long_number(std::string_view cell, char decimal) {
  if (cell.empty() || is_letter(cell.front())) return not_a_number;
  const double value = decimal == '.' ? plain_number(cell) : not_a_number;
  return is_nan(value) ? formatted_number(cell, decimal) : value;
}

[[gnu::always_inline]] inline double read_number(std::string_view cell, char decimal) {
  const double value = short_number(cell, decimal);
  return is_nan(value) ? long_number(cell, decimal) : value;
}

inline bool is_number(std::string_view cell) {
  return !is_nan(read_number(cell, '.')) || !is_nan(read_number(cell, ','));
}

}  // namespace foldwise::detail::csv
