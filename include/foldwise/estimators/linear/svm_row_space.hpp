#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/numeric/products.hpp"
#include "foldwise/core/numeric/scaling.hpp"
#include "foldwise/estimators/linear/damped_cholesky.hpp"
#include "foldwise/estimators/linear/hinge_path.hpp"
#include "foldwise/estimators/linear/linear_fit.hpp"
#include "foldwise/estimators/linear/svm_dual.hpp"
#include "foldwise/estimators/linear/wide_rows.hpp"

namespace foldwise::detail {

/// Solves an SVM from the rows' products K = XXᵀ alone.
template <class Dense = Matrix>
class RowSpace {
 public:
  /// `weight` is that of all the rows.
  RowSpace(WideRows<Dense> rows, double weight, const Executor& executor)
      : rows_(std::move(rows)), weight_(weight), products_(rows_.size(), rows_.size()) {
    const Index size = rows_.size();
    for (Index i = 0; i < size; ++i) products_.fill(i, 0);
    rows_.add_products(products_.all(), executor);
    for (Index i = 0; i < size; ++i) {
      largest_ = std::max(largest_, products_[i][i]);
      for (Index k = 0; k < i; ++k) products_[i][k] = products_[k][i];
    }
    if (!is_finite(largest_))
      throw FitError("Svm: the products of the rows overflow; use smaller units or Standardize");
  }

  /// θ in the basis for each of the ascending `cs`. It is empty where K is not accurate enough.
  List<Vector> solve(const List<double>& signs, const List<double>& weights, Span<double> cs,
                     const Executor& executor) const {
    List<Vector> path(cs.size());
    SvmDual<Dense> dual(products_, signs, weights);
    Index next = 0;
    for (; next < cs.size() && dual.solve(cs[next]); ++next)
      path[next] = expand(dual.intercept(), dual.coefficients());
    if (next == cs.size()) return path;

    // If K = LLᵀ, the same fit comes from the few columns of L, with γ = Lᵀa.
    const Index size = rows_.size();
    Dense lower(size, size);
    for (Index i = 0; i < size; ++i) std::copy_n(products_[i], size, &lower(0, i));
    Eigen::LLT<Dense> cholesky;
    if (!factor_damped(cholesky, lower, Vector::Constant(size, 1e-14 * largest_))) return path;
    lower = cholesky.matrixL();
    const Scaling identity = Scaling::identity(size);
    const HingeRows<Dense> rows(lower, identity, sequence<Row>(size), signs);
    HingePath<Dense> reduced(rows, weights, penalty_factors(identity, identity, true), executor);
    // Damping moves margins by about 1e-11 c w |x|². With very many columns there is no other way.
    const double weight = weight_ / real(size);
    for (; next < cs.size() && (cs[next] * weight * largest_ < 1e4 || rows_.columns() >= 2000);
         ++next) {
      const Vector gamma = reduced.solve(cs[next]);
      if (gamma.size() == 0) continue;
      const Vector a = cholesky.matrixU().solve(Vector(gamma.tail(size)));
      path[next] = expand(gamma[0], a.data());
    }
    return path;
  }

 private:
  /// θ in the basis, for β = Xᵀa.
  Vector expand(double intercept, const double* a) const {
    const Panel amounts(rows_.size(), 1);
    std::copy_n(a, rows_.size(), amounts[0]);
    amounts.zero_padding(0);
    return rows_.expand({&intercept, 1}, amounts.all());
  }

  WideRows<Dense> rows_;
  double weight_;
  Panel products_;
  double largest_ = 0;
};

}  // namespace foldwise::detail
