#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/linear/linear_fit.hpp"

namespace foldwise::detail {

/// Columns for a design of this width: a whole number of packs, so that it can be transposed.
template <std::floating_point Scalar>
PanelOf<Scalar> design_panel(Index rows, Index width) {
  PanelOf<Scalar> panel(rows, round_up(width, Pack<Scalar>::size));
  for (Index j = width; j < panel.columns(); ++j) panel.fill(j, 0);
  return panel;
}

/// Some rows Z of the design, and the products that a linear model needs of them.
template <std::floating_point Scalar>
class DesignBlock {
 public:
  static constexpr Index most_rows = 128;

  /// For up to `rows` rows, and products with `margins` columns.
  DesignBlock(Index rows, Index width, Index margins)
      : width_(width),
        tiles_(outer_tiles<Scalar>(most_rows + width, margins)),
        loaded_(design_panel<Scalar>(std::min(rows, most_rows), width)),
        by_row_(width, loaded_.height()),
        scratch_(width, loaded_.height()) {}

  Index rows() const { return rows_; }
  Index height() const { return by_column_.height; }

  /// The rows `next` are fetched from memory during the products.
  void load(const Matrix& x, const Scaling& basis, Span<Row> rows, Span<Row> next) {
    load_design(x, rows, basis, loaded_);
    take(loaded_.all(), rows.size(), {});
    if (next.empty() || next.back() - next[0] >= 2 * most_rows) return;
    ahead_ =
        Prefetch::of(x.data() + next[0], next.back() - next[0] + 1, x.rows(), x.cols(), tiles_);
  }

  /// As `load`, for rows that already stand in a design_panel.
  void take(ColumnsOf<Scalar> columns, Index rows, ColumnsOf<Scalar> next) {
    by_column_ = columns;
    rows_ = rows;
    transposed_ = false;
    ahead_ = Prefetch::of(next.data, next.height, next.stride, next.count, tiles_);
  }

  /// margins = Z θ.
  void multiply(const Scalar* thetas, ColumnsOf<Scalar> margins) {
    outer_products(by_column_.slice(0, width_), {thetas, 1, width_}, margins, Into::replace,
                   ahead_);
  }

  /// gradients += Zᵀ slopes.
  void add_gradients(ColumnsOf<Scalar> slopes, Columns gradients) {
    vectorized([=, this, z = by_column_]() __attribute__((always_inline)) {
      for (Index j = 0; j < width_; j += 4) {
        for (Index k = 0; j % 16 == 0 && k < slopes.count; k += 6) ahead_.some();
        const Scalar* const four[] = {z[j], z[j + 1], z[j + 2], z[j + 3]};
        cross_strip(four, 4, {slopes.data, z.height, slopes.stride, slopes.count},
                    gradients.data + j, gradients.stride);
      }
    });
  }

  /// Writes each row's mean square, or 1 if that is more.
  void measure_rows(Scalar* sizes) const {
    vectorized([z = by_column_.slice(0, width_), sizes]() __attribute__((always_inline)) {
      for (Index i = 0; i < z.height; i += 2 * P::size) {
        P sums[2] = {};
        for (Index j = 0; j < z.count; ++j) {
          unrolled<2>([&](Index v) {
            const P values = P::load(z[j] + i + v * P::size);
            sums[v] = mul_add(values, values, sums[v]);
          });
        }
        unrolled<2>([&](Index v) {
          max(sums[v] / P::all(static_cast<Scalar>(z.count)), P::all(1))
              .store(sizes + i + v * P::size);
        });
      }
    });
  }

  /// Adds Σ wᵢ zᵢ zᵢᵀ over the rows `kept` to the lower triangle of `gram`.
  void add_gram(Span<Row> kept, const Scalar* weights, ColumnsOf<Scalar> gram) {
    transpose();
    const ColumnsOf<Scalar> scaled = scratch_.slice(0, kept.size()).rows(0, by_column_.count);
    vectorized([=, from = by_row_.all()]() __attribute__((always_inline)) {
      for (Index i = 0; i < kept.size(); ++i) {
        const P root = P::all(std::sqrt(weights[kept[i]]));
        const Scalar* row = from[kept[i]];
        for (Index j = 0; j < scaled.height; j += P::size)
          (root * P::load(row + j)).store(scaled[i] + j);
      }
    });
    outer_products(scaled, {scaled.data, scaled.stride, 1}, gram, Into::add_lower, ahead_);
  }

 private:
  using P = Pack<Scalar>;

  void transpose() {
    if (std::exchange(transposed_, true)) return;
    vectorized([from = by_column_, to = by_row_.all()]() __attribute__((always_inline)) {
      for (Index j = 0; j < from.count; j += P::size) {
        for (Index i = 0; i < from.height; i += P::size)
          transpose_square(from[j] + i, from.stride, to[i] + j, to.stride);
      }
    });
  }

  Index width_;
  Index tiles_;  ///< In the two products of a block.
  PanelOf<Scalar> loaded_, by_row_, scratch_;
  ColumnsOf<Scalar> by_column_ = {};
  Index rows_ = 0;
  bool transposed_ = false;
  Prefetch ahead_ = {};
};

}  // namespace foldwise::detail
