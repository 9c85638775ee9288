#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "foldwise/core/dataset.hpp"
#include "foldwise/estimators/polynomial/centred_rows.hpp"
#include "foldwise/estimators/polynomial/frame.hpp"
#include "foldwise/estimators/polynomial/least_squares.hpp"
#include "foldwise/estimators/polynomial/shifted_inverse.hpp"

namespace foldwise::detail {

inline bool is_wide(Index terms, Index rows) { return terms > std::max<Index>(rows, 200); }

/// `own` in the monomials that the setting's penalty is on.
template <class Dense = Matrix>
Expansion penalized_expansion(Expansion own, const PolynomialSetting& setting) {
  own.terms = setting.terms;
  if (setting.picks_by_standardized()) return own;
  Scaling& basis = own.basis;
  std::ranges::fill(basis.deviation, 1.0);
  if (setting.degree <= 1) return own;
  // Centring would mix the plain monomials.
  for (Index j = 0; basis.gaps && j < basis.columns(); ++j) own.fills.push_back({j, basis.mean[j]});
  basis = Scaling::identity(basis.columns());
  return own;
}

/// Least squares with more terms than rows, through the rows' own Gram matrix: γ = Aᵀα.
/// The expansion is a penalized_expansion.
template <class Dense = Matrix>
class WideSystem {
 public:
  using Solver = LeastSquares<Dense>;
  using Column = typename Solver::Column;

  WideSystem(const Data& data, const Expansion& expansion, const Sample& train,
             const Executor& executor)
      : rows_(data, expansion, train),
        direction_(rows_.direction()),
        target_(rows_.target()),
        gram_(rows_.gram(executor)) {
    // Centring leaves the intercept's direction without curvature. The target has no part in it.
    lift_ = gram_.diagonal().mean();
    gram_ += lift_ * direction_.lazyProduct(direction_.transpose());
  }

  typename Solver::Solution solve(double ridge) const {
    const Index size = rows_.terms().count;
    Column slopes = Column::Zero(size);
    Index rank = rows_.rows();
    Dense system = gram_;
    system.diagonal().array() += ridge;
    if (const GramFactor<Dense> cholesky(system); cholesky.accurate()) {
      slopes = rows_.combination(cholesky.solve(target_));
    } else {
      Dense rows = rows_.copy_of_terms();
      Column target = target_;
      Solver::drop_dependent_rows(rows, target, Column(rows_.lengths().head(size)));
      rank = rows.rows() + 1;
      // The ridge solution is the shortest one of [A, sqrt(ridge) I] (γ, s) = y.
      Dense widened(rows.rows(), size + rows.rows());
      widened << rows, std::sqrt(ridge) * Dense::Identity(rows.rows(), rows.rows());
      if (rank > 1) slopes = Solver::shortest(widened, target).col(0).head(size);
    }
    Column coefficients(size + 1);
    coefficients << rows_.means()[size] - rows_.means().head(size).dot(slopes), slopes;
    return {coefficients, rank};
  }

  ShiftedInverse<Dense> inverse() const { return {gram_, target_}; }

  struct HeldOut {
    Column residuals = {};  ///< Each times the root of its row's weight.
    Column rooms = {};      ///< The share of the divisor that a subtraction has left.
  };

  /// Without row i its residual is αᵢ / Mᵢᵢ, where α = M y and M inverts the system across the
  /// intercept's direction. Nothing, if the Gram matrix cannot give 8 digits.
  std::optional<HeldOut> leave_one_out(const ShiftedInverse<Dense>& inverse, double ridge) const {
    const auto parts = inverse.at(ridge);
    if (!parts) return std::nullopt;
    HeldOut held{parts->solution, Column(rows_.rows())};
    for (Index i = 0; i < rows_.rows(); ++i) {
      const double whole = parts->diagonal[i];
      const double divisor = whole - square(direction_[i]) / (lift_ + ridge);
      held.residuals[i] /= divisor;
      held.rooms[i] = divisor / whole;
    }
    return held;
  }

 private:
  CentredRows<Dense> rows_;
  Column direction_, target_;
  Dense gram_;
  double lift_ = 0;
};

}  // namespace foldwise::detail
