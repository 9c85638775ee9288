#pragma once

#include <utility>

#include "foldwise/estimators/linear/evaluation.hpp"

namespace foldwise::detail {

/// An exact evaluation, with every row's slopes there. Close by, the gradient differs by a product
/// with the Hessian, which is so small that a pass in float leaves the sum as good as exact.
template <class Dense = Matrix>
class Tangent {
 public:
  Tangent(Index rows, Index margins) : slopes_(rows, margins) {}

  /// Where the exact pass is to leave the slopes.
  ColumnsOf<float> slopes() const { return slopes_.all(); }
  void touch(Evaluation<Dense> at) { at_ = std::move(at); }

  const VectorOf<Dense>& step_to(const VectorOf<Dense>& theta) { return step_ = theta - at_.theta; }

  /// What is neglected is about the square of the distance.
  bool reaches(const VectorOf<Dense>& theta) const { return (theta - at_.theta).norm() < 3e-4; }

  /// The evaluation at `theta`, given the Hessian times the step to it.
  Evaluation<Dense> at(const VectorOf<Dense>& theta, const VectorOf<Dense>& change) const {
    Evaluation<Dense> near{theta, 0, at_.gradient + change, true};
    near.loss = loss_near(at_, near);
    return near;
  }

 private:
  PanelOf<float> slopes_;
  Evaluation<Dense> at_ = {};
  VectorOf<Dense> step_ = {};
};

}  // namespace foldwise::detail
