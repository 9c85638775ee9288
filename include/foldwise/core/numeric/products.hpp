#pragma once

#include <algorithm>
#include <concepts>
#include <type_traits>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/numeric/outer_products.hpp"

// Products aᵀ b, whose long dimension is the inner one; outer_products.hpp has a b. Eigen's own are
// fixed to the instruction set of the build and repack their operands, which costs as much as a
// thin product.
namespace foldwise::detail {

/// Adds the dot products of four columns with Width columns of b. Only the first `live` are kept.
/// The totals are in double: where terms all but cancel, a running sum in float would lose them.
template <int Width, std::floating_point Scalar>
[[gnu::always_inline]] inline void cross_tile(const Scalar* const (&left)[4], Index live,
                                              const ColumnsOf<Scalar>& b, double* out,
                                              Index out_stride) {
  using P = Pack<Scalar>;
  P sums[static_cast<std::size_t>(Width)][4] = {};
  for (Index row = 0; row < b.height; row += P::size) {
    P right[static_cast<std::size_t>(Width)];
    unrolled<Width>([&](Index j) { right[j] = load_once(b[j] + row); });
    unrolled<4>([&](Index i) {
      const P values = load_once(left[i] + row);
      unrolled<Width>([&](Index j) { sums[j][i] = mul_add(values, right[j], sums[j][i]); });
    });
  }
  unrolled<Width>([&](Index j) {
    const Doubles totals = sums_of(sums[j][0], sums[j][1], sums[j][2], sums[j][3]);
    double* to = out + j * out_stride;
    if (live >= 4) return (Doubles::load(to) + totals).store(to);
    for (Index i = 0; i < live; ++i) to[i] += totals[i];
  });
}

/// The same with every column of b, whose height need only be a whole number of packs.
template <std::floating_point Scalar>
[[gnu::always_inline]] inline void cross_strip(const Scalar* const (&left)[4], Index live,
                                               ColumnsOf<Scalar> b, double* out, Index out_stride) {
  while (b.count > 0) {
    const Index width = b.count == 4 ? 2 : std::min<Index>(b.count, 3);
    if (width == 1) {
      cross_tile<1>(left, live, b, out, out_stride);
    } else if (width == 2) {
      cross_tile<2>(left, live, b, out, out_stride);
    } else {
      cross_tile<3>(left, live, b, out, out_stride);
    }
    if (width == b.count) return;
    b = b.slice(width, b.count - width);
    out += width * out_stride;
  }
}

enum class Part { whole, lower };

/// out += aᵀ b. out is column-major, with columns out_stride apart. For Part::lower, entries above
/// the diagonal are left undefined.
template <std::floating_point Scalar = double>
void add_cross_product(ColumnsOf<Scalar> a, std::type_identity_t<ColumnsOf<Scalar>> b, double* out,
                       Index out_stride, Part part = Part::whole) {
  if (b.count == 0) return;
  vectorized([=]() __attribute__((always_inline)) {
    for (Index i = 0; i < a.count; i += 4) {
      // Past the last column of a, the strip repeats it and drops the result.
      const Scalar* left[4];
      unrolled<4>([&](Index v) { left[v] = a[std::min(i + v, a.count - 1)]; });
      const Index end = part == Part::lower ? std::min(b.count, i + 4) : b.count;
      cross_strip(left, a.count - i, {b.data, a.height, b.stride, end}, out + i, out_stride);
    }
  });
}

/// Adds aᵀ a to the lower triangle of `gram`.
inline void add_gram(Columns a, Matrix& gram) {
  add_cross_product(a, a, gram.data(), gram.rows(), Part::lower);
}

/// So many of these columns stay in L2 cache while a product passes over them.
inline Index cached_columns(Columns a) {
  return std::clamp<Index>((Index{1} << 15) / a.stride, 32, 128);
}

/// Adds a aᵀ to the lower triangle of `sums`, which has a column per row of a.
inline void add_row_products(Columns a, Columns sums, const Executor& executor) {
  const Index rows = sums.count;
  const Index block = cached_columns(a);
  for (Index first = 0; first < a.count; first += block) {
    executor.parallel_if(rows > 256).for_ranges(rows, 96, [&](Index top, Index count) {
      const Columns below{a[first] + top, round_up(rows, Doubles::size) - top, a.stride,
                          std::min(block, a.count - first)};
      Prefetch none;
      outer_products<double>(below, {below.data, a.stride, 1},
                             {sums[top] + top, below.height, sums.stride, count}, Into::add_lower,
                             none);
    });
  }
}

/// The lower triangle of a aᵀ, with zeros above it. `rows` leaves out the padding.
inline Matrix gram_of_rows(Columns a, Index rows, const Executor& executor = {}) {
  const Panel sums(rows, rows);
  for (Index j = 0; j < rows; ++j) sums.fill(j, 0);
  add_row_products(a, sums.all(), executor);
  Matrix gram(rows, rows);
  for (Index j = 0; j < rows; ++j) {
    std::copy(sums[j] + j, sums[j] + rows, std::fill_n(&gram(0, j), j, 0.0));
  }
  return gram;
}

inline Matrix gram_of_rows(const Matrix& a) {
  const Panel padded(a.rows(), a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    std::copy_n(a.data() + j * a.rows(), a.rows(), padded[j]);
    padded.zero_padding(j);
  }
  return gram_of_rows(padded.all(), a.rows());
}

}  // namespace foldwise::detail
