#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "foldwise/estimators/knn/partition.hpp"
#include "foldwise/estimators/knn/training.hpp"
#include "foldwise/estimators/knn/zeroed.hpp"

namespace foldwise::detail::knn {

/// A Partition laid out for searching: each cell has a bounding box, and a leaf's rows are stored
/// by pairs of columns, so that a query meets them all at once.
template <Index Lanes>
class Cells {
 public:
  struct alignas(64) Leaf {
    Key squared_lengths[Lanes] = {};  ///< Padding is beyond any limit.
    Row rows[Lanes] = {};
  };

  struct alignas(64) ColumnPair {
    Code codes[2 * Lanes] = {};
  };

  /// `rows` is the number in the dataset.
  Cells(const Lattice<>& lattice, const Partition<Lanes>& partition, Index rows,
        const Executor& executor)
      : pairs_(lattice.pairs()),
        width_(lattice.width()),
        leaves_(partition.leaves(), executor),
        columns_(partition.leaves() * pairs_, executor),
        cells_(partition.cells()),
        boxes_(2 * width_ * cells_.size()),
        homes_(rows, -1) {
    const Index grain = 1 + 2 * rows_per_task(width_) / Lanes;  // Half of the cells are leaves.
    executor.for_ranges(size(), grain, [&](Index first, Index count) {
      for (Index cell = first; cell < first + count; ++cell) {
        std::fill_n(box(cell), width_, INT16_MAX);
        std::fill_n(box(cell) + width_, width_, INT16_MIN);
        if (cells_[cell].left == 0) pack(cell, partition);
      }
    });
    for (Index cell = size() - 1; cell >= 0; --cell) {
      if (const Index left = cells_[cell].left; left > 0) {
        cover(box(cell), lower(left), upper(left));
        cover(box(cell), lower(left + 1), upper(left + 1));
      }
    }
  }

  Index size() const { return cells_.size(); }
  Index leaves() const { return (size() + 1) / 2; }
  const Cell& operator[](Index cell) const { return cells_[cell]; }
  const Leaf& leaf(Index cell) const { return leaves_[cells_[cell].leaf]; }
  const ColumnPair* columns(Index cell) const { return &columns_[cells_[cell].leaf * pairs_]; }
  const Code* lower(Index cell) const { return &boxes_[2 * cell * width_]; }
  const Code* upper(Index cell) const { return lower(cell) + width_; }

  /// Those of a leaf's lanes whose row is a member.
  std::uint64_t members_among(Index cell, std::uint64_t lanes, const Membership<>& members) const {
    const Row* const rows = leaf(cell).rows;
    std::uint64_t kept = 0;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      kept |= std::uint64_t{members.has(rows[lane])} << lane;
    }
    return kept;
  }

  /// The leaf that holds a row, or -1.
  Row home(Row row) const { return row < 0 ? -1 : homes_[row]; }
  /// The leaf in which a code falls.
  Row home(const Code* code) const {
    Index cell = 0;
    while (cells_[cell].left > 0) {
      const Cell& at = cells_[cell];
      cell = at.left + (code[at.column] > at.threshold ? 1 : 0);
    }
    return static_cast<Row>(cell);
  }

 private:
  Code* box(Index cell) { return &boxes_[2 * cell * width_]; }

  void cover(Code* box, const Code* low, const Code* high) const {
    for (Index j = 0, width = width_; j < width; j += 8) {
      const auto least = load_eight(box + j), most = load_eight(box + width + j);
      const auto from = load_eight(low + j), to = load_eight(high + j);
      store_eight(from < least ? from : least, box + j);
      store_eight(to > most ? to : most, box + width + j);
    }
  }

  void pack(Index cell, const Partition<Lanes>& partition) {
    const Cell& at = cells_[cell];
    Leaf& leaf = leaves_[at.leaf];
    ColumnPair* const columns = &columns_[at.leaf * pairs_];
    std::fill_n(leaf.squared_lengths, Lanes, no_limit);
    // In a loop of their own, the misses of the cache overlap.
    for (Index i = 0; i < at.count; ++i) {
      __builtin_prefetch(partition.code(at.first + i));
      leaf.rows[i] = partition.row(at.first + i);
      homes_[leaf.rows[i]] = static_cast<Row>(cell);
    }
    for (Index i = 0; i < at.count; ++i) {
      const Code* code = partition.code(at.first + i);
      cover(box(cell), code, code);
      leaf.squared_lengths[i] = squared_length(code, width_);
      for (Index j = 0, pairs = pairs_; j < pairs; ++j) {
        std::memcpy(columns[j].codes + 2 * i, code + 2 * j, 2 * sizeof(Code));
      }
    }
  }

  Index pairs_ = 0;
  Index width_ = 0;
  Zeroed<Leaf> leaves_;
  Zeroed<ColumnPair> columns_;
  List<Cell> cells_;
  List<Code> boxes_;
  List<Row> homes_;
};

}  // namespace foldwise::detail::knn
