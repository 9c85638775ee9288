#pragma once

#include <algorithm>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// A few columns of a panel, laid out by rows, so that a sum over any of the rows needs no
/// gathering.
class RowChunk {
 public:
  /// So many columns fit in L1 cache.
  static constexpr Index width = 12;

  /// Without weights, the panel's first column is all ones.
  explicit RowChunk(bool weighted) : weighted_(weighted) {}

  /// Takes the columns from `first` on. Sums for columns past the panel's last mean nothing.
  [[gnu::always_inline]] void load(Columns panel, Index first) {
    for (Index k = 0; k < width; k += Doubles::size) {
      const Index left = panel.count - first - k;
      for (Index i = 0; i < panel.height; i += Doubles::size) {
        if (left >= Doubles::size) {
          transpose_square(panel[first + k] + i, panel.stride, &by_row_[i][k], width);
          continue;
        }
        unrolled<4>([&](Index v) { Doubles{}.store(&by_row_[i + v][k]); });
        for (Index j = 0; j < left; ++j) {
          unrolled<4>([&](Index v) { by_row_[i + v][k + j] = panel[first + k + j][i + v]; });
        }
      }
    }
  }

  /// Adds `width` sums to `out` for each of the panel's columns `factors`: its products with the
  /// chunk's columns, over `rows`.
  [[gnu::always_inline]] void add_products(Columns panel, Span<Index> factors, Span<Row> rows,
                                           double* out) const {
    Index next = 0;
    for (; next + 4 <= factors.size(); next += 4) {
      add_tile<4>(panel, &factors[next], rows, out + next * width);
    }
    if (next + 2 <= factors.size()) {
      add_tile<2>(panel, &factors[next], rows, out + next * width);
      next += 2;
    }
    if (next == factors.size()) return;
    if (factors[next] == 0 && !weighted_)
      return add_tile<1, true>(panel, &factors[next], rows, out + next * width);
    add_tile<1>(panel, &factors[next], rows, out + next * width);
  }

 private:
  template <int Count, bool Ones = false>
  [[gnu::always_inline]] void add_tile(Columns panel, const Index* factors, Span<Row> rows,
                                       double* out) const {
    // A lone factor takes two rows at a time, to have enough sums in flight.
    constexpr int ways = Count == 1 ? 2 : 1;
    Doubles sums[std::size_t{Count} * ways][3] = {};
    const double* columns[std::size_t{Count}];
    unrolled<Count>([&](Index f) { columns[f] = panel[factors[f]]; });
    const auto add = [&](Index row, Index way) __attribute__((always_inline)) {
      Doubles values[3];
      unrolled<3>([&](Index v) {
        values[v] = Ones ? Doubles::load(by_row_[row] + 4 * v) : load_once(by_row_[row] + 4 * v);
      });
      unrolled<Count>([&](Index f) {
        const Doubles factor = Doubles::all(Ones ? 1 : columns[f][row]);
        unrolled<3>(
            [&](Index v) { sums[f + way][v] = mul_add(factor, values[v], sums[f + way][v]); });
      });
    };
    Index i = 0;
    for (; i + ways <= rows.size(); i += ways) {
      unrolled<ways>([&](Index way) { add(rows[i + way], way); });
    }
    if constexpr (ways == 2) {
      if (i < rows.size()) add(rows[i], 0);
      unrolled<3>([&](Index v) { sums[0][v] += sums[1][v]; });
    }
    unrolled<3 * Count>(
        [&](Index k) { (Doubles::load(out + 4 * k) + sums[k / 3][k % 3]).store(out + 4 * k); });
  }

  alignas(64) double by_row_[panel_rows][width];
  bool weighted_;
};

}  // namespace foldwise::detail
