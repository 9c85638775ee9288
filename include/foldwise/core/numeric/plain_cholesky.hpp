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

  ColumnsOf<Scalar> lower() const { return lower_.all(); }

  /// False if A is not positive definite.
  [[nodiscard]] bool factor() {
    return factor(0, [](Index) { return false; });
  }

  /// At a pivot of `least_pivot` or less it asks set_aside(column), when that row of L is known. If
  /// the answer is yes, L gets a row and column of the identity there.
  template <std::predicate<Index> SetAside>
  bool factor(Scalar least_pivot, const SetAside& set_aside) {
    const Index size = lower_.columns();
    for (Index first = 0; first < size; first += panel) {
      const Index last = std::min(size, first + panel);
      for (Index j = first; j < last; j += step) {
        eliminate(first, j, step);
        for (Index next = j; (next = factor_step(j, next, least_pivot)) < j + step; ++next) {
          if (!set_aside(next)) return false;
          for (Index k = 0; k < next; ++k) lower_[k][next] = 0;
          std::fill_n(lower_[next], size, 0.0);
          lower_[next][next] = 1;
        }
      }
      eliminate(first, last, size - last);
    }
    return true;
  }

  /// Zeros, as many as the solves below need.
  Column padded() const { return Column::Zero(lower_.columns()); }

  /// Replaces x by A⁻¹x.
  void solve_padded(Column& x) const {
    vectorized([l = lower_.all(), at = x.data()]()
                   __attribute__((always_inline)) { forward(l, at); });
    solve_back(x, size_);
  }

  /// Replaces x, which is zero from `count` on, by L⁻ᵀx.
  void solve_back(Column& x, Index count) const {
    vectorized([l = lower_.slice(0, round_up(count, step)), at = x.data()]()
                   __attribute__((always_inline)) { backward(l, at); });
  }

  /// Replaces b, which has no padding, by A⁻¹b.
  void solve(Column& b) const {
    Column x = padded();
    std::copy_n(b.data(), size_, x.data());
    solve_padded(x);
    std::copy_n(x.data(), size_, b.data());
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

  /// Finishes the step of columns at `first`, from `next` on. Returns the column where it stopped.
  Index factor_step(Index first, Index next, Scalar least_pivot) const {
    return vectorized([=, l = lower_.all()]() __attribute__((always_inline)) {
      for (Index j = next; j < first + step; ++j) {
        Scalar pivot = l[j][j];
        for (Index k = first; k < j; ++k) pivot -= square(l[k][j]);
        if (!(pivot > least_pivot)) return j;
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
      return first + step;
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
