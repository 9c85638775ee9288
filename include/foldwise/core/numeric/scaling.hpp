#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include "foldwise/core/data.hpp"
#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// The weighted mean and population deviation of each column of some rows.
struct Scaling {
  List<double> mean;
  List<double> deviation;  ///< Exactly 0 for a constant column.
  double weight = 0;       ///< Of all the rows.
  bool gaps = false;       ///< The data has NaNs, which stand for the column's mean.

  static Scaling identity(Index columns) {
    return {List<double>(columns, 0.0), List<double>(columns, 1.0)};
  }

  Index columns() const { return mean.size(); }
  bool constant(Index column) const { return deviation[column] == 0; }
  double scale(Index column) const { return constant(column) ? 1 : deviation[column]; }
  double filled(double value, Index column) const {
    return gaps && is_nan(value) ? mean[column] : value;
  }
  Matrix with_gaps_filled(Matrix x) const {
    for (Index j = 0; gaps && j < x.cols(); ++j) {
      for (Index i = 0; i < x.rows(); ++i) x(i, j) = filled(x(i, j), j);
    }
    return x;
  }

  /// Writes the standardised values of some rows of x, from column `first` on, and zeroes the
  /// padding.
  template <std::floating_point Scalar>
  void load(const Matrix& x, Span<Row> rows, ColumnsOf<Scalar> out, Index first = 0) const {
    const Index count = rows.size();
    const Row* at = rows.data();
    Row skips = 0;
    for (Index i = 1; i < count; ++i) skips |= at[i] - at[i - 1] - 1;
    const Index adjacent = skips == 0 && !gaps ? count : 0;
    vectorized([=, this, &x]() __attribute__((always_inline)) {
      for (Index column = first; column < std::min(columns(), first + out.count); ++column) {
        const double* from = x.data() + column * x.rows();
        const double centre = mean[column];
        const double factor = 1 / scale(column);
        Scalar* to = out[column - first];
        const auto standardised = [&](const Doubles& values) {
          return (values - Doubles::all(centre)) * Doubles::all(factor);
        };
        // The processor does not foresee the jump to another column.
        const double* ahead = x.data() + std::min(column + 3, columns() - 1) * x.rows();
        Index i = 0;
        for (const Index top = adjacent > 0 ? at[0] : 0; i + 16 <= adjacent; i += 16) {
          __builtin_prefetch(ahead + top + i);
          __builtin_prefetch(ahead + top + i + 8);
          unrolled<4>([&](Index v) {
            store_as(standardised(Doubles::load(from + top + i + 4 * v)), to + i + 4 * v);
          });
        }
        for (; gaps && i + 4 <= count; i += 4)
          store_as(zero_gaps(standardised(gather_pack(from, at + i))), to + i);
        for (; i + 4 <= count; i += 4) {
          __builtin_prefetch(ahead + at[i]);
          __builtin_prefetch(ahead + at[i + 2]);
          store_as(standardised(gather_pack(from, at + i)), to + i);
        }
        for (; i < count; ++i)
          to[i] = static_cast<Scalar>((filled(from[at[i]], column) - centre) * factor);
        std::fill(to + count, to + out.height, Scalar{0});
      }
    });
  }
};

/// A middle value of a column, and how far values lie from it, judged from about `wanted` rows. As
/// an actual value it makes a constant or mostly zero column exactly zero, and no outlier moves it.
inline std::pair<double, double> rough_centre_and_scale(const double* values, Index rows,
                                                        Index wanted = 100) {
  List<double> some;
  const Index step = std::max<Index>(1, rows / wanted) | 1;
  some.reserve(divide_up(rows, step));
  for (Index first = 0; first < rows; first += step) {
    // A column that is mostly gaps gives as many values as it can.
    const double* last = values + std::min(first + step, rows);
    const double* value = std::find_if_not(values + first, last, is_nan);
    if (value != last) some.push_back(*value);
  }
  if (some.empty()) return {0, 1};
  const auto middle = some.begin() + some.size() / 2;
  std::nth_element(some.begin(), middle, some.end());
  double distance = 0;
  for (const double value : some) distance += std::abs(value - *middle) / real(some.size());
  return {*middle, distance};
}

}  // namespace foldwise::detail
