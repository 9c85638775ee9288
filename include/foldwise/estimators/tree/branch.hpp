#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>

#include "foldwise/estimators/tree/node_summary.hpp"

namespace foldwise::detail {

/// Puts first the items that fail goes_right(item), keeping the order of each side, and returns
/// their number.
Index partition(std::span<Row> items, Buffer<Row>& memory,
                const std::predicate<Row> auto& goes_right) {
  Row* const spare = memory.reserve(std::ssize(items));
  return vectorized([=]() __attribute__((always_inline)) {
    const Compressor<Row> compress;
    const auto bit = [goes_right](Row item)
                         __attribute__((always_inline)) { return std::uint64_t{goes_right(item)}; };
    const Row* from = items.data();
    const Row* const end = from + items.size();
    Row* left = items.data();
    Row* right = spare;
    for (; end - from >= 8; from += 8) {
      std::uint64_t bits = 0;
      unrolled<8>([&](int i)
                      __attribute__((always_inline)) { bits = 2 * bits + bit(from[7 - i]); });
      const Index moved = compress.divide(from, bits, left, right);
      right += moved;
      left += 8 - moved;
    }
    for (; from < end; ++from) {
      const std::uint64_t moved = bit(*left = *right = *from);
      right += moved;
      left += 1 - moved;
    }
    std::copy(spare, right, left);
    return left - items.data();
  });
}

/// A node that may still split: its rows, in order of each sorted column that varies among them,
/// and counted by each coded one. It owns its memory, so branches can grow on different threads.
template <Task T>
struct Branch {
  Index depth = 0;
  std::span<Row> rows = {};
  NodeSummary<T> summary = {};
  Orders<T> orders = {};
  ClassCounts<T> counts = {};

  Span<Row> members() const { return {rows.data(), std::ssize(rows)}; }

  /// Takes the root's orders and counts from those of all rows. `leaves` is all zero, and stays so.
  void start(const auto& growth, std::uint8_t* leaves) {
    const TreeTable<T>& table = *growth.table;
    const Index all = table.data.rows();
    const Index size = summary.rows;
    const bool copied = std::adjacent_find(rows.begin(), rows.end()) != rows.end();
    List<Row> copies(copied ? all : 0);
    Sample absent;
    if (copied) {
      for (const Row row : rows) ++copies[row];
    } else {
      absent.resize(all - size + 1);
      std::fill_n(leaves, all, 1);
      for (const Row row : rows) leaves[row] = 0;
      for (Row row = 0, *to = absent.data(); row < all; to += leaves[row++]) *to = row;
      absent.pop_back();
    }

    orders.clear();
    for (const SortedColumn<T>* column : growth.columns->sorted) {
      if (column == nullptr) continue;
      orders.push_back(column->order());
      orders.back().count = copied ? size : std::min(size, orders.back().count);
    }
    orders.allocate(growth.large);
    growth.for_parts(orders.size(), all, [&](Index first, Index count) {
      vectorized([&]() __attribute__((always_inline)) {
        for (Order& order : std::span(orders.data() + first, orders.data() + first + count)) {
          const Order& whole = growth.columns->sorted[order.column]->order();
          copied ? repeat_order(whole, copies.data(), order)
                 : divide_order<T, false>(whole, leaves, order, order);
        }
      });
    });
    for (const Row row : absent) leaves[row] = 0;

    if constexpr (std::same_as<T, Classification>) {
      counts.windows = table.counts.windows;
      if (copied || absent.size() > size) return recount(growth);
      const List<Index> classes = sequence(table.data.classes());
      if (!table.packs.empty()) counts.allocate(table.packs, classes.size());
      for_packs(growth, absent.size(), [&](const auto& pack, const auto& window) {
        counts.clear(pack, window, classes);
        counts.add(pack, window, classes, table.counts, 1);
        counts.add(pack, absent, table.class_of.data(), -1);
      });
    }
  }

  /// Turns a parent's orders and counts into those of one child, whose rows and summary this branch
  /// already has. The other child has the rows `gone`, and gets its part if it is given.
  void hand_down(const auto& growth, Span<Row> gone, Branch* other, std::uint8_t* leaves) {
    if (other != nullptr) other->orders.assign(orders.begin(), orders.end());
    if (!orders.empty())
      divide_orders(growth, gone, other != nullptr ? &other->orders : nullptr, leaves);
    if constexpr (std::same_as<T, Classification>) {
      if (other != nullptr) {
        other->counts.windows = counts.windows;
        other->recount(growth);
      }
      if (gone.size() > summary.rows) return recount(growth);
      for_packs(growth, gone.size(), [&](const auto& pack, const auto& window) {
        const Index levels = window.end - window.first;
        if (other != nullptr && other->summary.classes.size() * levels < 6 * gone.size()) {
          counts.add(pack, window, other->summary.classes, other->counts, -1);
        } else {
          counts.add(pack, gone, growth.table->class_of.data(), -1);
        }
      });
    }
  }

  void recount(const auto& growth) {
    const TreeTable<T>& table = *growth.table;
    if (table.packs.empty()) return;
    counts.allocate(table.packs, table.data.classes());
    for_packs(growth, summary.rows, [&](const auto& pack, const auto& window) {
      counts.clear(pack, window, summary.classes);
      counts.add(pack, members(), table.class_of.data(), 1);
    });
  }

 private:
  /// A large child lodges in the room that its sibling has given up.
  void divide_orders(const auto& growth, Span<Row> gone, Orders<T>* other, std::uint8_t* leaves) {
    bool lodges = false;
    if (other != nullptr) {
      for (Order& order : *other) order.count = std::min(order.count, gone.size());
      lodges = growth.all_at_once && other->all_rows() >= growth.large;
      lodges ? other->allocate_marks() : other->allocate(growth.large);
    }
    for (const Row row : gone) leaves[row] = 1;
    growth.for_parts(orders.size(), summary.rows + gone.size(), [&](Index first, Index count) {
      Buffer<Row> spare;
      if (lodges) spare.reserve(gone.size() + Order::padding);
      vectorized([&]() __attribute__((always_inline)) {
        for (Index i = first; i < first + count; ++i) {
          Order& kept = orders[i];
          if (other == nullptr) {
            divide_order<T, false>(kept, leaves, kept, kept);
            continue;
          }
          Order& moved = (*other)[i];
          if (lodges) moved.rows = spare.data();
          divide_order<T, true>(kept, leaves, kept, moved);
          if (!lodges) continue;
          moved.rows = kept.rows + kept.count + Order::padding;
          std::copy_n(spare.data(), moved.count + Order::padding, moved.rows);
        }
      });
    });
    for (const Row row : gone) leaves[row] = 0;
  }

  /// Calls body(pack, window) for each pack that still has a cut. Each visits `size` rows.
  void for_packs(const auto& growth, Index size, const auto& body) {
    const auto& packs = growth.table->packs;
    growth.for_parts(packs.size(), size * ClassCounts<T>::lanes, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        if (counts.windows[i].end > 0) body(packs[i], counts.windows[i]);
      }
    });
  }
};

}  // namespace foldwise::detail
