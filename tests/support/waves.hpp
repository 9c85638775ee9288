#pragma once

#include <cmath>
#include <vector>

#include "foldwise/resample/user_splits.hpp"
#include "support/data.hpp"

namespace support {

/// The rows that the scripts in fixtures/ compute too. Columns 1 and 4 are noise.
inline fw::Dataset<fw::Regression> waves(fw::Index rows = 40, fw::Index first = 0) {
  fw::Matrix x(rows, 6);
  fw::Vector y(rows);
  for (fw::Index row = 0; row < rows; ++row) {
    const auto i = static_cast<double>(first + row + 1);
    for (int j = 0; j < 6; ++j) x(row, j) = std::sin(0.37 * i * i * (j + 1) + j);
    y[row] = 2 * x(row, 0) - x(row, 2) + 0.5 * x(row, 5) + x(row, 3) * x(row, 3) +
             0.6 * std::sin(7.7 * (i * i));
  }
  return fw::regression(x, y);
}

inline fw::Dataset<fw::Classification> wave_classes(int classes = 3) {
  const auto data = waves();
  const auto band = [&](double y) { return int{y >= -0.3} + int{classes == 3 && y >= 1.2}; };
  return fw::classification(data.x(), data.y().unaryExpr(band));
}

inline fw::FoldColumn wave_folds() {
  return fw::FoldColumn(
      fw::detail::map(fw::detail::sequence(40), [](fw::Index i) { return i % 4; }));
}

/// A matrix from a fixture that lists it row by row.
template <class Value>
fw::Matrix by_rows(const std::vector<Value>& values, fw::Index columns = 1) {
  return fw::detail::to_vector(values).reshaped(columns, std::ssize(values) / columns).transpose();
}

}  // namespace support
