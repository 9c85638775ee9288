#pragma once

#include <cmath>
#include <concepts>
#include <memory>
#include <utility>

#include "foldwise/estimators/linear/curvature.hpp"

namespace foldwise::detail {

/// What is known of a loss at one θ. The penalty is no part of it, so it serves every c.
template <class Dense>
struct Evaluation {
  VectorOf<Dense> theta = {};
  double loss = 0;
  VectorOf<Dense> gradient = {};
  bool exact = false;  ///< Summed in double. Any other only steers, and cannot end a search.
  std::shared_ptr<const Curvature<Dense>> curvature = nullptr;
};

/// The whole of some parts of the rows, all evaluated at one θ and with their Hessians.
template <class Dense>
Evaluation<Dense> whole_of(const List<Evaluation<Dense>>& parts) {
  Evaluation<Dense> whole = parts[0];
  Curvature<Dense> curvature = *whole.curvature;
  for (Index i = 1; i < parts.size(); ++i) {
    whole.loss += parts[i].loss;
    whole.gradient += parts[i].gradient;
    curvature.grams += parts[i].curvature->grams;
    curvature.noise += parts[i].curvature->noise;
  }
  whole.curvature = std::make_shared<const Curvature<Dense>>(std::move(curvature));
  return whole;
}

/// The loss at `at`, from its gradient and an evaluation nearby.
template <class Dense>
double loss_near(const Evaluation<Dense>& known, const Evaluation<Dense>& at) {
  return known.loss + (at.gradient + known.gradient).dot(at.theta - known.theta) / 2;
}

/// The evaluation a share of the way from one point to another, if the loss is quadratic there.
template <class Dense>
Evaluation<Dense> between(const Evaluation<Dense>& from, const Evaluation<Dense>& to,
                          double share) {
  Evaluation<Dense> at{from.theta + share * (to.theta - from.theta), 0,
                       from.gradient + share * (to.gradient - from.gradient), to.exact};
  at.loss = loss_near(to, at);
  return at;
}

/// Where the gradient of loss plus penalty should vanish, by Anderson's extrapolation: a Newton
/// step from the affine combination of the known points whose Newton step is shortest. Points that
/// lie along a smooth path cancel the higher derivatives too.
template <class Dense, std::invocable<VectorOf<Dense>> Solve>
VectorOf<Dense> extrapolate(const List<Evaluation<Dense>>& known, const VectorOf<Dense>& penalty,
                            const Solve& solve) {
  const auto newton_step = [&](const Evaluation<Dense>& at) {
    return solve(-at.gradient - penalty.cwiseProduct(at.theta));
  };
  const VectorOf<Dense> last_step = newton_step(known.back());
  VectorOf<Dense> step = last_step;
  VectorOf<Dense> point = known.back().theta;
  // Gram-Schmidt on the changes of the step, with the moves of θ that cause them.
  List<VectorOf<Dense>> changes;
  List<VectorOf<Dense>> moves;
  for (Index i = known.size() - 2; i >= 0; --i) {
    VectorOf<Dense> change = newton_step(known[i]) - last_step;
    VectorOf<Dense> move = known[i].theta - known.back().theta;
    for (Index j = 0; j < changes.size(); ++j) {
      const double along = changes[j].dot(change);
      change -= along * changes[j];
      move -= along * moves[j];
    }
    // A change that is mostly rounding, or would take a long lever, is left out.
    const double length = change.norm();
    if (!(length > (known[i].exact ? 1e-9 : 1e-5)) ||
        std::abs(change.dot(step)) > 10 * square(length))
      continue;
    changes.push_back(change *= 1 / length);
    moves.push_back(move *= 1 / length);
    const double along = change.dot(step);
    step -= along * change;
    point -= along * move;
  }
  return point + step;
}

}  // namespace foldwise::detail
