#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/linear/linear_fit.hpp"

namespace foldwise::detail {

/// The training rows X, centred and in the penalty's units. With more columns than rows, β = Xᵀa,
/// and a fit needs only the rows' products XXᵀ.
template <class Dense = Matrix>
class WideRows {
 public:
  /// `factors` are the penalty's, for the intercept and then each column of the basis.
  WideRows(const Matrix& x, Span<Row> rows, const Scaling& basis, const Vector& factors)
      : x_(&x), rows_(rows), basis_(&basis), units_(basis) {
    for (Index j = 0; j < x.cols(); ++j)
      units_.deviation[j] = basis.scale(j) * std::sqrt(factors[j + 1]);
  }

  const Matrix& x() const { return *x_; }
  Span<Row> rows() const { return rows_; }
  const Scaling& units() const { return units_; }

  /// The intercept makes up for any centre.
  void centre_on(List<double> centre) { units_.mean = std::move(centre); }

  Index size() const { return rows_.size(); }
  Index columns() const { return x_->cols(); }

  /// Adds XXᵀ to the lower triangle of `products`.
  void add_products(Columns products, const Executor& executor) const {
    for_each_slab(rows_, [&](Index, Columns slab) {
      add_row_products(slab, products.slice(0, size()), executor);
    });
  }

  /// θ in the basis, from an intercept and a padded column a for each margin.
  Dense expand(Span<double> intercepts, Columns amounts) const {
    // Rows that lie close together are quicker to stream, with those between them, than to gather.
    const Row first = rows_[0];
    const Index span = rows_.back() + 1 - first;
    if (span > size() && span < 2 * size() && std::ranges::is_sorted(rows_)) {
      const Panel spread(span, amounts.count);
      for (Index k = 0; k < amounts.count; ++k) {
        spread.fill(k, 0);
        for (Index i = 0; i < size(); ++i) spread[k][rows_[i] - first] += amounts[k][i];
      }
      Dense theta = expand(sequence(span, first), intercepts, spread.all());
      if (all_finite(theta.data(), theta.size())) return theta;
    }
    return expand(rows_, intercepts, amounts);
  }

 private:
  Dense expand(Span<Row> rows, Span<double> intercepts, Columns amounts) const {
    Dense theta = Dense::Zero(columns() + 1, intercepts.size());
    for (Index k = 0; k < intercepts.size(); ++k) theta(0, k) = intercepts[k];
    for_each_slab(rows, [&](Index first, Columns slab) {
      add_cross_product(slab, amounts, &theta(first + 1, 0), theta.rows());
    });
    return in_basis(std::move(theta), units_, *basis_);
  }

  /// Calls visit(first, columns of X from there) on a few columns at a time.
  template <std::invocable<Index, Columns> Visit>
  void for_each_slab(Span<Row> rows, const Visit& visit) const {
    constexpr Index most = 64;
    const Panel slab(rows.size(), most);
    for (Index first = 0; first < columns(); first += most) {
      const Columns some = slab.slice(0, std::min(most, columns() - first));
      units_.load(*x_, rows, some, first);
      visit(first, some);
    }
  }

  const Matrix* x_;
  Span<Row> rows_;
  const Scaling* basis_;
  Scaling units_;
};

}  // namespace foldwise::detail
