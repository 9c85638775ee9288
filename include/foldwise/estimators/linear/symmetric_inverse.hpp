#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/plain_cholesky.hpp"

namespace foldwise::detail {

/// A rough inverse of a positive definite matrix. It takes three times as long to find as a
/// Cholesky factor, but applying it reads a quarter of the memory.
template <std::floating_point Scalar = float>
class SymmetricInverse {
 public:
  /// Added to the diagonal, as a share of it. Scalar could not hold the inverse of nearly dependent
  /// columns.
  static constexpr double damping = 1e-4;

  /// entry(i, j) is asked for i >= j.
  template <std::invocable<Index, Index> Entry>
  SymmetricInverse(Index size, const Entry& entry) {
    for (Index j = 0; j < size; ++j) scales_.push_back(1 / std::sqrt(entry(j, j)));
    const Index padded = round_up(size, P::size);
    const Panel lower(padded, padded);
    for (Index j = 0; j < padded; ++j) {
      lower.fill(j, 0);
      lower[j][j] = 1 + damping;
      for (Index i = j + 1; i < size; ++i) lower[j][i] = entry(i, j) * scales_[i] * scales_[j];
    }
    for (Index first = 0; sound_ && first < padded; first += block)
      sound_ = sweep(lower, first, std::min(block, padded - first));
    pack(lower);
  }

  /// False if the matrix was not positive definite.
  bool sound() const { return sound_; }

  /// Replaces `values` by the inverse times them.
  void apply(double* values) const {
    const Index size = scales_.size();
    double largest = 1e-290;
    for (Index j = 0; j < size; ++j) largest = std::max(largest, std::abs(values[j] *= scales_[j]));
    const PanelOf<Scalar> both(size, 2);
    for (const Index k : {0, 1}) both.fill(k, 0);
    for (Index j = 0; j < size; ++j) both[0][j] = static_cast<Scalar>(values[j] * (1 / largest));
    multiply_both_ways(both[0], both[1]);
    for (Index j = 0; j < size; ++j) values[j] = both[1][j] * largest * scales_[j];
  }

 private:
  using P = Pack<Scalar>;
  static constexpr Index block = 32;

  /// The sweep operator on a block of pivots D, with C the rest of their columns: D becomes -D⁻¹, C
  /// becomes CD⁻¹, and all else loses CD⁻¹Cᵀ. Sweeping every block leaves the negated inverse.
  static bool sweep(const Panel& lower, Index first, Index count) {
    const Index size = lower.columns();
    const auto at = [&](Index i, Index j) -> double& {
      return lower[std::min(i, j)][std::max(i, j)];
    };
    PlainCholesky<> pivots(count);
    const Panel columns(size, count);
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < size; ++i) columns[j][i] = at(i, first + j);
      columns.zero_padding(j);
      std::copy_n(columns[j] + first, count, &pivots(0, j));
    }
    if (!pivots.factor()) return false;
    const Panel inverse(count, count);
    for (Index j = 0; j < count; ++j) {
      auto unit = pivots.padded();
      unit[j] = 1;
      pivots.solve_padded(unit);
      std::copy_n(unit.data(), count, inverse[j]);
    }
    const Panel solved(size, count);
    multiply(columns.all(), inverse[0], inverse.all().stride, solved.all());
    Prefetch none;
    outer_products<double>(solved.all(), {columns[0], columns.all().stride, 1}, lower.all(),
                           Into::subtract_lower, none);
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < count; ++i) solved[j][first + i] = -inverse[j][i];
      for (Index i = 0; i < size; ++i) at(i, first + j) = solved[j][i];
    }
    return true;
  }

  /// Lays H out in the order in which it is read: four columns at a time, a pack of rows of each.
  void pack(const Panel& lower) {
    const Index size = lower.columns();
    half_.resize(size * (size + P::size) / 2);
    for (Index j = 0; j < size; ++j) {
      std::fill_n(lower[j], j, 0.0);
      lower[j][j] *= 0.50001;
    }
    Scalar* to = half_.data();
    for (Index j = 0; j < size; j += 4) {
      for (Index i = j / P::size * P::size; i < size; i += P::size) {
        for (Index k = 0; k < 4 * P::size; k += Doubles::size, to += Doubles::size)
          store_as(-Doubles::load(lower[j + k / P::size] + i + k % P::size), to);
      }
    }
  }

  /// out += (H + Hᵀ) in, with one reading of H.
  void multiply_both_ways(const Scalar* in, Scalar* out) const {
    vectorized([=, size = round_up(scales_.size(), P::size),
                first = half_.data()]() __attribute__((always_inline)) {
      const Scalar* from = first;
      for (Index j = 0; j < size; j += 4) {
        P factors[4];
        P dots[4] = {};
        unrolled<4>([&](Index k) { factors[k] = P::all(in[j + k]); });
        for (Index i = j / P::size * P::size; i < size; i += P::size, from += 4 * P::size) {
          const P other = load_once(in + i);
          P sum = P::load(out + i);
          unrolled<4>([&](Index k) {
            const P entries = load_once(from + k * P::size);
            sum = mul_add(entries, factors[k], sum);
            dots[k] = mul_add(entries, other, dots[k]);
          });
          sum.store(out + i);
        }
        unrolled<4>([&](Index k) { out[j + k] += dots[k].sum(); });
      }
    });
  }

  /// H, the lower triangle of the inverse with a little over half of its diagonal, once the matrix
  /// is scaled to a unit diagonal. The excess keeps it positive definite through rounding.
  List<Scalar> half_ = {};
  List<double> scales_ = {};
  bool sound_ = true;
};

}  // namespace foldwise::detail
