#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/function_ref.hpp"
#include "foldwise/estimators/knn/cells.hpp"
#include "foldwise/estimators/knn/zeroed.hpp"

namespace foldwise::detail::knn {

/// Lists the nearest rows of every row, where no box would rule any out. Each leaf meets each other
/// once, and a key serves both of its rows, which halves the products.
template <Index Lanes>
class AllPairs {
 public:
  AllPairs(const Lattice<>& lattice, const Cells<Lanes>& cells, Index length,
           const Executor& executor)
      : lattice_(&lattice),
        cells_(&cells),
        executor_(executor),
        length_(length),
        room_(round_up(length * 7 / 4 + 1, 16)),
        limits_(cells.leaves() * Lanes, no_limit),
        sizes_(limits_.size()),
        keys_(limits_.size() * room_, executor),
        rows_(limits_.size() * room_, executor) {
    for (Index cell = 0; cell < cells.size(); ++cell) {
      if (cells[cell].left == 0) leaves_.push_back(cell);
    }
  }

  /// Calls write(row, its list) for each row, perhaps at once. `advanced` hears of each share of
  /// the work.
  void list(FunctionRef<void(double)> advanced,
            FunctionRef<void(Row, const Shortlist<float>&)> write) {
    // In each round a block of leaves meets the one that makes up the round's number, so no two
    // threads have the same row, and each row sees the others in a fixed order.
    const Index per_block = std::clamp<Index>(1024 / lattice_->pairs(), 1, 1 + leaves_.size() / 32);
    const Index blocks = divide_up(leaves_.size(), per_block);
    const auto end = [&](Index block) { return std::min(leaves_.size(), (block + 1) * per_block); };
    for (Index round = 0; round < blocks; ++round) {
      executor_.for_each(blocks, [&](Index block) {
        const Index other = (round + blocks - block) % blocks;
        for (Index a = block * per_block; a < end(block); ++a) {
          for (Index b = std::max(a, other * per_block); b < end(other); ++b) meet(a, b);
        }
      });
      advanced(1 / real(blocks));
    }
    executor_.for_each(leaves_.size(), [&](Index leaf) {
      const auto& own = cells_->leaf(leaves_[leaf]);
      List<Nearby<float>> sorted;
      for (Index i = 0; i < (*cells_)[leaves_[leaf]].count; ++i) {
        const Index seat = leaf * Lanes + i;
        if (sizes_[seat] > length_ + length_ / 4) tighten(seat);
        Shortlist<float> found = sorted_list({&keys_[seat * room_], sizes_[seat]},
                                             &rows_[seat * room_], limits_[seat], sorted);
        found.two_sided = lattice_->surrounds(own.squared_lengths[i], found.rows);
        write(own.rows[i], found);
      }
    });
  }

 private:
  static constexpr Index slab = 48;  // Pairs of columns: two leaves' worth fit in the first cache.
  static constexpr int tile = 3;     // Rows of one leaf, by packs of the other.
  static_assert(Lanes % (tile * Ints::size) == 0);

  struct alignas(64) Products {
    Key of[Lanes][Lanes] = {};
  };

  void multiply(Index cell_a, Index cell_b, Products& products) const {
    with_pair_products([&](auto add_products) __attribute__((always_inline)) {
      const auto* const a = cells_->columns(cell_a);
      const auto* const b = cells_->columns(cell_b);
      const Index count = (*cells_)[cell_a].count;
      for (Index first = 0; first < lattice_->pairs(); first += slab) {
        const Index last = std::min(first + slab, lattice_->pairs());
        for (Index i = 0; i < count; i += tile) {
          for (Index lane = 0; lane < Lanes; lane += tile * Ints::size) {
            Ints sums[tile * tile];
            const auto place = [&](Index s) {
              return products.of[i + s % tile] + lane + s / tile * 8;
            };
            unrolled<tile * tile>([&](Index s) { sums[s] = Ints::load(place(s)); });
            for (Index j = first; j < last; ++j) {
              Shorts pairs[tile];
              unrolled<tile>([&](Index r) { pairs[r] = repeat_pair(a[j].codes + 2 * (i + r)); });
              unrolled<tile>([&](Index v) __attribute__((always_inline)) {
                const Shorts codes = load_once(b[j].codes + 2 * lane + 16 * v);
                unrolled<tile>([&](Index r) __attribute__((always_inline)) {
                  add_products(sums[v * tile + r], pairs[r], codes);
                });
              });
            }
            unrolled<tile * tile>([&](Index s) { sums[s].store(place(s)); });
          }
        }
      }
    });
  }

  void meet(Index a, Index b) {
    Products products;
    multiply(leaves_[a], leaves_[b], products);
    const auto& own = cells_->leaf(leaves_[a]);
    const auto& other = cells_->leaf(leaves_[b]);
    const Index count = (*cells_)[leaves_[a]].count;
    std::uint64_t near[Lanes];
    vectorized([&]() __attribute__((always_inline)) {
      for (Index i = 0; i < count; ++i) {
        const Ints length = repeat(own.squared_lengths[i]);
        const Ints limit = repeat(limits_[a * Lanes + i]);
        std::uint64_t lanes = 0;
        unrolled<Lanes / Ints::size>([&](Index v) __attribute__((always_inline)) {
          const Ints product = Ints::load(products.of[i] + 8 * v);
          const Ints keys = length + Ints::load(other.squared_lengths + 8 * v) - product - product;
          keys.store(products.of[i] + 8 * v);
          const Ints either = max(limit, Ints::load(&limits_[b * Lanes + 8 * v]));
          lanes |= std::uint64_t{lane_bits(keys < either)} << 8 * v;
        });
        near[i] = lanes;
      }
    });
    for (Index i = 0; i < count; ++i) {
      for (std::uint64_t lanes = near[i]; lanes != 0; lanes &= lanes - 1) {
        const Index lane = std::countr_zero(lanes);
        offer(a * Lanes + i, products.of[i][lane], other.rows[lane]);
        if (a != b) offer(b * Lanes + lane, products.of[i][lane], own.rows[i]);
      }
    }
  }

  [[gnu::always_inline]] void offer(Index seat, Key key, Row row) {
    const Index place = seat * room_ + sizes_[seat];
    keys_[place] = key;
    rows_[place] = row;
    sizes_[seat] += key < limits_[seat] ? 1 : 0;
    if (sizes_[seat] == room_) tighten(seat);
  }

  void tighten(Index seat) {
    Key* const keys = &keys_[seat * room_];
    const auto lower_to = [&](Key limit) {
      limits_[seat] = limit;
      sizes_[seat] = static_cast<Row>(keep_below(limit, keys, &rows_[seat * room_], sizes_[seat]));
    };
    lower_to(limit_for({keys, sizes_[seat]}, length_, length_ / 8, limits_[seat]));
    // A crowd tied for the last place stays off the list, whose horizon then says so.
    if (sizes_[seat] > length_ + length_ / 4) lower_to(limits_[seat] - 1);
  }

  const Lattice<>* lattice_ = nullptr;
  const Cells<Lanes>* cells_ = nullptr;
  Executor executor_;
  Index length_ = 0;
  Index room_ = 0;  // In keys_ and rows_, for each seat: a lane of a leaf.
  List<Index> leaves_;
  List<Key> limits_;  // A seat has every row with a key below its limit.
  List<Row> sizes_;
  Zeroed<Key> keys_;
  Zeroed<Row> rows_;
};

}  // namespace foldwise::detail::knn
