#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "foldwise/core/data.hpp"
#include "foldwise/estimators/tree/order.hpp"

namespace foldwise::detail {

/// Sorts items by their upper 32 bits, in `Digits` passes. Equals keep their order.
template <int Digits>
void radix_sort(Buffer<std::uint64_t>& items, Index count) {
  constexpr int bits = (32 + Digits - 1) / Digits;
  const auto digit_of = [](std::uint64_t item, int digit) {
    return item >> (32 + bits * digit) & low_bits(bits);
  };
  Row starts[std::size_t{Digits}][1 << bits] = {};
  for (const std::uint64_t item : Span(items.data(), count))
    unrolled<Digits>([&](int digit) { ++starts[digit][digit_of(item, digit)]; });
  Buffer<std::uint64_t> moved;
  for (int digit = 0; digit < Digits; ++digit) {
    if (starts[digit][digit_of(*items.data(), digit)] == count) continue;
    Row sum = 0;
    for (Row& start : starts[digit]) sum += std::exchange(start, sum);
    std::uint64_t* to = moved.reserve(count);
    for (const std::uint64_t item : Span(items.data(), count))
      to[starts[digit][digit_of(item, digit)]++] = item;
    std::swap(items, moved);
  }
}

/// A row while it is sorted: its value as a float in the upper half, then its number and its label.
/// Floats are half the work of doubles, and the label saves a read at random later.
struct SortItem {
  static std::uint64_t of(double value, Row row, bool label) {
    const auto bits =
        std::bit_cast<std::uint32_t>(static_cast<float>(std::min(std::max(value, -1e38), 1e38)));
    const std::uint32_t sign = 0 - (bits >> 31);
    const std::uint32_t key = 0x8000'0000 + (((bits & 0x7fff'ffff) ^ sign) - sign);
    return std::uint64_t{key} << 32 | static_cast<std::uint32_t>(row) << 1 | (label ? 1U : 0U);
  }
  static Row row(std::uint64_t item) { return static_cast<Row>((item & 0xffff'ffff) >> 1); }
  static bool label(std::uint64_t item) { return (item & 1) != 0; }
  static bool same_float(std::uint64_t a, std::uint64_t b) { return a >> 32 == b >> 32; }
};

/// Sorts the items of ascending rows by their values. Equal values keep their order.
template <std::floating_point Real>
void sort_by_value(Buffer<std::uint64_t>& sorted, Index count, const Real* values) {
  const auto by_value = [values](std::uint64_t a, std::uint64_t b) {
    const Real first = values[SortItem::row(a)];
    const Real second = values[SortItem::row(b)];
    return first < second || (first == second && a < b);
  };
  if (count < 32) return std::sort(sorted.data(), sorted.data() + count, by_value);
  count < 4096 ? radix_sort<4>(sorted, count) : radix_sort<3>(sorted, count);
  // The floats only narrow the order down: rows with equal ones are put right by their doubles.
  std::uint64_t* items = sorted.data();
  for (Index i = 1; i < count; ++i) {
    const auto same = [&](Index other) { return SortItem::same_float(items[other], items[i]); };
    if (!same(i - 1) || !by_value(items[i], items[i - 1])) continue;
    Index first = i;
    while (first > 0 && same(first - 1)) --first;
    while (i + 1 < count && same(i + 1)) ++i;
    std::sort(items + first, items + i + 1, by_value);
  }
}

/// A column's rows in ascending order of value: sorted once, for every split.
template <Task T>
class SortedColumn {
 public:
  SortedColumn() = default;
  SortedColumn(const Data& data, Index column, const double* values) {
    const Index all = data.rows();
    double floor = std::numeric_limits<double>::max();
    double pivot = 0;  // Any value: floats keep more digits of the differences from it.
    Index lowest = 0;
    for (Row row = 0; row < all; ++row) {
      const double value = values[row];
      if (is_nan(value)) {
        gaps_.push_back(row);
        continue;
      }
      pivot = value;
      if (value < floor) [[unlikely]] {
        floor = value;
        lowest = 0;
      }
      lowest += value > floor ? 0 : 1;
    }
    floor_ = floor;
    const bool dense = lowest <= all / 4;
    const double* target = data.target().data();
    Buffer<std::uint64_t> sorted;
    std::uint64_t* items = sorted.reserve(all + 1);
    Index count = 0;
    for (Row row = 0; row < all; ++row) {
      if (is_nan(values[row])) continue;
      items[count] = SortItem::of(values[row] - pivot, row, target[row] > 0);
      count += dense || values[row] > floor ? 1 : 0;
    }
    sort_by_value(sorted, count, values);
    items = sorted.data();
    Row* rows = allocate(column, count);
    for (Index i = 0; i < count; ++i) rows[i] = SortItem::row(items[i]);
    mark(
        [=](Index i) {
          return !SortItem::same_float(items[i - 1], items[i]) ||
                 values[rows[i - 1]] < values[rows[i]];
        },
        [=](Index i) { return SortItem::label(items[i]); });
  }

  const Order& order() const { return storage_[0]; }
  /// The lowest value. Rows that have it stay out of the order if they are many, as in a column of
  /// counts or indicators: their sums follow from a node's totals.
  double floor() const { return floor_; }
  /// Rows that hold NaN.
  const List<Row>& gaps() const { return gaps_; }

  /// This column once its gaps hold one number, as they do in `values`.
  SortedColumn filled(const Data& data, const double* values) const {
    const double fill = values[gaps_[0]];
    if (fill <= floor_) return {data, order().column, values};
    SortedColumn column;
    column.floor_ = floor_;
    const Span<Row> rows(order().rows, order().count);
    const auto place = std::ranges::partition_point(rows, [&](Row i) { return values[i] < fill; });
    Row* merged = column.allocate(order().column, rows.size() + gaps_.size());
    std::copy(place, rows.end(),
              std::copy(gaps_.begin(), gaps_.end(), std::copy(rows.begin(), place, merged)));
    column.mark([=](Index i) { return values[merged[i - 1]] < values[merged[i]]; },
                [=, target = data.target().data()](Index i) { return target[merged[i]] > 0; });
    return column;
  }

 private:
  Row* allocate(Index column, Index count) {
    storage_.push_back({column, count});
    storage_.allocate();
    return order().rows;
  }

  /// rises(i) says whether row i of the order has a higher value than row i - 1.
  void mark(const auto& rises, [[maybe_unused]] const auto& label) {
    Order& whole = storage_[0];
    whole.ties = false;
    OrderWriter writer(whole);
    for (Index first = 0; first < whole.count; first += Marks::size) {
      const Index size = std::min(Marks::size, whole.count - first);
      Marks marks;
      for (Index i = first + size - 1; i >= first; --i) {
        marks.steps = 2 * marks.steps + (i == 0 || rises(i) ? 1 : 0);
        if constexpr (std::same_as<T, Classification>)
          marks.labels = 2 * marks.labels + (label(i) ? 1 : 0);
      }
      whole.ties |= marks.steps != low_bits(size);
      writer.append(marks, static_cast<std::uint64_t>(size));
    }
    writer.finish();
  }

  Orders<T> storage_;
  double floor_ = 0;
  List<Row> gaps_;
};

}  // namespace foldwise::detail
