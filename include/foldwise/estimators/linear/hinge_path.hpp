#pragma once

#include <optional>
#include <utility>

#include "foldwise/estimators/linear/hinge_fit.hpp"

namespace foldwise::detail {

/// Solves one set of rows for one c after another, each from the solution for the last.
template <class Dense = Matrix>
class HingePath {
  using Vector = VectorOf<Dense>;

 public:
  using Point = HingePoint<Dense>;

  /// The penalty is `factors` / c.
  HingePath(const HingeRows<Dense>& rows, Span<double> weights, Vector factors,
            const Executor& executor)
      : rows_(rows), weights_(weights), factors_(std::move(factors)), executor_(executor) {}

  /// Where the last solution was found, if it was.
  const std::optional<Point>& point() const { return point_; }

  /// The optimal θ, or an empty one if there was no convergence. A `guess` replaces the last
  /// solution as the start.
  Vector solve(double c, const Vector& guess = {}) {
    const HingeProblem<Dense> problem{rows_, weights_, rows_.padded(factors_ / c)};
    if (guess.size() > 0) point_ = Point::at(problem, rows_.padded(guess), executor_);
    const bool cold = !point_;
    if (cold) point_ = HingeFit<Dense>::cold_start(problem, executor_);
    HingeFit<Dense> fit(problem, *point_, executor_);
    Vector theta = fit.solve();
    if (theta.size() > 0) {
      fit.keep_point();
      return theta;
    }
    point_.reset();
    return cold ? theta : solve(c);
  }

 private:
  const HingeRows<Dense>& rows_;
  Span<double> weights_;
  Vector factors_;
  const Executor& executor_;
  std::optional<Point> point_;
};

}  // namespace foldwise::detail
