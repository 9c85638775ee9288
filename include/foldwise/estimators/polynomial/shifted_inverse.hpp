#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <optional>

#include "foldwise/estimators/polynomial/gram_factor.hpp"

namespace foldwise::detail {

/// The diagonal of (K + s I)⁻¹ and its product with a vector y, at n² for each shift s.
/// K = Q T Qᵀ with T tridiagonal, and T + s I = L D Lᵀ with L bidiagonal. So the inverse is
/// W D⁻¹ Wᵀ, where each column of W = Q L⁻ᵀ follows from the one before.
template <class Dense = Matrix>
class ShiftedInverse {
 public:
  using Column = typename GramFactor<Dense>::Column;

  struct Parts {
    Column diagonal = {};
    Column solution = {};
  };

  /// Reads the lower triangle of K.
  ShiftedInverse(const Dense& gram, const Column& right) : along_(gram.rows()) {
    const Index size = gram.rows();
    const Eigen::Tridiagonalization<Dense> reduced(gram);
    const Column strengths = reduced.householderCoefficients();
    bands_ = reduced.packedMatrix();
    // Eigen's matrixQ() does the same, but takes seconds to compile.
    basis_.setIdentity(size, size);
    for (Index k = size - 1; k-- > 0;) {
      Column mirror = bands_.col(k).tail(size - k - 1);
      mirror[0] = 1;
      for (Index j = k + 1; j < size; ++j) {
        auto tail = basis_.col(j).tail(mirror.size());
        tail -= (strengths[k] * mirror.dot(tail)) * mirror;
      }
    }
    for (Index k = 0; k < size; ++k) {
      along_[k] = basis_.col(k).dot(right);
      norm_ = std::max(norm_, bands_(k, k) + 2 * std::abs(before(k)));
    }
  }

  /// Nothing, if 8 digits are not certain.
  std::optional<Parts> at(double shift) const {
    const Index size = along_.size();
    Parts parts{Column::Zero(size), Column::Zero(size)};
    Column column = Column::Zero(size);
    double pivot = 1;
    double along = 0;
    for (Index k = 0; k < size; ++k) {
      const double multiplier = before(k) / pivot;
      pivot = bands_(k, k) + shift - multiplier * before(k);
      if (!is_finite(pivot) || pivot <= 0) return std::nullopt;
      column = basis_.col(k) - multiplier * column;
      along = along_[k] - multiplier * along;
      parts.diagonal += (1 / pivot) * column.cwiseAbs2();
      parts.solution += (along / pivot) * column;
    }
    // The inverse's trace bounds its norm.
    if ((norm_ + shift) * parts.diagonal.sum() * least_rcond > 1) return std::nullopt;
    return parts;
  }

 private:
  /// The entry of T to the left of its diagonal.
  double before(Index k) const { return k > 0 ? bands_(k, k - 1) : 0; }

  Dense bands_;   ///< T, above the reflections that make Q.
  Dense basis_;   ///< Q.
  Column along_;  ///< Qᵀ y.
  double norm_ = 0;
};

}  // namespace foldwise::detail
