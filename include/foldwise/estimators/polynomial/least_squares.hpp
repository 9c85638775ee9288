#pragma once

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <memory>

#include "foldwise/core/list.hpp"
#include "foldwise/estimators/polynomial/gram_factor.hpp"

namespace foldwise::detail {

/// The solvers of min |Aγ - y|² + ridge |Tγ|², where A's first column is the intercept's.
/// A template, so that only programs that fit a polynomial pay to compile the decompositions.
template <class Dense = Matrix>
struct LeastSquares {
  using Column = VectorOf<Dense>;

  struct Solution {
    Column coefficients;
    Index rank = 0;
    Dense root = {};  ///< On request, W with W Wᵀ = (AᵀA + ridge TᵀT)⁻¹: |aᵀW|² is a's leverage.
    /// The factor of the normal equations, if the coefficients still need refining with it.
    std::shared_ptr<const GramFactor<Dense>> rough = {};
  };

  /// A column that others explain to within this share of its length is dependent.
  static constexpr double dependence = 1e-11;

  /// Solves from the triangle R of A and the matching part of Qᵀy. `change()` gives T without the
  /// intercept. With no ridge, dependent columns get the coefficients of least |Tγ|.
  template <class Change>
  static Solution by_triangle(const Dense& upper, const Column& right, double ridge,
                              const Change& change, bool with_root) {
    const Index size = upper.cols() - 1;
    const Column lengths = upper.colwise().norm().transpose();
    if (ridge == 0 && (upper.diagonal().array().abs() > 1e-7 * lengths.array()).all()) {
      return {solve_upper(upper, right), upper.cols(),
              with_root ? inverse_of_upper(upper) : Dense()};
    }
    // Past its first row and column, R is the triangle of the centred columns.
    Dense centred = upper.bottomRightCorner(size, size);
    Column target = right.tail(size);
    drop_dependent_rows(centred, target, lengths.tail(size));
    Solution slopes{Column::Zero(size), 0, Dense(size, 0)};
    if (centred.rows() > 0) {
      slopes = ridge > 0 ? penalized(centred, target, std::sqrt(ridge) * change(), with_root)
                         : shortest_after(centred, target, change(), with_root);
    }
    const Column means = upper.row(0).tail(size).transpose() / upper(0, 0);
    Solution solution{Column(size + 1), centred.rows() + 1};
    solution.coefficients << right[0] / upper(0, 0) - means.dot(slopes.coefficients),
        slopes.coefficients;
    if (with_root) {
      const Index columns = slopes.root.cols();
      solution.root.setZero(size + 1, columns + 1);
      solution.root(0, 0) = 1 / upper(0, 0);
      for (Index j = 0; j < columns; ++j) solution.root(0, j + 1) = -means.dot(slopes.root.col(j));
      solution.root.bottomRightCorner(size, columns) = slopes.root;
    }
    return solution;
  }

  /// Replaces the system by one with the same least-squares solutions and independent rows.
  static void drop_dependent_rows(Dense& system, Column& right, Column lengths) {
    if (system.size() == 0) return;
    for (double& length : lengths) length = length > 0 ? length : 1;
    const Pivoted qr(Dense(system * lengths.cwiseInverse().asDiagonal()));
    const Index most = std::min(system.rows(), system.cols());
    Index rank = 0;
    while (rank < most && std::abs(qr.matrixQR()(rank, rank)) > dependence) ++rank;
    right = reflect(qr, right, true).col(0).head(rank);
    system.setZero(rank, system.cols());
    for (Index j = 0; j < system.cols(); ++j) {
      const Index column = qr.colsPermutation().indices()[j];
      const Index height = std::min(rank, j + 1);
      system.col(column).head(height) = qr.matrixQR().col(j).head(height) * lengths[column];
    }
  }

  /// The shortest solutions of a system whose rows are independent, a column per right-hand side.
  static Dense shortest(const Dense& system, const Dense& right) {
    const Pivoted qr(Dense(system.transpose()));
    const Index rank = system.rows();
    const Dense inverse = inverse_of_upper(qr.matrixQR().topRows(rank));
    Dense pivoted(rank, right.cols());
    for (Index i = 0; i < rank; ++i) pivoted.row(i) = right.row(qr.colsPermutation().indices()[i]);
    Dense padded = Dense::Zero(system.cols(), right.cols());
    padded.topRows(rank) = inverse.transpose().lazyProduct(pivoted);
    return reflect(qr, padded, false);
  }

 private:
  using Pivoted = Eigen::ColPivHouseholderQR<Dense>;

  static Dense solve_upper(const Dense& upper, Dense right) {
    upper.template triangularView<Eigen::Upper>().solveInPlace(right);
    return right;
  }
  static Dense inverse_of_upper(const Dense& upper) {
    return solve_upper(upper, Dense::Identity(upper.rows(), upper.rows()));
  }

  /// Qᵀ values or Q values. Eigen's householderQ() does the same, but takes seconds to compile.
  static Dense reflect(const Pivoted& qr, Dense values, bool transposed) {
    const Index count = qr.hCoeffs().size();
    for (Index step = 0; step < count; ++step) {
      const Index k = transposed ? step : count - 1 - step;
      const auto vector = qr.matrixQR().col(k).tail(values.rows() - k - 1);
      for (Index j = 0; j < values.cols(); ++j) {
        auto tail = values.col(j).tail(vector.size());
        const double amount = qr.hCoeffs()[k] * (values(k, j) + vector.dot(tail));
        values(k, j) -= amount;
        tail -= amount * vector;
      }
    }
    return values;
  }

  static Solution shortest_after(const Dense& system, const Column& right, const Dense& change,
                                 bool with_root) {
    const Dense inverse = inverse_of_upper(change);
    const Dense changed = system * inverse;
    const auto solve = [&](const Dense& sides) {
      return solve_upper(change, shortest(changed, sides));
    };
    return {solve(right), system.rows(),
            with_root ? solve(Dense::Identity(system.rows(), system.rows())) : Dense()};
  }

  /// QR of the rows stacked on the penalty's, which may differ from them by many orders. Sorting
  /// rows by size and pivoting columns keeps every row's own accuracy (Cox and Higham).
  static Solution penalized(const Dense& system, const Column& right, const Dense& penalty,
                            bool with_root) {
    const Index size = system.cols();
    Dense stacked(system.rows() + size, size + 1);
    stacked << system, right, penalty, Column::Zero(size);
    const Column largest = stacked.leftCols(size).cwiseAbs().rowwise().maxCoeff();
    List<Index> order = sequence(stacked.rows());
    sort_by(order, [&](Index row) { return -largest[row]; });
    Dense sorted(stacked.rows(), stacked.cols());
    for (Index i = 0; i < order.size(); ++i) sorted.row(i) = stacked.row(order[i]);

    const Pivoted qr(Dense(sorted.leftCols(size)));
    const Dense upper = qr.matrixQR().topRows(size);
    const auto unpivoted = [&](const Dense& rows) {
      Dense result(rows.rows(), rows.cols());
      for (Index i = 0; i < size; ++i) result.row(qr.colsPermutation().indices()[i]) = rows.row(i);
      return result;
    };
    return {unpivoted(solve_upper(upper, reflect(qr, sorted.col(size), true).topRows(size))),
            system.rows(), with_root ? unpivoted(inverse_of_upper(upper)) : Dense()};
  }
};

}  // namespace foldwise::detail
