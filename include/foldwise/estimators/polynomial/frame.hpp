#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/estimators/polynomial/expansion.hpp"

namespace foldwise::detail {

/// One candidate.
struct PolynomialSetting {
  Index degree = 1;
  Index terms = 1;
  double ridge = 0;
  bool standardized = false;  ///< The ridge applies to the standardised columns.

  /// Without a ridge the penalty only picks among equal fits, which must not depend on the units.
  bool picks_by_standardized() const { return standardized || ridge == 0; }
};

/// Whether taking a row out of a fit by formula would cancel too many digits: because the row
/// leaves little `room` below a leverage of 1, or because its target outweighs all the others.
inline bool cancels(double room, double target_square, double target_squares) {
  return is_nan(room) || room < 0.01 || target_square > 0.99 * target_squares;
}

/// The first `terms` terms of the expansion, in the monomials of the raw columns.
template <class Dense = Matrix>
Monomials::Change raw_change(const Expansion& expansion, Index terms) {
  const Scaling& basis = expansion.basis;
  const List<Index> columns = sequence(basis.columns());
  return expansion.monomials->substitute(
      terms, map(columns, [&](Index j) { return 1 / basis.scale(j); }),
      map(columns, [&](Index j) { return -basis.mean[j] / basis.scale(j); }));
}

/// Where one training set lies in the basis u of an Expansion, and so what its penalty is.
template <class Dense = Matrix>
class Frame {
 public:
  /// `sums` and `squares` are the weighted sums of each term and of the target, and of their
  /// squares.
  Frame(const Expansion& expansion, Span<double> sums, Span<double> squares)
      : expansion_(&expansion), empty_(squares[0] == 0) {
    mean_.reserve(expansion.basis.columns() + 1);
    deviation_.reserve(expansion.basis.columns() + 1);
    const auto add = [&](Index place) {
      mean_.push_back(sums[place] / squares[0]);
      deviation_.push_back(
          std::sqrt(std::max(0.0, squares[place] / squares[0] - square(mean_.back()))));
    };
    for (Index j = 0; expansion.terms > 1 && j < expansion.basis.columns(); ++j) add(1 + j);
    add(expansion.terms);
    for (const double value : squares) overflows_ = overflows_ || !is_finite(value);
  }

  bool overflows() const { return overflows_; }

  /// Whether the basis is centred well enough on these rows that using it costs under 3 digits.
  bool suits(Index degree) const {
    if (empty_ || overflows_) return false;
    const double limit = std::min(30.0, std::pow(1e3, 1 / real(std::max<Index>(degree, 1))) - 1);
    for (Index j = 0; j < mean_.size(); ++j) {
      if (std::abs(mean_[j]) > (j + 1 < mean_.size() ? limit : 30) * deviation_[j]) return false;
    }
    return true;
  }

  /// Whether the term has a factor that is constant on these rows.
  bool vanishes(Index term) const {
    const Monomials& monomials = *expansion_->monomials;
    for (; term != 0; term = monomials.parent(term)) {
      if (deviation_[monomials.column(term)] == 0) return true;
    }
    return false;
  }

  /// The first `terms` terms, in the monomials of the standardised columns or of the raw ones.
  Monomials::Change change(Index terms, bool standardized) const {
    if (!standardized) return raw_change(*expansion_, terms);
    List<double> slope = deviation_;
    for (Index j = 0; j + 1 < slope.size(); ++j) {
      if (!(slope[j] > 0)) slope[j] = 1 / expansion_->basis.scale(j);
    }
    return expansion_->monomials->substitute(terms, slope, mean_);
  }

 private:
  const Expansion* expansion_;
  List<double> mean_;
  List<double> deviation_;
  bool empty_;
  bool overflows_ = false;
};

/// The matrix P for which γᵀPγ is the squared length of the changed coefficients, less the
/// intercept.
template <class Dense = Matrix>
Matrix penalty_matrix(const Monomials::Change& change) {
  Monomials::Change rows(change.size());
  for (Index term = 0; term < change.size(); ++term) {
    for (const auto& entry : change[term]) {
      if (entry.term > 0) rows[entry.term].push_back({term, entry.value});
    }
  }
  Matrix penalty(change.size(), change.size());
  penalty.setZero();
  for (Index row = 1; row < rows.size(); ++row) {
    for (const auto& a : rows[row]) {
      for (const auto& b : rows[row]) penalty(b.term, a.term) += a.value * b.value;
    }
  }
  return penalty;
}

/// P γ, without forming P.
template <class Column>
Column penalty_times(const Monomials::Change& change, const Column& coefficients) {
  Column changed = Column::Zero(change.size());
  for (Index term = 0; term < change.size(); ++term) {
    for (const auto& entry : change[term]) changed[entry.term] += entry.value * coefficients[term];
  }
  changed[0] = 0;
  Column product = Column::Zero(change.size());
  for (Index term = 0; term < change.size(); ++term) {
    for (const auto& entry : change[term]) product[term] += entry.value * changed[entry.term];
  }
  return product;
}

/// The change as an upper triangle, without the intercept's row and column.
template <class Dense = Matrix>
Matrix change_matrix(const Monomials::Change& change) {
  Matrix matrix(change.size() - 1, change.size() - 1);
  matrix.setZero();
  for (Index term = 1; term < change.size(); ++term) {
    for (const auto& entry : change[term]) {
      if (entry.term > 0) matrix(entry.term - 1, term - 1) = entry.value;
    }
  }
  return matrix;
}

}  // namespace foldwise::detail
