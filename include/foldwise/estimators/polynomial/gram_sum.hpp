#pragma once

#include <algorithm>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/polynomial/expansion.hpp"
#include "foldwise/estimators/polynomial/row_chunk.hpp"
#include "foldwise/estimators/polynomial/row_set.hpp"

namespace foldwise::detail {

/// AᵀA for one training set, where A holds the terms and the target, with that set's fills.
struct Gram {
  Matrix lower;
  Fills fills = {};
};

/// Sums the products of every two columns of an Expansion.
template <class Dense = Matrix>
class GramSum {
 public:
  GramSum(const Data& data, const Expansion& expansion)
      : data_(&data),
        expansion_(&expansion),
        size_(expansion.terms + 1),
        strips_(Dense::Zero(strip_start(round_up(size_, 4)), 1)),
        by_gap_(Dense::Zero(round_up(expansion.width(), RowChunk::width),
                            expansion.width() - expansion.indicator(0))) {}

  const Matrix& x() const { return data_->x(); }
  Index doubles() const { return strips_.size() + by_gap_.size(); }

  void add(Span<Row> rows) { add({rows, x(), rows}); }
  void add(const PlacedRows& rows) {
    const Panel panel = expansion_->weighted(*data_, rows);
    vectorized([&]() __attribute__((always_inline)) {
      for (Index i = 0; i < size_; i += 4) {
        const double* left[4];
        unrolled<4>([&](Index v) { left[v] = panel[std::min(i + v, size_ - 1)]; });
        cross_strip(left, 4, panel.slice(0, std::min(i + 4, size_)), &strips_(strip_start(i)), 4);
      }
    });
    if (by_gap_.size() > 0) add_by_gap(panel);
  }

  void merge(const GramSum& other) {
    strips_ += other.strips_;
    by_gap_ += other.by_gap_;
  }

  /// If there are indicators, there must be no products among the terms.
  Gram gram() const {
    const Expansion& expansion = *expansion_;
    Gram gram{Dense::Zero(size_, size_)};
    for (Index j = 0; j < size_; ++j) {
      for (Index i = j / 4 * 4; i < size_; i += 4) {
        const double* sums = &strips_(strip_start(i) + 4 * j);
        for (Index v = 0; v < std::min<Index>(4, size_ - i); ++v) gram.lower(i + v, j) = sums[v];
      }
    }
    gram.fills = mean_fills(
        expansion, [&](Index j) { return j < size_ ? gram.lower(j, 0) : by_gap_(0, j - size_); });
    expansion.for_each_filled_term(gram.fills, [&](Index a, Index gap, double multiple) {
      const double* sums = &by_gap_(0, gap);
      for (Index b = 0; b <= a; ++b) gram.lower(a, b) += multiple * sums[b];
      for (Index b = a; b < size_; ++b) gram.lower(b, a) += multiple * sums[b];
      expansion.for_each_filled_term(gram.fills, [&](Index b, Index other, double second) {
        if (b < a) return;
        const Index both = expansion.indicator(std::min(gap, other));
        gram.lower(b, a) += multiple * second * by_gap_(both, std::max(gap, other));
      });
    });
    return gram;
  }

 private:
  static Index strip_start(Index row) { return row * (row + 4) / 2; }

  /// A product with an indicator is a sum of the rows that it marks, which costs only per gap.
  void add_by_gap(const Panel& panel) {
    Eigen::Matrix<Row, Eigen::Dynamic, 1> marked(by_gap_.cols() * panel.rows());
    List<Span<Row>> rows_of(by_gap_.cols());
    Row* next = marked.data();
    for (Index gap = 0; gap < by_gap_.cols(); ++gap) {
      Row* const first = next;
      next = RowSet::marked_by(panel, expansion_->indicator(gap)).list(first);
      rows_of[gap] = {first, next - first};
    }
    vectorized([&]() __attribute__((always_inline)) {
      constexpr Index constant = 0;
      RowChunk chunk(data_->has_weights());
      for (Index first = 0; first < panel.columns(); first += RowChunk::width) {
        chunk.load(panel.all(), first);
        const Index first_gap = std::max<Index>(0, first - expansion_->indicator(0));
        for (Index gap = first_gap; gap < by_gap_.cols(); ++gap) {
          chunk.add_products(panel.all(), {&constant, 1}, rows_of[gap], &by_gap_(first, gap));
        }
      }
    });
  }

  const Data* data_;
  const Expansion* expansion_;
  Index size_;
  Dense strips_;  ///< The lower triangle, four rows at a time.
  Dense by_gap_;  ///< A column per indicator: its products with the columns up to itself.
};

}  // namespace foldwise::detail
