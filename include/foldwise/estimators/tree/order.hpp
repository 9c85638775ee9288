#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/bit_lanes.hpp"
#include "foldwise/core/numeric/compress.hpp"

namespace foldwise::detail {

/// Uninitialised memory that is used again and again, since touching new memory costs more than
/// the work that a tree does in it.
template <class Value>
class Buffer {
 public:
  Value* data() const { return values_.get(); }

  /// Makes room for `size` values, and may lose those that it holds.
  Value* reserve(Index size) {
    if (size > capacity_) {
      const Index wanted = size + size / 2;
      *this = {};
      values_.reset(new Value[static_cast<std::size_t>(wanted)]);
      capacity_ = wanted;
    }
    return data();
  }

 private:
  std::unique_ptr<Value[]> values_ = nullptr;
  Index capacity_ = 0;
};

/// A bit for each of 64 consecutive rows of an Order. Labels past its end are clear.
struct Marks {
  static constexpr Index size = 64;

  std::uint64_t steps = 0;   ///< The row's value is above that of the row before.
  std::uint64_t labels = 0;  ///< The row is not of the first class.
};

/// A node's rows in ascending order of one column, less those that lie at the column's floor.
struct Order {
  /// So many valid row numbers follow the last, for kernels that read whole packs.
  static constexpr Index padding = 8;

  Index column = 0;
  Index count = 0;
  Row* rows = nullptr;
  Marks* marks = nullptr;
  bool ties = true;  ///< Without them, every row is a step.
};

/// Orders, and the memory that they lie in.
template <Task T>
class Orders : public List<Order> {
 public:
  Index all_rows() const {
    Index sum = 0;
    for (const Order& order : *this) sum += order.count;
    return sum;
  }

  /// Gives each order room for as many rows as its count says. From `large` rows in all, there is
  /// also room for the padding of children that lie in it, each at most half of the one before.
  void allocate(Index large = unlimited) {
    const Index extra = Order::padding * (all_rows() >= large ? 32 : 1);
    Row* rows = rows_.reserve(all_rows() + size() * extra);
    for (Order& order : *this) order.rows = std::exchange(rows, rows + order.count + extra);
    allocate_marks();
  }

  void allocate_marks() {
    Marks* marks = marks_.reserve(all_rows() / Marks::size + size());
    for (Order& order : *this)
      order.marks = std::exchange(marks, marks + order.count / Marks::size + 1);
  }

 private:
  Buffer<Row> rows_;
  Buffer<Marks> marks_;
};

/// Fills an Order from its start. Write rows at end(), and then append their marks.
class OrderWriter {
 public:
  explicit OrderWriter(const Order& order) : rows_(order.rows), marks_(order.marks) {}

  Row* end() const { return rows_ + count_; }

  /// Appends up to 64 rows. Steps are all set without `Ties`, and labels all clear without
  /// `Labels`.
  template <bool Ties = true, bool Labels = true>
  [[gnu::always_inline]] void append(const Marks& added, std::uint64_t count) {
    const std::uint64_t used = count_ % 64;
    const std::uint64_t unfilled = (used + count) / 64 - 1;  // All ones, or none.
    const auto join = [&](std::uint64_t& open, std::uint64_t bits) __attribute__((always_inline)) {
      const std::uint64_t word = open | bits << used;
      open = (word & unfilled) | bits >> 1 >> (63 - used);
      return word;
    };
    if constexpr (!Ties) open_.steps = ~std::uint64_t{0};
    marks_[count_ / 64] = {Ties ? join(open_.steps, added.steps) : open_.steps,
                           Labels ? join(open_.labels, added.labels) : 0};
    count_ += count;
  }

  /// Appends the rows that `picked` names among the next 64 of a longer order.
  template <bool Ties, bool Labels>
  [[gnu::always_inline]] void pick(const Marks& from, std::uint64_t picked, const auto& compress) {
    // A step at a row left out belongs to the next row picked. The carry of a sum takes it there.
    const std::uint64_t skipped = from.steps & ~picked;
    const std::uint64_t steps = from.steps | (skipped + ~picked + pending_step_);
    if constexpr (Ties) pending_step_ = (skipped | pending_step_) > picked ? 1 : 0;
    append<Ties, Labels>(
        {Ties ? compress.bits(steps, picked) : 0, Labels ? compress.bits(from.labels, picked) : 0},
        static_cast<std::uint64_t>(std::popcount(picked)));
  }

