#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/simd.hpp"

namespace foldwise {

/// The distance between two rows: finite and not negative.
template <class D>
concept DistancePolicy = std::is_invocable_r_v<double, const D&, Span<double>, Span<double>>;

namespace detail {

/// The sum of term(a, b) over the coordinates, where term(0, 0) is 0.
template <class Term>
double sum_over_coordinates(Span<double> a, Span<double> b, const Term& term) {
  return vectorized([&]() __attribute__((always_inline)) {
    Doubles sums{};
    Index j = 0;
    for (; j + 4 <= a.size(); j += 4) sums += term(Doubles::load(&a[j]), Doubles::load(&b[j]));
    double sum = sums.sum();
    for (; j < a.size(); ++j) sum += term(Doubles::all(a[j]), Doubles::all(b[j]))[0];
    return sum;
  });
}

inline double squared_distance(Span<double> a, Span<double> b) {
  return sum_over_coordinates(a, b,
                              [](const Doubles& x, const Doubles& y) { return (x - y) * (x - y); });
}

}  // namespace detail

struct Euclidean {
  double operator()(Span<double> a, Span<double> b) const {
    return std::sqrt(detail::squared_distance(a, b));
  }
};

struct Manhattan {
  double operator()(Span<double> a, Span<double> b) const {
    using detail::Doubles;
    return detail::sum_over_coordinates(
        a, b, [](const Doubles& x, const Doubles& y) { return abs(x - y); });
  }
};

/// One minus the cosine of the angle. A row of zeros is at distance 1 from everything.
struct Cosine {
  /// Called once on each row before any distance is taken.
  static void normalize(double* row, Index size) {
    double squares = 0;
    for (Index j = 0; j < size; ++j) squares += row[j] * row[j];
    for (Index j = 0; squares > 0 && j < size; ++j) row[j] /= std::sqrt(squares);
  }

  /// For unit vectors this is half the squared distance, which does not cancel at small angles.
  double operator()(Span<double> a, Span<double> b) const {
    const auto zero = [](Span<double> row) {
      return std::all_of(row.data(), row.data() + row.size(), [](double v) { return v == 0; });
    };
    if (zero(a) || zero(b)) return 1;
    const double distance = detail::squared_distance(a, b) / 2;
    return distance < detail::square(8 * detail::epsilon) ? 0 : distance;
  }
};

}  // namespace foldwise
