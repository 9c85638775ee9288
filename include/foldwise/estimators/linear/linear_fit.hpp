#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/core/numeric/scaling.hpp"
#include "foldwise/core/predictions.hpp"

// Both linear classifiers are solved for θ, an intercept and coefficients of the standardised
// columns. The units that the penalty refers to then only set a factor per coefficient.
namespace foldwise::detail {

/// Loads a column of ones and then the standardised columns.
template <std::floating_point Scalar>
void load_design(const Matrix& x, Span<Row> rows, const Scaling& basis, PanelOf<Scalar>& panel) {
  panel.set_rows(rows.size());
  panel.fill(0, 1);
  basis.load(x, rows, panel.slice(1, x.cols()));
}

/// The penalty that holds a constant column's coefficient at zero, which is its optimum.
inline constexpr double pinned = 1e100;

/// P for which |β|² = Σ Pⱼθⱼ², where θ is in `basis` and the training rows have `training`.
inline Vector penalty_factors(const Scaling& basis, const Scaling& training, bool standardized) {
  Vector factors(basis.columns() + 1);
  factors[0] = 0;
  for (Index j = 0; j < basis.columns(); ++j) {
    const double factor = square((standardized ? training.deviation[j] : 1) / basis.scale(j));
    factors[j + 1] = training.constant(j) ? pinned : std::min(factor, pinned);
  }
  return factors;
}

/// The same function of x in another basis, with a column of θ per margin.
inline Matrix in_basis(Matrix theta, const Scaling& from, const Scaling& to) {
  for (Index k = 0; k < theta.cols(); ++k) {
    for (Index j = 0; j < from.columns(); ++j) {
      const double slope = theta(j + 1, k) / from.scale(j);
      theta(0, k) += slope * (to.mean[j] - from.mean[j]);
      theta(j + 1, k) = slope * to.deviation[j];
    }
  }
  return theta;
}

/// One candidate on one split: θ in the split's own basis, or why there is none.
struct LinearFit {
  Matrix theta = {};
  std::string error = {};
};

/// The classes that have training rows.
inline List<Index> trained_classes(const Data& data, Span<Row> train, std::string_view who) {
  const List<double> weights = data.class_weights(train);
  List<Index> classes = sequence(data.classes());
  std::erase_if(classes, [&](Index k) { return weights[k] == 0; });
  require(classes.size() > 1, who, ": the training rows are all of one class, but two are needed");
  return classes;
}

/// θ with a column for each of the dataset's classes. One that was not trained never wins.
inline Matrix for_all_classes(Matrix theta, const List<Index>& trained, Index classes) {
  if (theta.size() == 0 || trained.size() == classes) return theta;
  Matrix all(theta.rows(), classes);
  all.setZero();
  for (Index k = 0; k < classes; ++k) all(0, k) = -infinity;
  for (Index i = 0; i < trained.size(); ++i) {
    for (Index j = 0; j < theta.rows(); ++j) {
      all(j, trained[i]) = theta.cols() > 1 ? theta(j, i) : theta(j, 0) * (real(i) - 0.5);
    }
  }
  return all;
}

/// The two-class case of write_margins. It has no branch on the sign, which is hard to foresee.
inline void write_binary_margins(const double* margins, Index rows, Predictions& out, Index first) {
  for (Index i = 0; i < rows; ++i) out.values[first + i] = real(static_cast<int>(margins[i] > 0));
  if (out.has_margins()) std::copy_n(margins, rows, out.margins_of(first));
  for (Index i = 0; out.has_probabilities() && i < rows; ++i) {
    const double odds = std::exp(-std::abs(margins[i]));
    const auto best = static_cast<Index>(margins[i] > 0);
    out.probabilities_of(first + i)[best] = 1 / (1 + odds);
    out.probabilities_of(first + i)[1 - best] = odds / (1 + odds);
  }
}

/// Writes classes, and the margins and probabilities that `out` wants, from a column per margin.
inline void write_margins(Columns margins, Index rows, Predictions& out, Index first) {
  if (margins.count == 1) return write_binary_margins(margins[0], rows, out, first);
  for (Index i = 0; i < rows; ++i) {
    Index best = 0;
    for (Index k = 1; k < margins.count; ++k) best = margins[k][i] > margins[best][i] ? k : best;
    out.values[first + i] = real(best);
    for (Index k = 0; k < out.margins.cols(); ++k) out.margins_of(first + i)[k] = margins[k][i];
    if (!out.has_probabilities()) continue;
    double* shares = out.probabilities_of(first + i);
    double sum = 0;
    for (Index k = 0; k < margins.count; ++k)
      sum += shares[k] = k == best ? 1 : std::exp(margins[k][i] - margins[best][i]);
    for (Index k = 0; k < margins.count; ++k) shares[k] /= sum;
  }
}

}  // namespace foldwise::detail
