#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "foldwise/core/numeric/outer_products.hpp"

namespace foldwise::detail {

/// A = L Lᵀ in place, for matrices that are factored by the hundred. On small ones Eigen's takes a
/// few times as long, and it is fixed to the instruction set of the build.
template <std::same_as<double> Scalar = double>
class PlainCholesky {
 public:
  using Column = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

  /// Starts as zeros. Rows and columns are padded with the identity to a whole number of packs.
  explicit PlainCholesky(Index size) : size_(size), lower_(size, round_up(size, step)) {
    std::fill(lower_[0], lower_[lower_.columns()], 0.0);
    for (Index j = size; j < lower_.columns(); ++j) lower_[j][j] = 1;
  }

  /// Of the lower triangle: A before factor(), and L after it.
  Scalar& operator()(Index row, Index column) const { return lower_[column][row]; }

  /// Adds a aᵀ to A.
  void add_products(ColumnsOf<Scalar> a) const {
    a.height = lower_.columns();
    Prefetch none;
    outer_products<Scalar>(a, {a.data, a.stride, 1}, lower_.all(), Into::add_lower, none);
  }

  /// False if A is not positive definite.
  [[nodiscard]] bool factor() {
    const Index size = lower_.columns();
    for (Index first = 0; first < size; first += panel) {
      const Index last = std::min(size, first + panel);
      for (Index j = first; j < last; j += step) {
        eliminate(first, j, step);
        if (!factor_step(j)) return false;
      }
      eliminate(first, last, size - last);
    }
    return true;
  }

  /// Replaces b by A⁻¹b.
  void solve(Column& b) const {
    Column padded = Column::Zero(lower_.columns());
    std::copy_n(b.data(), size_, padded.data());
    vectorized([l = lower_.all(), x = padded.data()]() __attribute__((always_inline)) {
      forward(l, x);
      backward(l, x);
    });
    std::copy_n(padded.data(), size_, b.data());
  }

 private:
  using P = Pack<Scalar>;
  static constexpr int step = P::size;
  static constexpr Index panel = 48;

  /// Takes the finished columns from `first` up to `next` out of `count` columns from `next` on.
  void eliminate(Index first, Index next, Index count) const {
    if (next == first || count == 0) return;
    const Index stride = lower_.all().stride;
    const Index height = lower_.columns() - next;
    Scalar* done = lower_[first] + next;
    Prefetch none;
    outer_products<Scalar>({done, height, stride, next - first}, {done, stride, 1},
                           {lower_[next] + next, height, stride, count}, Into::subtract_lower,
                           none);
  }

  bool factor_step(Index first) const {
    return vectorized([l = lower_.all(), first]() __attribute__((always_inline)) {
      for (Index j = first; j < first + step; ++j) {
        Scalar pivot = l[j][j];
        for (Index k = first; k < j; ++k) pivot -= square(l[k][j]);
        if (!(pivot > 0)) return false;
        const P factor = P::all(1 / std::sqrt(pivot));
        for (Index i = first; i < l.count; i += step) {
          P values = P::load(l[j] + i);
          for (Index k = first; k < j; ++k)
            values = mul_add(P::load(l[k] + i), P::all(-l[k][j]), values);
          (values * factor).store(l[j] + i);
        }
        l[j][j] = std::sqrt(pivot);
        for (Index i = first; i < j; ++i) l[j][i] = 0;
      }
      return true;
    });
  }

  [[gnu::always_inline]] static void forward(const ColumnsOf<Scalar>& l, Scalar* x) {
    for (Index j = 0; j < l.count; j += step) {
      Scalar solved[step];
      unrolled<step>([&](Index c) {
        Scalar value = x[j + c];
        for (Index k = 0; k < c; ++k) value -= l[j + k][j + c] * solved[k];
        x[j + c] = solved[c] = value * (1 / l[j + c][j + c]);
      });
      for (Index i = j + step; i < l.count; i += step) {
        P values = P::load(x + i);
        unrolled<step>(
            [&](Index c) { values = mul_add(P::load(l[j + c] + i), P::all(-solved[c]), values); });
        values.store(x + i);
      }
    }
  }

  [[gnu::always_inline]] static void backward(const ColumnsOf<Scalar>& l, Scalar* x) {
    for (Index j = l.count - step; j >= 0; j -= step) {
      P sums[step] = {};
      for (Index i = l.count - step; i > j; i -= step) {
        const P known = P::load(x + i);
        unrolled<step>([&](Index c) { sums[c] = mul_add(P::load(l[j + c] + i), known, sums[c]); });
      }
      P solved = P::load(x + j) - sums_of(sums[0], sums[1], sums[2], sums[3]);
      unrolled<step>([&](Index back) {
        const Index c = step - 1 - back;
        Scalar value = solved[c];
        for (Index k = step - 1; k > c; --k) value -= l[j + c][j + k] * solved[k];
        solved.lanes[c] = value * (1 / l[j + c][j + c]);
      });
      solved.store(x + j);
    }
  }

  Index size_;
  PanelOf<Scalar> lower_;
};

}  // namespace foldwise::detail
