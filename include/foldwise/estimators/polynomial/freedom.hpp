#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/estimators/polynomial/triangle_system.hpp"
#include "foldwise/estimators/polynomial/wide.hpp"

// The effective degrees of freedom of a ridge fit: the trace of its hat matrix.
namespace foldwise::detail {

/// 1 + Σ d / (d + ridge), over the eigenvalues d of the centred rows' Gram matrix.
/// The expansion's monomials must be those that the ridge refers to.
template <class Dense>
double freedom_of_rows(const Data& data, const Sample& rows, const Expansion& expansion,
                       double ridge) {
  const Eigen::SelfAdjointEigenSolver<Dense> eigen(
      CentredRows<Dense>(data, expansion, rows).gram({}), Eigen::EigenvaluesOnly);
  const double rounding = real(rows.size()) * epsilon * eigen.eigenvalues().maxCoeff();
  double freedom = 1;
  for (const double d : eigen.eigenvalues()) freedom += d > rounding ? d / (d + ridge) : 0;
  return freedom;
}

template <class Dense>
double ridge_freedom(const Data& data, Expansion expansion, const PolynomialSetting& setting) {
  const Sample rows = data.weighted_rows(data.all_rows());
  if (is_wide(setting.terms, rows.size())) {
    expansion.basis = scaling_of(data, rows, {});
    expansion.fills.clear();
    return freedom_of_rows<Dense>(data, rows, penalized_expansion(expansion, setting),
                                  setting.ridge);
  }
  // With A = QR and the inverse of the penalised system W Wᵀ, the trace is |RW|².
  const auto sum = sum_rows(rows, TriangleSum<Dense>(data, expansion), {});
  const Dense upper = sum.upper().topLeftCorner(setting.terms, setting.terms);
  const Dense root = TriangleSystem<Dense>(expansion, sum.upper()).solve(setting, true)->root;
  return Dense(upper * root).squaredNorm();
}

}  // namespace foldwise::detail
