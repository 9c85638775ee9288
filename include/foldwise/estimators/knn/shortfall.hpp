#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/estimators/knn/lattice.hpp"
#include "foldwise/estimators/knn/training.hpp"

namespace foldwise::detail::knn {

/// A bound from below on a split's squared distances, for many columns. There the least of the
/// columns' weights w says little, but against their median m, with shortfalls u = max(m - w, 0),
///
///     Σ w (a - b)²  ≥  m Σ (a - b)² - Σ u (a - b)²  ≥  m Σ (a - b)² - (|a| + |b|)²,
///
/// where |a|² = Σ u a², about any centre. Those norms take one pass over the rows.
template <class = void>
class Shortfall {
 public:
  Shortfall() = default;

  /// `own` are the differences under `scaling`.
  Shortfall(const Points<>& points, const Lattice<>& lattice, const Scaling& scaling,
            const ScaledDifference<>& own, const Membership<>& members)
      : norms_(1 + points.rows()) {
    List<double> weights;
    for (Index j = 0; j < scaling.columns(); ++j) {
      if (!scaling.constant(j) && lattice.steps(j) > 0) {
        weights.push_back(square(own.factor(j) / lattice.steps(j)));
      }
    }
    if (weights.empty()) return;
    const auto middle = weights.begin() + weights.size() / 2;
    std::nth_element(weights.begin(), middle, weights.end());
    if (*middle > 1e100) return;  // The bound could overflow.
    median_ = *middle;

    Scaling lacking = scaling;
    for (Index j = 0; j < scaling.columns(); ++j) {
      const double usual = lattice.steps(j) * std::sqrt(median_);
      const double factor = own.factor(j);
      lacking.deviation[j] =
          usual > factor ? 1 / (std::sqrt(usual - factor) * std::sqrt(usual + factor)) : 0;
    }
    List<double> centre = scaling.mean;
    centre.resize(points.stride());
    const auto point = [&](Index row) { return points[row]; };
    ScaledDifference<>(lacking, 0).squared_lengths(centre.data(), points.rows(), point, &norms_[1]);
    for (Row row = 0; row < points.rows(); ++row) {
      double& norm = norms_[1 + row];
      norm = is_finite(norm) ? std::sqrt(norm) : 1e300;
      if (members.has(row)) norms_[0] = std::max(norms_[0], norm);
    }
  }

  /// Whether there is a bound. The rest needs one.
  bool holds() const { return median_ > 0; }

  /// For two rows that are at least `steps` apart on the lattice.
  double least(Row a, Row b, double steps) const {
    return median_ * square(steps) * (1 - 1e-6) - square(norms_[1 + a] + norms_[1 + b]);
  }

  /// The steps that `least` needs from `a` to any member, to reach a usual distance of `steps`.
  double needed(Row a, double steps) const {
    return std::sqrt(square(steps) + square(norms_[1 + a] + norms_[0]) / median_);
  }

 private:
  double median_ = 0;   // Per squared step.
  List<double> norms_;  // The greatest of a member, for `any_row`, and then of each row.
};

}  // namespace foldwise::detail::knn
