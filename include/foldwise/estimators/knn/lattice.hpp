#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "foldwise/core/numeric/integer_packs.hpp"
#include "foldwise/estimators/knn/neighbours.hpp"
#include "foldwise/estimators/knn/points.hpp"

namespace foldwise::detail::knn {

using Code = std::int16_t;

inline std::int32_t squared_length(const Code* code, Index width) {
  std::int32_t sum = 0;
  for (Index first = 0; first < width; first += 8) {
    for (Index j = 0; j < 8; ++j) sum += code[first + j] * code[first + j];
  }
  return sum;
}

/// Rounds scaled points to integer codes, whose squared distances are exact in 32 bits. A point
/// outside a ball around the rows is first drawn onto it. That brings no two points further apart,
/// so the distance between codes always bounds the true one from below.
template <class = void>
class Lattice {
 public:
  /// Of the ball, in steps. Twice a code must fit in a Code.
  static constexpr double radius = 16000;

  Lattice(const Points<>& points, Span<Row> rows, const Scaling& scaling)
      : columns_(scaling.columns()), difference_(scaling, 0), centre_(difference_.size(), 0.0) {
    // A median is safe from outliers, and makes most codes of a sparse column zero.
    const double* sample[27];
    for (Index i = 0; i < 27; ++i) sample[i] = points[rows[(2 * i + 1) * rows.size() / 54]];
    for (Index j = 0; j < columns_; ++j) {
      double values[27];
      for (Index i = 0; i < 27; ++i) values[i] = scaling.filled(sample[i][j], j);
      centre_[j] = rough_median(values);
    }
    // The ball has room for new points, but a few outliers must not cost the rest their precision.
    List<double> some;
    for (Index i = 0, stride = rows.size() / 256 | 1; i < rows.size(); i += stride) {
      const double squared = difference_.squared_length(points[rows[i]], centre_.data());
      if (squared > 0 && is_finite(squared)) some.push_back(std::sqrt(squared));
    }
    if (some.empty()) some.push_back(1);
    const auto decile = some.end() - 1 - some.size() / 10;
    std::nth_element(some.begin(), decile, some.end());
    const double extent = std::min(2 * *std::max_element(decile, some.end()), 16 * *decile);
    step_ = std::clamp(extent, 1e-130, 1e140) / radius;
  }

  Index pairs() const { return divide_up(columns_, 2); }
  Index width() const { return round_up(columns_, 8); }  ///< Of a code with its padding.
  /// Steps per unit of a column. A constant column has none.
  double steps(Index column) const { return difference_.factor(column) / step_; }
  double step() const { return step_; }
  /// The most by which rounding moves a distance, in steps, with a margin for holding it in a
  /// float.
  double error() const { return std::sqrt(real(columns_)) + 0.1; }

  /// Whether the ball holds a code of this squared length and its nearby rows, none drawn onto it.
  bool surrounds(std::int32_t squared, Span<Nearby<float>> nearby) const {
    return std::sqrt(squared) + error() + (nearby.empty() ? 0 : nearby.back().distance) < radius;
  }

  /// `code` has the width, and starts as zeros.
  void encode(const double* point, Code* code) const {
    difference_.with([&](const auto& difference) __attribute__((always_inline)) {
      const double* const centre = centre_.data();
      const Index size = difference_.size();
      const auto away = [&](Index j) __attribute__((always_inline)) {
        const Doubles most = Doubles::all(1e145);  // Keeps the length finite.
        return min(max(difference(point, centre, j), -most), most);
      };
      Doubles squares{};
      for (Index j = 0; j < size; j += 4) {
        const Doubles part = away(j);
        squares = mul_add(part, part, squares);
      }
      const double squared = squares.sum();
      const Doubles factor =
          Doubles::all(squared > square(radius * step_) ? radius / std::sqrt(squared) : 1 / step_);
      for (Index j = 0; j < size; j += 4) store_rounded(away(j) * factor, code + j);
    });
  }

 private:
  /// Medians of three, three times over.
  static double rough_median(double (&values)[27]) {
    for (Index count = 9; count > 0; count /= 3) {
      for (Index i = 0; i < count; ++i) {
        const double a = values[i];
        const double b = values[i + count];
        values[i] = std::max(std::min(a, b), std::min(std::max(a, b), values[i + 2 * count]));
      }
    }
    return values[0];
  }

  Index columns_ = 0;
  ScaledDifference<> difference_;
  List<double> centre_;
  double step_ = 1;
};

}  // namespace foldwise::detail::knn
