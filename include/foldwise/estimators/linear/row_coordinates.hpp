#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/core/numeric/plain_cholesky.hpp"
#include "foldwise/estimators/linear/linear_fit.hpp"

namespace foldwise::detail {

/// With more columns than rows, β = Xᵀa, where X is centred and in the penalty's units. If
/// XXᵀ = LLᵀ, the same fit comes from the few columns of L, with γ = Lᵀa for β.
template <class Dense = Matrix>
class RowCoordinates {
 public:
  RowCoordinates(const Matrix& x, Span<Row> rows, const Scaling& basis, bool standardized)
      : x_(&x),
        rows_(rows),
        basis_(&basis),
        units_(basis),
        products_(rows.size()),
        lifts_(rows.size()) {
    if (!standardized) units_.deviation = List<double>(x.cols(), 1.0);
    for_each_slab([&](Index, Columns slab) { products_.add_products(slab); });
    // Centred rows are dependent, so each is lifted a little into a direction of its own.
    for (Index i = 0; i < rows.size(); ++i)
      products_(i, i) += lifts_[i] = 1e-12 * products_(i, i) + 1e-290;
    sound_ = products_.factor();
  }

  bool sound() const { return sound_; }

  /// L, with a row per row.
  Dense coordinates() const {
    Dense lower = Dense::Zero(rows_.size(), rows_.size());
    for (Index j = 0; j < rows_.size(); ++j)
      std::copy_n(&products_(j, j), rows_.size() - j, &lower(j, j));
    return lower;
  }

  /// θ in the basis, from an intercept and γ per margin. Empty if the fit leans on the lifts.
  Dense expand(const Dense& reduced) const {
    const Index size = rows_.size();
    Panel amounts(size, reduced.cols());
    for (Index k = 0; k < reduced.cols(); ++k) {
      auto a = PlainCholesky<typename Dense::Scalar>::Column::Zero(size).eval();
      for (Index j = 0; j < size; ++j) {
        for (Index i = j; i < size; ++i) a[i] += products_(i, j) * reduced(j + 1, k);
      }
      products_.solve(a);
      for (Index i = 0; i < size; ++i) {
        if (!(std::abs(a[i]) * lifts_[i] < 1e-8)) return {};
      }
      std::copy_n(a.data(), size, amounts[k]);
      amounts.zero_padding(k);
    }
    Dense theta = Dense::Zero(x_->cols() + 1, reduced.cols());
    for (Index k = 0; k < reduced.cols(); ++k) theta(0, k) = reduced(0, k);
    for_each_slab([&](Index first, Columns slab) {
      add_cross_product(slab, amounts.all(), &theta(first + 1, 0), theta.rows());
    });
    return in_basis(std::move(theta), units_, *basis_);
  }

 private:
  /// Calls visit(first, columns of X from there) on a few columns at a time.
  template <class Visit>
  void for_each_slab(const Visit& visit) const {
    constexpr Index most = 64;
    const Panel slab(rows_.size(), most);
    for (Index first = 0; first < x_->cols(); first += most) {
      const Columns some = slab.slice(0, std::min(most, x_->cols() - first));
      units_.load(*x_, rows_, some, first);
      visit(first, some);
    }
  }

  const Matrix* x_;
  Span<Row> rows_;
  const Scaling* basis_;
  Scaling units_;
  PlainCholesky<typename Dense::Scalar> products_;
  List<double> lifts_;
  bool sound_ = false;
};

}  // namespace foldwise::detail
