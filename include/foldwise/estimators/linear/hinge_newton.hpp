#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/linear/damped_cholesky.hpp"
#include "foldwise/estimators/linear/hinge_set.hpp"

namespace foldwise::detail {

/// Newton steps on a smoothed hinge, which bring θ near the optimum when many rows have yet to
/// cross the margin. Over a band of shortfalls of a given breadth, the hinge's derivative rises
/// evenly from 0 to 1, so only rows in that band enter the Hessian.
template <class Dense = Matrix>
class HingeNewton {
  using Vector = VectorOf<Dense>;

 public:
  struct Step {
    Index band = 0;        ///< How many rows were in it; none if there was no step.
    bool settled = false;  ///< Rows moved little beside the band's breadth.
    bool strayed = false;  ///< It was cut short, where the set is no longer to be trusted.
  };

  HingeNewton(const HingeProblem<Dense>& problem, HingeSet<Dense>& set, Vector& theta,
              const Executor& executor)
      : penalty_(problem.penalty),
        unknowns_(problem.rows.unknowns()),
        set_(set),
        theta_(theta),
        executor_(executor),
        panel_(panel_rows / 2, unknowns_) {}

  /// `pull` is Σ w z over the short rows outside the set.
  Step step(const Vector& pull, double breadth) {
    stiffness_ = 1 / breadth;
    band_ = positions_where(set_.size(),
                            [&](Index i) { return std::abs(set_.shortfalls[i]) < breadth / 2; });
    const Index count = band_.size();
    const Vector smooth = penalty_.cwiseProduct(theta_) - pull;
    Vector direction = -smooth;  // The negated gradient, at first.
    const auto multiplier = [&](Index i) {
      return set_.weights[i] * std::min(std::max(0.5 + stiffness_ * set_.shortfalls[i], 0.0), 1.0);
    };
    add_in_stripes(direction, set_.size(), set_.z.stripe(), executor_,
                   [&](Index first, Index some, Vector& sum) {
                     set_.z.add_up(first, first + some, multiplier, sum.data());
                   });
    if (count == 0 || !factor_damped(cholesky_, hessian(), penalty_.head(unknowns_))) return {};
    direction.head(unknowns_) = cholesky_.solve(Vector(direction.head(unknowns_)));

    executor_.for_ranges(set_.size(), set_.z.stripe(), [&](Index first, Index some) {
      set_.aim(direction, first, first + some);
    });
    double length =
        line_search(smooth.dot(direction), penalty_.cwiseProduct(direction).dot(direction));
    if (!is_finite(length * direction.norm())) return {};
    Step step{count};
    const double trusted = set_.trusted(length);
    step.strayed = std::exchange(length, trusted) > trusted;
    set_.advance(length);
    theta_ += length * direction;
    Index moved = 0;
    for (const Index i : band_) moved += Index{std::abs(length * set_.motions[i]) > breadth * 0.4};
    step.settled = 3 * moved < count && length > 0.3;
    return step;
  }

 private:
  /// The lower triangle, from a sample of the band. Long and heavy rows are the likeliest in it.
  Dense hessian() {
    const auto importance = [&](Index i) { return set_.weights[i] / square(set_.closeness[i]); };
    double total = 0;
    for (const Index i : band_) total += importance(i);
    const Index wanted = 64 + 16 * unknowns_;
    const double spacing = band_.size() <= wanted ? 0 : total / real(wanted);
    Dense sum = Dense::Zero(unknowns_, unknowns_);
    Index count = 0;
    const auto flush = [&] {
      panel_.set_rows(std::exchange(count, 0));
      for (Index j = 0; j < unknowns_; ++j) panel_.zero_padding(j);
      add_gram(panel_.all(), sum);
    };
    double credit = spacing / 2;
    for (const Index i : band_) {
      const double chance = spacing > importance(i) ? importance(i) / spacing : 1;
      credit += chance * spacing;
      if (credit < spacing) continue;
      credit -= spacing;
      const double factor = std::sqrt(stiffness_ * set_.weights[i] / chance);
      const Columns to = panel_.all();
      const double* z = set_.z[i];
      for (Index j = 0; j < to.count; ++j) to[j][count] = factor * z[j];
      if (++count == panel_rows / 2) flush();
    }
    flush();
    return sum;
  }

  /// The zero of a rising, piecewise linear slope: Newton's method, kept inside a bracket. The
  /// arguments are those of the terms outside the set.
  double line_search(double slope, double curvature) const {
    double low = 0;
    double high = infinity;
    double step = 1;
    for (int trial = 0; trial < 40; ++trial) {
      const auto [pull, bend] = vectorized([&]() __attribute__((always_inline)) {
        Doubles first{};
        Doubles second{};
        for (Index i = 0; i < set_.height(); i += Doubles::size) {
          const Doubles speed = Doubles::load(&set_.motions[i]);
          const Doubles shortfall = Doubles::load(&set_.shortfalls[i]) - Doubles::all(step) * speed;
          const Doubles share = mul_add(Doubles::all(stiffness_), shortfall, Doubles::all(0.5));
          const Doubles clipped = min(max(share, Doubles{}), Doubles::all(1));
          const Doubles weighted = Doubles::load(&set_.weights[i]) * speed;
          first = mul_add(weighted, clipped, first);
          second = mul_add(weighted, select(clipped == share, speed, Doubles{}), second);
        }
        return std::pair(first.sum(), second.sum());
      });
      const double here = slope + step * curvature - pull;
      if (here == 0) return step;
      (here < 0 ? low : high) = step;
      const double second = curvature + stiffness_ * bend;
      const double newton = second > 0 ? step - here / second : -1;
      if (std::abs(newton - step) <= 0.02 * step) return newton;
      step = newton > low && newton < high ? newton
             : !is_finite(high)            ? 2 * step
                                           : (low + high) / 2;
    }
    return low;
  }

  const Vector& penalty_;
  Index unknowns_;
  HingeSet<Dense>& set_;
  Vector& theta_;
  const Executor& executor_;
  Panel panel_;
  List<Index> band_;
  Eigen::LLT<Dense> cholesky_;
  double stiffness_ = 1;
};

}  // namespace foldwise::detail
