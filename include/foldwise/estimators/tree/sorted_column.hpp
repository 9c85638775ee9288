#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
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

/// Sorts ascending rows by their values. Equal values keep their order.
template <std::floating_point Real>
void sort_by_value(Row* rows, Index count, const Real* values) {
  const auto by_value = [values](Row a, Row b) {
    return values[a] < values[b] || (values[a] == values[b] && a < b);
  };
  if (count < 32) return std::sort(rows, rows + count, by_value);

  // A radix sort on floats, which are half the work of doubles. They only narrow the order down:
  // rows with equal floats are then put right by their doubles.
  const Real pivot = values[rows[0]];
  Buffer<std::uint64_t> sorted;
  std::uint64_t* items = sorted.reserve(count);
  for (Index i = 0; i < count; ++i) {
    const Real shifted = std::min(std::max(values[rows[i]] - pivot, -1e38), 1e38);
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(shifted));
    const std::uint32_t sign = 0 - (bits >> 31);
    const std::uint32_t key = 0x8000'0000 + (((bits & 0x7fff'ffff) ^ sign) - sign);
    items[i] = std::uint64_t{key} << 32 | static_cast<std::uint32_t>(rows[i]);
  }
  count < 4096 ? radix_sort<4>(sorted, count) : radix_sort<3>(sorted, count);
  items = sorted.data();
  for (Index i = 0; i < count; ++i) rows[i] = static_cast<Row>(items[i] & 0xffff'ffff);
  for (Index i = 1; i < count; ++i) {
    const auto same_key = [&](Index other) { return items[other] >> 32 == items[i] >> 32; };
    if (!same_key(i - 1) || values[rows[i - 1]] <= values[rows[i]]) continue;
    Index first = i;
    while (first > 0 && same_key(first - 1)) --first;
    while (i + 1 < count && same_key(i + 1)) ++i;
    std::sort(rows + first, rows + i + 1, by_value);
  }
}

/// A column's rows in ascending order of value: sorted once, for every split.
template <Task T>
class SortedColumn {
 public:
  SortedColumn() = default;
  SortedColumn(const Data& data, Index column, const double* values) {
    const Span<double> all(values, data.rows());
    double floor = infinity;
    Index missing = 0;
    for (const double value : all) {
      if (is_nan(value)) {
        ++missing;
      } else if (value < floor) {
        floor = value;
      }
    }
    floor_ = floor;
    const auto at_floor = [floor](double value) { return !is_nan(value) & (value == floor); };
    const Index lowest = std::ranges::count_if(all, at_floor);
    const bool sparse = lowest > data.rows() / 4;
    const Order& order = allocate(column, data.rows() - missing - (sparse ? lowest : 0));
    Row* end = order.rows;
    for (Row row = 0; row < all.size(); ++row) {
      *end = row;
      if (is_nan(values[row])) {
        gaps_.push_back(row);
      } else {
        end += sparse & at_floor(values[row]) ? 0 : 1;
      }
    }
    sort_by_value(order.rows, order.count, values);
    mark(data, values);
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
    Row* to = column.allocate(order().column, rows.size() + gaps_.size()).rows;
    to = std::copy(rows.begin(), place, to);
    to = std::copy(gaps_.begin(), gaps_.end(), to);
    std::copy(place, rows.end(), to);
    column.mark(data, values);
    return column;
  }

 private:
  const Order& allocate(Index column, Index count) {
    storage_.push_back({column, count});
    storage_.allocate();
    return order();
  }

  void mark(const Data& data, const double* values) {
    const double* target = data.target().data();
    const bool labelled = data.classes() == 2;
    OrderWriter writer(order());
    for (Index first = 0; first < order().count; first += Marks::size) {
      const Index size = std::min(Marks::size, order().count - first);
      const Row* rows = order().rows + first;
      Marks marks;
      for (Index i = size - 1; i >= 0; --i) {
        const bool step = first + i == 0 || values[rows[i - 1]] < values[rows[i]];
        marks.steps = 2 * marks.steps + (step ? 1 : 0);
        if (labelled) marks.labels = 2 * marks.labels + (target[rows[i]] > 0 ? 1 : 0);
      }
      writer.append(marks, static_cast<std::uint64_t>(size));
    }
    writer.finish();
  }

  Orders<T> storage_;
  double floor_ = 0;
  List<Row> gaps_;
};

}  // namespace foldwise::detail
