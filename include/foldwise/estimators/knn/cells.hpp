#pragma once

#include <algorithm>
#include <cstring>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/knn/lattice.hpp"
#include "foldwise/estimators/knn/selection.hpp"

namespace foldwise::detail::knn {

/// A k-d tree of codes with a bounding box per cell. Every leaf but the last has exactly `Lanes`
/// rows, stored by pairs of columns, so that a query meets them all at once.
template <Index Lanes>
class Cells {
 public:
  struct Cell {
    Index first = 0;  ///< Its first leaf.
    Index right = 0;  ///< 0 at a leaf. The left child follows its parent.
    Index column = 0;
    Code threshold = 0;  ///< Greater codes belong on the right.
  };

  struct alignas(64) Leaf {
    Key squared_lengths[Lanes] = {};  ///< Padding is beyond any limit.
    Row rows[Lanes] = {};
  };

  struct alignas(64) ColumnPair {
    Code codes[2 * Lanes] = {};
  };

  Cells(const Lattice<>& lattice, const Points<>& points, Span<Row> rows, const Executor& executor)
      : pairs_(lattice.pairs()),
        width_(lattice.width()),
        leaves_(divide_up(rows.size(), Lanes)),
        columns_(leaves_.size() * pairs_),
        cells_(2 * leaves_.size() - 1),
        boxes_(2 * width_ * cells_.size()),
        homes_(points.rows(), -1) {
    Draft draft{rows, List<Code>(rows.size() * width_), sequence<Row>(rows.size()),
                List<Row>(rows.size()), List<Key>(rows.size())};
    for (Index i = 0; i < rows.size(); ++i) {
      lattice.encode(points[rows[i]], &draft.codes[i * width_]);
    }
    build(0, 0, rows.size(), draft, executor);
  }

  const Cell& operator[](Index cell) const { return cells_[cell]; }
  const Leaf& leaf(Index cell) const { return leaves_[cells_[cell].first]; }
  const ColumnPair* columns(Index cell) const { return &columns_[cells_[cell].first * pairs_]; }
  const Code* lower(Index cell) const { return &boxes_[2 * cell * width_]; }
  const Code* upper(Index cell) const { return lower(cell) + width_; }

  Index size() const { return cells_.size(); }
  /// The leaf that holds a row, or -1.
  Row home(Row row) const { return row < 0 ? -1 : homes_[row]; }
  /// The leaf in which a code falls.
  Row home(const Code* code) const {
    Index cell = 0;
    while (cells_[cell].right > 0) {
      const Cell& at = cells_[cell];
      cell += 1 + (code[at.column] > at.threshold ? 1 : 0) * (at.right - cell - 1);
    }
    return static_cast<Row>(cell);
  }

 private:
  struct Draft {
    Span<Row> rows;
    List<Code> codes;
    List<Row> order;  ///< Places in `rows`. Each cell has a range of this and of the next two.
    List<Row> spare;
    List<Key> keys;
  };

  const Code* code(const Draft& draft, Index i) const {
    return &draft.codes[draft.order[i] * width_];
  }

  void build(Index cell, Index first, Index count, Draft& draft, const Executor& executor) {
    cells_[cell].first = first / Lanes;
    Code* const box = &boxes_[2 * cell * width_];
    std::fill_n(box, width_, INT16_MAX);
    std::fill_n(box + width_, width_, INT16_MIN);
    if (count <= Lanes) {
      for (Index i = first; i < first + count; ++i) cover(box, code(draft, i), code(draft, i));
      return pack(cell, first, count, draft);
    }
    const Index left = divide(cells_[cell], first, count, draft);
    const Index right = cells_[cell].right = cell + 2 * left / Lanes;
    executor.parallel_if(count > 4096).for_each(2, [&](Index side) {
      if (side == 0) return build(cell + 1, first, left, draft, executor);
      build(right, first + left, count - left, draft, executor);
    });
    cover(box, lower(cell + 1), upper(cell + 1));
    cover(box, lower(right), upper(right));
  }

