#pragma once

#include <algorithm>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/knn/lattice.hpp"
#include "foldwise/estimators/knn/selection.hpp"
#include "foldwise/estimators/knn/zeroed.hpp"

namespace foldwise::detail::knn {

struct Cell {
  Index first = 0;  ///< Its rows in the partition.
  Index count = 0;
  Index left = 0;  ///< 0 at a leaf. The right child follows the left.
  Index leaf = 0;  ///< Its number among the leaves.
  Index column = 0;
  Code threshold = 0;  ///< Greater codes belong on the right.
};

/// The codes of some rows, cut into a k-d tree whose leaves have at most, and mostly exactly,
/// `Lanes` rows.
template <Index Lanes>
class Partition {
 public:
  Partition(const Lattice<>& lattice, const Points<>& points, Span<Row> rows,
            const Executor& executor)
      : rows_(rows),
        width_(lattice.width()),
        codes_(rows.size() * width_, executor),
        order_(sequence<Row>(rows.size())),
        spare_(rows.size()),
        keys_(rows.size()),
        cells_(1, {0, rows.size()}) {
    executor.for_ranges(rows.size(), rows_per_task(width_), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i)
        lattice.encode(points[rows[i]], &codes_[i * width_]);
    });
    // A branch is finished while its rows are in cache.
    const List<Index> tips = grow(cells_, 2048, executor);
    List<List<Cell>> branches(tips.size());
    executor.for_each(tips.size(), [&](Index i) {
      branches[i] = {cells_[tips[i]]};
      grow(branches[i], Lanes, Executor());
    });
    for (Index i = 0; i < tips.size(); ++i) {
      for (Cell& cell : branches[i]) {
        if (cell.left > 0) cell.left += cells_.size() - 1;
        if (cell.left == 0) cell.leaf = leaves_++;
      }
      cells_[tips[i]] = branches[i][0];
      cells_.insert(cells_.end(), branches[i].begin() + 1, branches[i].end());
    }
  }

  /// Parents come before their children.
  const List<Cell>& cells() const { return cells_; }
  Index leaves() const { return leaves_; }
  Row row(Index i) const { return rows_[order_[i]]; }
  const Code* code(Index i) const { return &codes_[order_[i] * width_]; }

 private:
  /// Divides a lone cell until no part has more than `most` rows, and returns those parts' places.
  List<Index> grow(List<Cell>& cells, Index most, const Executor& executor) {
    List<Index> tips;
    for (Index first = 0, last = 1; first < last; first = last, last = cells.size()) {
      List<Index> lefts(last - first, 0);
      executor.for_each(lefts.size(), [&](Index i) {
        if (cells[first + i].count > most) lefts[i] = divide(cells[first + i]);
      });
      for (Index i = 0; i < lefts.size(); ++i) {
        const Cell whole = cells[first + i];
        if (lefts[i] == 0) {
          tips.push_back(first + i);
          continue;
        }
        cells[first + i].left = cells.size();
        cells.push_back({whole.first, lefts[i]});
        cells.push_back({whole.first + lefts[i], whole.count - lefts[i]});
      }
    }
    return tips;
  }

  /// Sets the column whose two sides of its mean lie furthest apart, by the variance between them,
  /// and returns that mean. It falls between the clumps of skewed data.
  float choose_column(Cell& cell) const {
    const Index stride = 1 + cell.count / 96;
    const Floats seen = Floats::all(static_cast<float>(divide_up(cell.count, stride)));
    float most = -1;
    float chosen = 0;
    vectorized([&]() __attribute__((always_inline)) {
      const Index last = cell.first + cell.count;
      for (Index j = 0; j < width_; j += Floats::size) {
        Floats sums{};
        for (Index i = cell.first; i < last; i += stride) sums += load_as_floats(code(i) + j);
        const Floats mean = sums / seen;
        Floats excess{};
        Floats above{};
        for (Index i = cell.first; i < last; i += stride) {
          const Floats over = max(load_as_floats(code(i) + j) - mean, Floats{});
          excess += over;
          above += select(Floats{} < over, Floats::all(1), Floats{});
        }
        const Floats between = excess * excess / (above * (seen - above) + Floats::all(1));
        for (Index lane = 0; lane < Floats::size; ++lane) {
          if (between[lane] <= most) continue;
          most = between[lane];
          chosen = mean[lane];
          cell.column = j + lane;
        }
      }
    });
    return chosen;
  }

  /// Returns how many rows go left.
  Index divide(Cell& cell) {
    constexpr Key bias = 1 << 14;  // Keys are not negative.
    const Key mean = static_cast<Key>(choose_column(cell) + bias);
    const Index count = cell.count;
    Key* const keys = &keys_[cell.first];
    const Code* const column = &codes_[cell.column];
    const Row* const from = &order_[cell.first];
    for (Index i = 0; i < count; ++i) {
      __builtin_prefetch(column + from[std::min(i + 48, count - 1)] * width_);
      keys[i] = column[from[i] * width_] + bias;
    }
    const auto below = [&](Key limit) {
      Index found = 0;
      for (Index i = 0; i < count; ++i) found += keys[i] < limit ? 1 : 0;
      return found;
    };
    const Index leaves = divide_up(count, Lanes);
    const Index least = divide_up(leaves, 16);
    const Index at_mean = below(mean + 1);
    Index left = Lanes * std::clamp((at_mean + Lanes / 2) / Lanes, least, leaves - least);
    Key last = limit_for({keys, count}, left, 0, 2 * bias) - 1;
    Index places = left - below(last);  // For the rows at the threshold.
    // Where a column has few values, a gap between the boxes is worth more than full leaves.
    const bool balanced = 2 * std::min(at_mean, count - at_mean) >= least * Lanes;
    if (leaves > 4 && balanced && 12 * (below(last + 1) - left + places) > count) {
      left = at_mean;
      last = mean;
      places = count;
    }
    cell.threshold = static_cast<Code>(last - bias);

    Row* const to = &spare_[cell.first];
    for (Index i = 0, low = 0; i < count; ++i) {
      const Index goes_left = keys[i] < last + (places > 0 ? 1 : 0) ? 1 : 0;
      places -= keys[i] == last ? 1 : 0;
      const Index high = left + i - low;
      to[high + goes_left * (low - high)] = from[i];
      low += goes_left;
    }
    std::copy_n(to, count, &order_[cell.first]);
    return left;
  }

  Span<Row> rows_;
  Index width_ = 0;
  Zeroed<Code> codes_;
  List<Row> order_;  // Places in `rows_`. Each cell has a range of this and of the next two.
  List<Row> spare_;
  List<Key> keys_;
  List<Cell> cells_;
  Index leaves_ = 0;
};

}  // namespace foldwise::detail::knn
