#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/dataset.hpp"
#include "foldwise/estimators/polynomial/expansion.hpp"
#include "foldwise/estimators/polynomial/least_squares.hpp"

namespace foldwise::detail {

/// Least squares with more terms than rows, through the rows' own Gram matrix: γ = Aᵀα.
/// The expansion's monomials must be those that the ridge, or the shortest solution, refers to.
template <class Dense = Matrix>
class WideSystem {
 public:
  using Solver = LeastSquares<Dense>;
  using Column = typename Solver::Column;

  WideSystem(const Data& data, const Expansion& expansion, const Sample& train) {
    // Copies of a row become its weight, since equal rows would make the Gram matrix singular.
    const Sample rows = sorted_distinct(train);
    const Panel panel = expansion.weighted(data, rows);
    const Index terms = expansion.terms;
    Dense weighted(rows.size(), terms + 1);
    for (Index j = 0; j <= terms; ++j) std::copy_n(panel[j], rows.size(), &weighted(0, j));
    for (Index i = 0; train.size() > rows.size() && i < rows.size(); ++i) {
      weighted.row(i) *= std::sqrt(real(std::ranges::equal_range(train, rows[i]).size()));
    }
    direction_ = weighted.col(0).normalized();
    means_.resize(terms);
    lengths_ = weighted.middleCols(1, terms - 1).colwise().norm().transpose();
    for (Index j = 1; j <= terms; ++j) {
      const double along = direction_.dot(weighted.col(j));
      means_[j - 1] = along / weighted.col(0).norm();
      weighted.col(j) -= along * direction_;
    }
    centred_ = weighted.middleCols(1, terms - 1);
    target_ = weighted.col(terms);
    gram_ = gram_of_rows(centred_);
    // Centring leaves the intercept's direction without curvature. The target has no part in it.
    gram_ += gram_.diagonal().mean() * direction_.lazyProduct(direction_.transpose());
  }

  typename Solver::Solution solve(double ridge) const {
    const Index size = centred_.cols();
    Dense system = gram_;
    system.diagonal().array() += ridge;
    Column slopes = Column::Zero(size);
    Index rank = centred_.rows();
    if (const Cholesky<Dense> cholesky(system); cholesky.accurate()) {
      const Column dual = cholesky.solve(target_);
      for (Index j = 0; j < size; ++j) slopes[j] = centred_.col(j).dot(dual);
    } else {
      Dense rows = centred_;
      Column target = target_;
      Solver::drop_dependent_rows(rows, target, lengths_);
      rank = rows.rows() + 1;
      // The ridge solution is the shortest one of [A, sqrt(ridge) I] (γ, s) = y.
      Dense widened(rows.rows(), size + rows.rows());
      widened << rows, std::sqrt(ridge) * Dense::Identity(rows.rows(), rows.rows());
      if (rank > 1) slopes = Solver::shortest(widened, target).col(0).head(size);
    }
    Column coefficients(size + 1);
    coefficients << means_[size] - means_.head(size).dot(slopes), slopes;
    return {coefficients, rank};
  }

 private:
  Column direction_, means_, lengths_, target_;
  Dense centred_, gram_;
};

}  // namespace foldwise::detail
