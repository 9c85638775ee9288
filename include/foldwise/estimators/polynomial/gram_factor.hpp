#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/core/checks.hpp"
#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/plain_cholesky.hpp"
#include "foldwise/core/numeric/products.hpp"

namespace foldwise::detail {

/// The error of a Cholesky solve is epsilon over the reciprocal condition number, so this much of
/// the latter leaves the promised 8 digits.
inline constexpr double least_rcond = 2e-7;

/// G = D L Lᵀ D for a Gram matrix G, where D holds the columns' lengths. A column that the earlier
/// ones explain, as far as G can show, is set aside: L has a row and column of the identity there.
template <class Dense = Matrix>
class GramFactor {
 public:
  using Column = VectorOf<Dense>;

  /// Reads the lower triangle.
  explicit GramFactor(const Dense& gram) : size_(gram.rows()), scales_(size_), factor_(size_) {
    for (Index j = 0; j < size_; ++j) {
      scales_[j] = 1 / std::sqrt(gram(j, j) == 0 ? gram(0, 0) : gram(j, j));
      if (!is_finite(scales_[j]) || !is_finite(gram(j, j))) return;
    }
    for (Index j = 0; j < size_; ++j) {
      for (Index i = j; i < size_; ++i) factor_(i, j) = gram(i, j) * (scales_[i] * scales_[j]);
    }
    // The eigenvalues sum to at most the size, so the least is over the determinant / e.
    rcond_ = factorize() / (3 * real(size_) * std::sqrt(real(size_)));
    if (!(rcond_ > least_rcond)) rcond_ = 1 / (scaled_norm(gram) * inverse_norm());
    if (!is_finite(rcond_)) rcond_ = 0;
  }

  /// The reciprocal condition number of L Lᵀ in the 1-norm, estimated or, if it is ample, bounded.
  /// Nothing else may be asked if it is 0.
  double rcond() const { return rcond_; }
  bool accurate() const { return rcond_ > least_rcond && dependent_.empty(); }
  Index dependent() const { return dependent_.size(); }
  /// The diagonal of D⁻¹.
  const Column& scales() const { return scales_; }

  Column solve(const Column& right) const {
    Column values = factor_.padded();
    for (Index i = 0; i < size_; ++i) values[i] = scales_[i] * right[i];
    solve_scaled(values);
    return unscaled(values);
  }

  /// W with W Wᵀ = G⁻¹.
  Dense root() const {
    Dense root(size_, size_);
    for (Index j = 0; j < size_; ++j) {
      Column values = factor_.padded();
      values[j] = 1;
      factor_.solve_back(values, j + 1);
      root.col(j) = unscaled(values);
    }
    return root;
  }

  /// The coefficients of a column that was set aside, at unit length, less what explains it.
  Column null_vector(Index which) const {
    const auto& [column, row] = dependent_[which];
    Column values = row;
    factor_.solve_back(values, column);
    values[column] = 1;
    return unscaled(values);
  }

 private:
  /// A pivot is the square of the share of a column's length that is left, and carries the
  /// rounding errors of G.
  static constexpr double least_pivot = 1e-12;

  struct Dependent {
    Index column = 0;
    Column row = {};  ///< Its row of L, negated.
  };

  Column unscaled(const Column& values) const { return scales_.cwiseProduct(values.head(size_)); }

  /// Returns the determinant.
  double factorize() {
    factor_.factor(least_pivot, [&](Index j) {
      dependent_.push_back({j, factor_.padded()});
      for (Index k = 0; k < j; ++k) dependent_.back().row[k] = -factor_(j, k);
      return true;
    });
    double determinant = 1;
    for (Index j = 0; j < size_; ++j) determinant *= square(factor_(j, j));
    return determinant;
  }

  /// Solves with L Lᵀ, and returns the 1-norm of the solution.
  double solve_scaled(Column& values) const {
    factor_.solve_padded(values);
    return values.template lpNorm<1>();
  }

  double scaled_norm(const Dense& gram) const {
    Column sums = Column::Ones(size_);
    for (Index j = 0; j < size_; ++j) {
      double below = 0;
      for (Index i = j + 1; i < size_; ++i) {
        const double entry = std::abs(gram(i, j)) * (scales_[i] * scales_[j]);
        sums[i] += entry;
        below += entry;
      }
      sums[j] += below;
    }
    return sums.maxCoeff();
  }

  /// Hager's ascent to the largest column of the inverse, and Higham's alternating vector.
  double inverse_norm() const {
    Column values = factor_.padded();
    for (Index i = 0; i < size_; ++i)
      values[i] = (i % 2 == 0 ? 1 : -1) * (1 + real(i) / real(size_));
    const double alternating = solve_scaled(values) / (1.5 * real(size_));
    values.head(size_).setConstant(1 / real(size_));
    double norm = solve_scaled(values);
    for (Index step = 0, before = -1; step < 4; ++step) {
      for (Index i = 0; i < size_; ++i) values[i] = values[i] < 0 ? -1 : 1;
      solve_scaled(values);
      Index steepest = 0;
      values.cwiseAbs().maxCoeff(&steepest);
      if (steepest == std::exchange(before, steepest)) break;
      values.setZero();
      values[steepest] = 1;
      const double next = solve_scaled(values);
      if (!(next > norm)) break;
      norm = next;
    }
    return std::max(norm, alternating);
  }

  Index size_;
  Column scales_;
  PlainCholesky<typename Dense::Scalar> factor_;
  List<Dependent> dependent_;
  double rcond_ = 0;
};

}  // namespace foldwise::detail
