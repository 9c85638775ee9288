#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/estimators/polynomial/centred_rows.hpp"
#include "foldwise/estimators/polynomial/gram_factor.hpp"

// A line through more columns than rows has slopes D Zᵀα, where (Z D Zᵀ + ridge) α = y on a split's
// centred rows, and the diagonal D turns the scaling of all rows into the split's own. D is near
// the identity, so a block of Z Zᵀ, which the splits share, preconditions conjugate gradients so
// well that about seven steps of 2np take the place of a Gram matrix at n²p/2.
namespace foldwise::detail {

/// One split's conjugate gradients, for one ridge. The caller multiplies by Z and Zᵀ, for several
/// at once. Vectors here span the training rows, and have no part along their intercept.
template <class Dense = Matrix>
class WideLine {
 public:
  using Column = VectorOf<Dense>;

  /// `train` lists rows of `all`, whose Gram matrix is `gram`. A column that is constant on them
  /// has a `rescaling` of 0.
  WideLine(const CentredRows<Dense>& all, const Dense& gram, Sample train, Column rescaling,
           double ridge)
      : train_(std::move(train)),
        rescaling_(std::move(rescaling)),
        ridge_(ridge),
        intercept_(gather(all.direction(), train_).normalized()),
        factor_(block_of(gram)),
        slopes_(Column::Zero(rescaling_.size())) {
    const Column target = gather(all.target(), train_);
    residual_ = centred(target);
    // The target was centred on all rows, which must not have cost these their digits.
    if (!factor_.accurate() || 30 * residual_.norm() < target.norm()) return;
    solved_intercept_ = factor_.solve(intercept_);
    direction_ = preconditioned();
    energy_ = residual_.dot(direction_);
    // The system is at least its preconditioner times this, so the energy bounds the slopes' error.
    double least = 1;
    for (const double value : rescaling_) least = value > 0 ? std::min(least, value) : least;
    goal_ = square(tolerance) * least * energy_ / std::max(1.0, rescaling_.maxCoeff());
  }

  bool running() const { return energy_ > goal_; }
  bool solved() const { return is_finite(energy_) && energy_ <= goal_ && goal_ > 0; }
  const Column& rescaling() const { return rescaling_; }
  const Column& slopes() const { return slopes_; }

  /// Writes the direction p, over all rows, into zeros.
  void write_direction(double* out) const {
    for (Index i = 0; running() && i < train_.size(); ++i) out[train_[i]] = direction_[i];
  }

  /// Given D Zᵀp and Z times that.
  void step(const double* by_column, const double* by_row) {
    if (!running()) return;
    Column product(train_.size());
    gather(by_row, train_, product.data());
    product = centred(product) + ridge_ * direction_;
    const double length = energy_ / direction_.dot(product);
    slopes_ += length * Eigen::Map<const Column>(by_column, slopes_.size());
    residual_ -= length * product;
    const Column steepest = preconditioned();
    const double before = std::exchange(energy_, residual_.dot(steepest));
    direction_ = steepest + (energy_ / before) * direction_;
  }

 private:
  /// Of the slopes' length. A prediction may be much smaller than its terms, and needs 8 digits.
  static constexpr double tolerance = 1e-10;

  Column centred(const Column& values) const {
    return values - intercept_.dot(values) * intercept_;
  }

  /// The lift along the intercept makes it invertible, and changes no solution across that.
  Dense block_of(const Dense& gram) const {
    const double lift = gram.diagonal().mean();
    Dense block(train_.size(), train_.size());
    for (Index j = 0; j < train_.size(); ++j) {
      for (Index i = j; i < train_.size(); ++i) {
        block(i, j) = gram(train_[i], train_[j]) + lift * intercept_[i] * intercept_[j];
      }
      block(j, j) += ridge_;
    }
    return block;
  }

  Column preconditioned() const {
    const Column free = factor_.solve(residual_);
    return free - intercept_.dot(free) / intercept_.dot(solved_intercept_) * solved_intercept_;
  }

  Sample train_;
  Column rescaling_;
  double ridge_;
  Column intercept_;
  GramFactor<Dense> factor_;
  Column slopes_, solved_intercept_, residual_, direction_;
  double energy_ = 0;
  double goal_ = 0;
};

/// Steps until every line is solved, or more steps would cost as much as a system of its own.
template <class Dense>
void solve_together(List<WideLine<Dense>>& lines, const CentredRows<Dense>& all) {
  const Columns terms = all.terms();
  const Panel directions(all.rows(), lines.size());
  const Panel by_row(all.rows(), lines.size());
  Dense by_column(terms.count, lines.size());
  const Index block = cached_columns(terms);
  for (Index steps = 0; steps < 25 && std::ranges::any_of(lines, &WideLine<Dense>::running);
       ++steps) {
    by_column.setZero();
    for (Index k = 0; k < lines.size(); ++k) {
      directions.fill(k, 0);
      by_row.fill(k, 0);
      lines[k].write_direction(directions[k]);
    }
    for (Index first = 0; first < terms.count; first += block) {
      const Columns some = terms.slice(first, std::min(block, terms.count - first));
      add_cross_product(some, directions.all(), &by_column(first, 0), terms.count);
      for (Index k = 0; k < lines.size(); ++k) {
        for (Index j = first; j < first + some.count; ++j)
          by_column(j, k) *= lines[k].rescaling()[j];
      }
      multiply<Into::add>(some, &by_column(first, 0), terms.count, by_row.all());
    }
    for (Index k = 0; k < lines.size(); ++k) lines[k].step(&by_column(0, k), by_row[k]);
  }
}

}  // namespace foldwise::detail
