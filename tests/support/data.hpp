#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "../../examples/made_up.hpp"
#include "foldwise/core/dataset.hpp"
#include "foldwise/core/random.hpp"

namespace fw = foldwise;

namespace support {

inline fw::Vector numbers(std::initializer_list<double> values) {
  return fw::detail::to_vector(values);
}

inline fw::IntVector integers(std::initializer_list<int> values) {
  return fw::detail::to_vector(values).cast<int>();
}

using made_up::normal_matrix;

struct Shape {
  fw::Index rows = 103;  ///< A prime, so that folds are unequal.
  fw::Index columns = 3;
  std::uint64_t seed = 1;
  int classes = 2;
};

/// A noisy curve of the first and last columns. Columns differ in offset and in units.
inline fw::Dataset<fw::Regression> noisy_curve(const Shape& shape = {}) {
  fw::Matrix x = normal_matrix(shape.rows, shape.columns, shape.seed);
  const fw::Vector y = x.col(0) + x.rightCols(1).cwiseAbs2() / 2 +
                       normal_matrix(shape.rows, 1, shape.seed + 1000) / 2;
  for (fw::Index j = 0; j < x.cols(); ++j) {
    x.col(j) = x.col(j).array() * static_cast<double>(1 + 2 * (j % 3)) + static_cast<double>(j % 4);
  }
  return fw::regression(x, y);
}

/// Equally large, overlapping classes: bands of the target of noisy_curve.
inline fw::Dataset<fw::Classification> noisy_classes(const Shape& shape = {}) {
  const auto curve = noisy_curve(shape);
  const fw::detail::Ranked ranked(fw::detail::to_list(curve.y()));
  return fw::classification(curve.x(), ranked.ranks * shape.classes / static_cast<int>(shape.rows));
}

template <fw::Task T>
fw::Dataset<T> noisy(const Shape& shape = {}) {
  if constexpr (std::same_as<T, fw::Regression>) {
    return noisy_curve(shape);
  } else {
    return noisy_classes(shape);
  }
}

}  // namespace support
