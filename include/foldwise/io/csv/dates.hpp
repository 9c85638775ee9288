#pragma once

#include <array>
#include <chrono>
#include <string_view>

#include "foldwise/io/csv/numbers.hpp"
#include "foldwise/io/csv/options.hpp"

namespace foldwise::detail::csv {

/// The value of one to four digits, or -1.
inline int small_number(std::string_view digits) {
  if (digits.empty() || digits.size() > 4) return -1;
  int value = 0;
  for (const char c : digits) {
    if (!is_digit(c)) return -1;
    value = 10 * value + (c - '0');
  }
  return value;
}

/// From 1 for an English month's name, or its first three letters or more. Otherwise -1.
inline int named_month(std::string_view word) {
  static constexpr std::array<std::string_view, 12> names = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  if (word.size() < 3 || !is_letter(word.front())) return -1;
  int month = 0;
  for (const std::string_view name : names) {
    ++month;
    if (std::ranges::equal(word, name.substr(0, word.size()), {}, to_lower)) return month;
  }
  return -1;
}

/// The seconds that "+01:00", "-0500", "Z" or nothing puts a time ahead of UTC.
inline double zone_seconds(std::string_view rest) {
  if (rest.empty() || rest == "Z" || rest == "UTC" || rest == "GMT") return 0;
  const int sign = take(rest, "-") ? -1 : take(rest, "+") ? 1 : 0;
  if (sign == 0 || rest.size() < 2) return not_a_number;
  const int hours = small_number(rest.substr(0, 2));
  rest.remove_prefix(2);
  take(rest, ":");
  const int minutes = rest.empty() ? 0 : small_number(rest);
  if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59) return not_a_number;
  return sign * (3600 * hours + 60 * minutes);
}

/// The seconds from midnight UTC of "13:05", "1:05:09 PM" or "13:05:09.25+01:00".
inline double clock_seconds(std::string_view rest) {
  int hours = small_number(take_while(rest, is_digit));
  const int minutes = take(rest, ":") ? small_number(take_while(rest, is_digit)) : -1;
  const auto in_seconds = [](char c) { return is_digit(c) || c == '.'; };
  const double seconds = take(rest, ":") ? read_number(take_while(rest, in_seconds), '.') : 0;
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59) return not_a_number;
  if (is_nan(seconds) || seconds >= 61) return not_a_number;
  take(rest, " ");
  const bool afternoon = take(rest, "PM") || take(rest, "pm");
  if (afternoon || take(rest, "AM") || take(rest, "am")) {
    if (hours > 12) return not_a_number;
    hours = hours % 12 + (afternoon ? 12 : 0);
  }
  return 3600 * hours + 60 * minutes + seconds - zone_seconds(trimmed(rest));
}

/// Days since 1970, or NaN if there is no such day. Two-digit years are 1969 to 2068, as in POSIX.
inline double civil_days(std::string_view year_digits, int month, int day) {
  int year = small_number(year_digits);
  if (year < 0 || year_digits.size() % 2 != 0) return not_a_number;
  if (month < 1 || month > 12 || day < 1 || day > 31) return not_a_number;
  if (year_digits.size() == 2) year += year < 69 ? 2000 : 1900;
  const auto date = std::chrono::year(year) / month / day;
  return date.ok() ? real(std::chrono::sys_days(date).time_since_epoch().count()) : not_a_number;
}

inline void skip_weekday(std::string_view& rest) {
  if (rest.empty() || !is_letter(rest.front())) return;
  for (const std::string_view day : {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}) {
    if (!take(rest, day)) continue;
    take_while(rest, is_letter);
    take_while(rest, [](char c) { return c == ',' || c == ' '; });
    return;
  }
}

/// The days of "2024-02-29" without a search for its parts, since most files write dates so.
inline double iso_days(std::string_view cell) {
  if (cell.size() < 10 || cell[4] != '-' || cell[7] != '-') return not_a_number;
  return civil_days(cell.substr(0, 4), small_number(cell.substr(5, 2)),
                    small_number(cell.substr(8, 2)));
}

/// Reads the day at the start of `rest`, and leaves what follows it.
inline double take_day(std::string_view& rest, DateOrder order) {
  if (const double days = iso_days(rest); !is_nan(days)) {
    rest.remove_prefix(10);
    return days;
  }
  skip_weekday(rest);
  const auto take_part = [&] {
    const std::string_view digits = take_while(rest, is_digit);
    return digits.empty() ? take_while(rest, is_letter) : digits;
  };
  const auto take_gap = [&] {
    return take_while(
        rest, [](char c) { return c == '-' || c == '/' || c == '.' || c == ' ' || c == ','; });
  };
  const std::string_view first = take_part();
  const int a = small_number(first);
  if (a < 0 && named_month(first) < 0) return not_a_number;
  const std::string_view gap = take_gap();
  const std::string_view second = take_part();
  const int b = small_number(second);
  if (b < 0 && named_month(second) < 0) return not_a_number;
  if (rest.empty()) {  // A month: 2024-03 or Mar 2024.
    if (first.size() == 4 && second.size() == 2 && gap == "-") return civil_days(first, b, 1);
    return second.size() == 4 ? civil_days(second, named_month(first), 1) : not_a_number;
  }
  const std::string_view other_gap = take_gap();
  const std::string_view third = take_while(rest, is_digit);
  if (a < 0) return civil_days(third, named_month(first), b);
  if (b < 0 && first.size() == 4)
    return civil_days(first, named_month(second), small_number(third));
  if (b < 0) return civil_days(third, named_month(second), a);

  if (gap != other_gap || (gap != "-" && gap != "/" && gap != ".")) return not_a_number;
  if (first.size() == 4) return civil_days(first, b, small_number(third));
  const bool like_version = gap == "." && third.size() == 2 && first.size() + second.size() < 4;
  if (like_version) return not_a_number;
  return order == DateOrder::day_first ? civil_days(third, b, a) : civil_days(third, a, b);
}

/// Days since 1970, with the time of day as a fraction, or NaN for a cell that is no date.
inline double read_date(std::string_view cell, DateOrder order) {
  const double days = take_day(cell, order);
  if (is_nan(days) || cell.empty()) return days;
  if (!take(cell, "T") && !take(cell, ", ") && !take(cell, " ")) return not_a_number;
  return days + clock_seconds(trimmed(cell)) / 86400;
}

inline bool is_date(std::string_view cell) {
  return !is_nan(read_date(cell, DateOrder::day_first)) ||
         !is_nan(read_date(cell, DateOrder::month_first));
}

}  // namespace foldwise::detail::csv
