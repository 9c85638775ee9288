#pragma once

#include <algorithm>
#include <utility>

#include "foldwise/estimators/linear/curvature.hpp"

namespace foldwise::detail {

/// The memory of L-BFGS: recent steps, and how each changed the gradient.
template <class Dense = Matrix>
class Secants {
 public:
  static constexpr Index most = 20;

  void remember(VectorOf<Dense> step, VectorOf<Dense> change, Index room = most) {
    const double curvature = step.dot(change);
    if (!(curvature > 0)) return;
    while (pairs_.size() >= room) pairs_.erase(pairs_.begin());
    pairs_.push_back({std::move(step), std::move(change), curvature});
  }

  /// A Hessian from far away is mostly off by a factor, and the latest step measures it.
  void rescale(const Preconditioner<Dense>& preconditioner) {
    if (pairs_.empty()) return;
    const Pair& last = pairs_.back();
    scale_ = last.curvature / last.change.dot(preconditioner.solve(last.change));
  }

  /// The same, but only if the Hessian has more curvature than the loss now has.
  void lengthen(const Preconditioner<Dense>& preconditioner) {
    const double before = scale_;
    rescale(preconditioner);
    scale_ = std::max(scale_, before);
  }

  void stretch(double factor) { scale_ *= factor; }

  /// Makes them those of an objective whose penalty has risen by `rise`.
  void add_penalty(const VectorOf<Dense>& rise) {
    for (Pair& pair : std::exchange(pairs_, {})) {
      pair.change += rise.cwiseProduct(pair.step);
      remember(std::move(pair.step), std::move(pair.change));
    }
  }

  /// The two-loop recursion.
  VectorOf<Dense> solve(const Preconditioner<Dense>& preconditioner, VectorOf<Dense> right) const {
    double amounts[most];
    for (Index i = pairs_.size() - 1; i >= 0; --i) {
      amounts[i] = pairs_[i].step.dot(right) / pairs_[i].curvature;
      right -= amounts[i] * pairs_[i].change;
    }
    right = preconditioner.solve(std::move(right));
    right *= scale_;
    for (Index i = 0; i < pairs_.size(); ++i)
      right -= (pairs_[i].change.dot(right) / pairs_[i].curvature - amounts[i]) * pairs_[i].step;
    return right;
  }

 private:
  struct Pair {
    VectorOf<Dense> step = {}, change = {};
    double curvature = 0;
  };

  List<Pair> pairs_ = {};
  double scale_ = 1;
};

}  // namespace foldwise::detail