  void cover(Code* box, const Code* low, const Code* high) const {
    for (Index j = 0, width = width_; j < width; j += 8) {
      const auto least = load_eight(box + j), most = load_eight(box + width + j);
      const auto from = load_eight(low + j), to = load_eight(high + j);
      store_eight(from < least ? from : least, box + j);
      store_eight(to > most ? to : most, box + width + j);
    }
  }

  void pack(Index cell, Index first, Index count, const Draft& draft) {
    Leaf& leaf = leaves_[first / Lanes];
    ColumnPair* const columns = &columns_[first / Lanes * pairs_];
    std::ranges::fill(leaf.squared_lengths, no_limit);
    for (Index i = 0; i < count; ++i) {
      const Code* from = code(draft, first + i);
      leaf.rows[i] = draft.rows[draft.order[first + i]];
      homes_[leaf.rows[i]] = static_cast<Row>(cell);
      leaf.squared_lengths[i] = squared_length(from, width_);
      for (Index j = 0, pairs = pairs_; j < pairs; ++j) {
        std::memcpy(columns[j].codes + 2 * i, from + 2 * j, 2 * sizeof(Code));
      }
    }
  }

  /// Cuts the column of most variance near its mean, which falls between the clumps of skewed data.
  /// Returns how many rows go left.
  Index divide(Cell& cell, Index first, Index count, Draft& draft) const {
    const Index stride = 1 + count / 96;
    const auto seen = static_cast<float>(divide_up(count, stride));
    float most = -1;
    float mean = 0;
    vectorized([&]() __attribute__((always_inline)) {
      for (Index j = 0; j < width_; j += 8) {
        const Floats pivot = load_as_floats(code(draft, first) + j);
        Floats sums{};
        Floats squares{};
        for (Index i = first; i < first + count; i += stride) {
          const Floats away = load_as_floats(code(draft, i) + j) - pivot;
          sums += away;
          squares = mul_add(away, away, squares);
        }
        const Floats shift = sums / Floats::all(seen);
        const Floats spread = squares - sums * shift;
        for (Index lane = 0; lane < 8; ++lane) {
          if (spread[lane] <= most) continue;
          most = spread[lane];
          mean = pivot[lane] + shift[lane];
          cell.column = j + lane;
        }
      }
    });
    constexpr Key bias = 1 << 14;  // Keys are not negative.
    const Key middle = static_cast<Key>(mean + bias);
    Key* const keys = &draft.keys[first];
    Index below = 0;
    for (Index i = 0; i < count; ++i) {
      keys[i] = code(draft, first + i)[cell.column] + bias;
      below += keys[i] <= middle ? 1 : 0;
    }
    const Index leaves = divide_up(count, Lanes);
    const Index least = divide_up(leaves, 16);
    const Index left = Lanes * std::clamp((below + Lanes / 2) / Lanes, least, leaves - least);
    const Key last = limit_for({keys, count}, left, 0, 2 * bias) - 1;
    cell.threshold = static_cast<Code>(last - bias);

    // Rows at the threshold fill the places that the lesser ones leave.
    Index places = left;
    for (Index i = 0; i < count; ++i) places -= keys[i] < last ? 1 : 0;
    for (Index i = 0, low = 0; i < count; ++i) {
      const Index goes_left = keys[i] < last + (places > 0 ? 1 : 0) ? 1 : 0;
      places -= keys[i] == last ? 1 : 0;
      const Index high = left + i - low;
      draft.spare[first + high + goes_left * (low - high)] = draft.order[first + i];
      low += goes_left;
    }
    std::copy_n(&draft.spare[first], count, &draft.order[first]);
    return left;
  }

  Index pairs_ = 0;
  Index width_ = 0;
  List<Leaf> leaves_;
  List<ColumnPair> columns_;
  List<Cell> cells_;
  List<Code> boxes_;
  List<Row> homes_;
};

}  // namespace foldwise::detail::knn
