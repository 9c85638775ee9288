#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "foldwise/core/dataset.hpp"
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

  WideSystem(const Data& data, const Expansion& expansion, const Sample& train)
      : rows_(sorted_distinct(train)),
        direction_(rows_.size()),
        means_(expansion.terms),
        lengths_(expansion.terms - 1),
        target_(rows_.size()),
        centred_(rows_.size(), expansion.terms - 1) {
    // Copies of a row become its weight, since equal rows would make the Gram matrix singular.
    Column copies(rows_.size());
    for (Index i = 0; i < rows_.size(); ++i) {
      copies[i] = std::sqrt(real(std::ranges::equal_range(train, rows_[i]).size()));
    }
    const Panel panel = expansion.weighted(data, rows_);
    const auto read = [&](Index j, double* to) {
      Eigen::Map<Column> column(to, rows_.size());
      column = Eigen::Map<Column>(panel[j], rows_.size()).cwiseProduct(copies);
      return column;
    };
    const double length = read(0, direction_.data()).norm();
    direction_ /= length;
    for (Index j = 0; j < expansion.terms; ++j) {
      auto column = read(j + 1, j < centred_.cols() ? &centred_(0, j) : target_.data());
      if (j < centred_.cols()) lengths_[j] = column.norm();
      const double along = direction_.dot(column);
      means_[j] = along / length;
      column -= along * direction_;
    }
    gram_ = gram_of_rows(centred_);
    // Centring leaves the intercept's direction without curvature. The target has no part in it.
    lift_ = gram_.diagonal().mean();
    gram_ += lift_ * direction_.lazyProduct(direction_.transpose());
  }

  typename Solver::Solution solve(double ridge) const {
    const Index size = centred_.cols();
    Column slopes = Column::Zero(size);
    Index rank = centred_.rows();
    Dense system = gram_;
    system.diagonal().array() += ridge;
    if (const GramFactor<Dense> cholesky(system); cholesky.accurate()) {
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
    HeldOut held{parts->solution, Column(rows_.size())};
    for (Index i = 0; i < rows_.size(); ++i) {
      const double whole = parts->diagonal[i];
      const double divisor = whole - square(direction_[i]) / (lift_ + ridge);
      held.residuals[i] /= divisor;
      held.rooms[i] = divisor / whole;
    }
    return held;
  }

 private:
  Sample rows_;
  Column direction_, means_, lengths_, target_;
  Dense centred_, gram_;
  double lift_ = 0;
};

}  // namespace foldwise::detail
