#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/estimators/linear/hinge_set.hpp"

namespace foldwise::detail {

/// The steps at which rows reach the margin along a direction, nearest first. Few are asked for, so
/// they are not sorted: they stand in a square, and each column's least is kept.
template <class Dense = Matrix>
class HingeKinks {
 public:
  void find(const HingeSet<Dense>& set) {
    height_ = set.height();
    columns_ = round_up(static_cast<Index>(std::sqrt(real(height_))) + 1, Doubles::size);
    steps_.resize(height_);
    least_.resize(columns_);
    vectorized([&]() __attribute__((always_inline)) {
      const double* shortfalls = set.shortfalls.data();
      const double* motions = set.motions.data();
      const double* signs = set.sides.data();
      double* steps = steps_.data();
      const Index height = height_;
      const Index columns = columns_;
      for (Index column = 0; column < columns; column += Doubles::size) {
        Doubles least = Doubles::all(infinity);
        for (Index i = column; i < height; i += columns) {
          const Doubles side = Doubles::load(signs + i);
          const Doubles speed = side * Doubles::load(motions + i);
          const Doubles distance = max(side * Doubles::load(shortfalls + i), Doubles{});
          const Doubles step = select(Doubles{} < speed, distance / speed, Doubles::all(infinity));
          step.store(steps + i);
          least = min(least, step);
        }
        least.store(&least_[column]);
      }
    });
  }

  /// Removes the nearest, and gives its step and row. The step is infinite if none is left.
  std::pair<double, Index> pop() {
    const auto [step, column] = least_of(least_, 0, 1);
    if (!is_finite(step)) return {step, -1};
    const Index row = least_of(steps_, column, columns_).second;
    steps_[row] = infinity;
    least_[column] = least_of(steps_, column, columns_).first;
    return {step, row};
  }

 private:
  static std::pair<double, Index> least_of(const List<double>& values, Index first, Index stride) {
    // As integers, numbers without a sign keep their order and are compared without a branch.
    std::uint64_t least = infinity_bits;
    Index where = first;
    for (Index i = first; i < values.size(); i += stride) {
      const std::uint64_t bits = magnitude_bits(values[i]);
      where = bits < least ? i : where;
      least = std::min(least, bits);
    }
    return {std::bit_cast<double>(least), where};
  }

  Index height_ = 0;
  Index columns_ = 0;
  List<double> steps_, least_;
};

}  // namespace foldwise::detail