  /// Returns the number of rows.
  [[gnu::always_inline]] Index finish() {
    marks_[count_ / 64] = open_;
    std::fill_n(end(), Order::padding, 0);
    return static_cast<Index>(count_);
  }

 private:
  Row* rows_ = nullptr;
  Marks* marks_ = nullptr;
  std::uint64_t count_ = 0;
  Marks open_ = {};
  std::uint64_t pending_step_ = 0;
};

/// Copies the rows of `from` whose byte in `leaves` is 0 to `kept`, which may be `from` itself.
/// With `Both`, the rest go to `other`.
template <Task T, bool Both>
[[gnu::always_inline]] inline void divide_order(const Order from, const std::uint8_t* leaves,
                                                Order& kept, Order& other) {
  static_assert(std::endian::native == std::endian::little);
  constexpr Index run = 2048;
  const Compressor<Row> compress;
  OrderWriter stay(kept);
  OrderWriter go(other);
  for (Index first = 0; first < from.count; first += run) {
    const Index size = std::min(run, from.count - first);
    std::uint64_t leaving[run / 64];
    leaving[(size - 1) / 64] = 0;
    auto* byte = reinterpret_cast<std::uint8_t*>(leaving);
    Row* stay_at = stay.end();
    Row* go_at = go.end();
    for (const Row *rows = from.rows + first, *end = rows + size; rows < end; rows += 8) {
      std::uint64_t bits = 0;
      unrolled<4>([&](Index k) __attribute__((always_inline)) {
        std::uint64_t pair = 0;  // Loads are what limits this loop.
        std::memcpy(&pair, rows + 6 - 2 * k, sizeof(pair));
        bits = 4 * bits + (leaves[pair & 0xffff'ffff] + std::uint64_t{2} * leaves[pair >> 32]);
      });
      const Index count =
          Both ? compress.divide(rows, bits, stay_at, go_at) : compress.drop(rows, bits, stay_at);
      go_at += Both ? count : 0;
      stay_at += 8 - count;
      *byte++ = static_cast<std::uint8_t>(bits);
    }
    const auto pick = [&](OrderWriter& writer, std::uint64_t flip) __attribute__((always_inline)) {
      constexpr bool labels = std::same_as<T, Classification>;
      const Marks* marks = from.marks + first / 64;
      for (Index i = 0; 64 * i < size; ++i) {
        const std::uint64_t picked =
            (leaving[i] ^ flip) & low_bits(std::min<Index>(64, size - 64 * i));
        from.ties ? writer.pick<true, labels>(marks[i], picked, compress)
                  : writer.pick<false, labels>(marks[i], picked, compress);
      }
    };
    if constexpr (Both) pick(go, 0);
    pick(stay, ~std::uint64_t{0});
  }
  kept.count = stay.finish();
  if constexpr (Both) other.count = go.finish();
}

/// Copies each row of `from` to `to` as often as `copies` says.
void repeat_order(const Order from, const std::integral auto* copies, Order& to) {
  OrderWriter writer(to);
  std::uint64_t step = 0;
  for (Index i = 0; i < from.count; ++i) {
    const Marks& marks = from.marks[i / Marks::size];
    const std::uint64_t label = marks.labels >> i % Marks::size & 1;
    step |= marks.steps >> i % Marks::size & 1;
    // A pack at a time, so that the usual few copies cost no mispredicted branch.
    Index left = copies[from.rows[i]];
    do {
      const auto count = static_cast<std::uint64_t>(std::min(left, Order::padding));
      const std::uint64_t added = (std::uint64_t{1} << count) - 1;
      std::fill_n(writer.end(), Order::padding, Row{from.rows[i]});
      writer.append({step & added, label * added}, count);
      step &= ~added;
    } while ((left -= Order::padding) > 0);
  }
  to.count = writer.finish();
  to.ties = true;
}

}  // namespace foldwise::detail
