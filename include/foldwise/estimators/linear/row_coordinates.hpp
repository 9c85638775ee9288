#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/core/numeric/plain_cholesky.hpp"
#include "foldwise/estimators/linear/whole_products.hpp"

namespace foldwise::detail {

/// If XXᵀ = LLᵀ, the same fit comes from the few columns of L, with γ = Lᵀa for β = Xᵀa.
template <class Dense = Matrix>
class RowCoordinates {
 public:
  /// The products come from `whole`, unless that is null.
  RowCoordinates(WideRows<Dense> rows, const WholeProducts<Dense>* whole, const Executor& executor)
      : rows_(std::move(rows)), products_(rows_.size()), lifts_(rows_.size()) {
    if (whole != nullptr) {
      rows_.centre_on(whole->centre());
      error_ = whole->write(rows_, products_.lower());
    } else {
      rows_.add_products(products_.lower(), executor);
    }
    // Centred rows are dependent, so each is lifted a little into a direction of its own.
    for (Index i = 0; i < rows_.size(); ++i)
      products_(i, i) += lifts_[i] = 1e-12 * products_(i, i) + 1e-290;
    sound_ = products_.factor();
  }

  bool sound() const { return sound_; }

  /// Whether a typical row lies mostly outside the span of those before it.
  bool nearly_orthogonal() const {
    const Index middle = rows_.size() / 2;
    double inside = 0;
    for (Index j = 0; j < middle; ++j) inside += square(products_(middle, j));
    return inside < square(products_(middle, middle));
  }

  /// L, with a row per row.
  Dense coordinates() const {
    Dense lower = Dense::Zero(rows_.size(), rows_.size());
    for (Index j = 0; j < rows_.size(); ++j)
      std::copy_n(&products_(j, j), rows_.size() - j, &lower(j, j));
    return lower;
  }

  /// θ in the basis, from an intercept and γ per margin. Empty if the fit leans on the lifts, or
  /// on the rounding of the products.
  Dense expand(const Dense& reduced) const {
    const Index size = rows_.size();
    Panel amounts(size, reduced.cols());
    for (Index k = 0; k < reduced.cols(); ++k) {
      auto a = PlainCholesky<typename Dense::Scalar>::Column::Zero(size).eval();
      for (Index j = 0; j < size; ++j) {
        for (Index i = j; i < size; ++i) a[i] += products_(i, j) * reduced(j + 1, k);
      }
      products_.solve(a);
      if (!(error_ * a.norm() < 1e-6)) return {};
      for (Index i = 0; i < size; ++i) {
        if (!(std::abs(a[i]) * lifts_[i] < 1e-8)) return {};
      }
      std::copy_n(a.data(), size, amounts[k]);
      amounts.zero_padding(k);
    }
    const auto intercept = [&](Index k) { return reduced(0, k); };
    return rows_.expand(map(sequence(reduced.cols()), intercept), amounts.all());
  }

 private:
  WideRows<Dense> rows_;
  PlainCholesky<typename Dense::Scalar> products_;
  List<double> lifts_;
  double error_ = 0;
  bool sound_ = false;
};

}  // namespace foldwise::detail
