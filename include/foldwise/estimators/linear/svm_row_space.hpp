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

namespace foldwise::detail {

/// With more columns than rows, β = Xᵀa, and a fit needs only the rows' products K = XXᵀ, where X
/// is centred and in the penalty's units.
template <class Dense = Matrix>
class RowSpace {
 public:
  /// `factors` are the penalty's, for the intercept and then each column of the basis.
  RowSpace(const Matrix& x, const Scaling& basis, const Sample& rows, const Vector& factors,
           const Executor& executor)
      : x_(x), basis_(basis), rows_(rows), factors_(factors), products_(rows.size(), rows.size()) {
    const Index size = rows.size();
    for (Index i = 0; i < size; ++i) products_.fill(i, 0);
    Panel some(panel_rows / 2, size);
    const Index stride = products_.all().stride;
    for (Index first = 0; first < x.cols(); first += panel_rows / 2) {
      some.set_rows(std::min(panel_rows / 2, x.cols() - first));
      const Columns to = some.all();
      for (Index j = 0; j < some.rows(); ++j) {
        const double scale = 1 / (basis.scale(first + j) * std::sqrt(factors[first + j + 1]));
        for_column(first + j, [&](Index i, double value) { to[i][j] = value * scale; });
      }
      for (Index i = 0; i < size; ++i) some.zero_padding(i);
      executor.parallel_if(size > 256).for_ranges(size, 96, [&](Index start, Index count) {
        add_cross_product(some.slice(start, size - start), some.slice(start, count),
                          products_[start] + start, stride, Part::lower);
      });
    }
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
    const double weight = basis_.weight / real(size);
    for (; next < cs.size() && (cs[next] * weight * largest_ < 1e4 || x_.cols() >= 2000); ++next) {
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
    Vector theta(x_.cols() + 1);
    theta[0] = intercept;
    for (Index j = 0; j < x_.cols(); ++j) {
      double sums[4] = {};
      for_column(j, [&](Index i, double value) { sums[i % 4] += value * a[i]; });
      theta[j + 1] = (sums[0] + sums[1] + sums[2] + sums[3]) / (basis_.scale(j) * factors_[j + 1]);
    }
    return theta;
  }

  /// Calls visit(i, the centred value of the ith row).
  template <std::invocable<Index, double> Visit>
  void for_column(Index column, const Visit& visit) const {
    const double* values = x_.data() + column * x_.rows();
    const double centre = basis_.mean[column];
    const bool gaps = basis_.gaps;
    for (Index i = 0, size = rows_.size(); i < size; ++i) {
      const double value = values[rows_[i]];
      visit(i, gaps && is_nan(value) ? 0 : value - centre);
    }
  }

  const Matrix& x_;
  const Scaling& basis_;
  const Sample& rows_;
  const Vector& factors_;
  Panel products_;
  double largest_ = 0;
};

}  // namespace foldwise::detail
