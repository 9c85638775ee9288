#pragma once

#include <algorithm>
#include <concepts>

#include "foldwise/core/numeric/panel.hpp"

// A matrix product in float or double as a sum of outer products. The right factor may lie either
// way round, so this one kernel gives margins, gradients and Gram matrices.
namespace foldwise::detail {

/// Columns of data to draw into cache a few at a time, so that memory works beside the arithmetic.
struct Prefetch {
  const char* column = nullptr;
  Index height = 0;  ///< In bytes, as is the stride.
  Index stride = 0;
  Index left = 0;
  Index at_once = 0;

  /// Fetches `count` columns in about `calls` calls.
  template <std::floating_point Scalar>
  static Prefetch of(const Scalar* first, Index height, Index stride, Index count, Index calls) {
    constexpr Index bytes = sizeof(Scalar);
    return {reinterpret_cast<const char*>(first), height * bytes, stride * bytes, count,
            divide_up(count, calls)};
  }

  [[gnu::always_inline]] void some() {
    for (Index count = std::min(left, at_once); count > 0; --count) {
      for (Index i = 0; i < height; i += 64) __builtin_prefetch(column + i);
      if (--left > 0) column += stride;
    }
  }
};

/// A matrix whose entry (i, j) is data[i * down + j * across].
template <std::floating_point Scalar>
struct Strided {
  const Scalar* data = nullptr;
  Index down = 0;
  Index across = 0;
};

/// The `lower` kinds leave entries above the diagonal undefined.
enum class Into { replace, add, subtract, add_lower, subtract_lower };

/// A narrow tile must be tall, to have enough sums in flight.
constexpr int tile_packs(Index width) { return width > 2 ? 2 : 4; }

/// About how often a product of this size calls Prefetch::some.
template <std::floating_point Scalar>
Index outer_tiles(Index rows, Index columns) {
  return divide_up(columns, 6) *
         std::max<Index>(1, rows / (tile_packs(columns) * Pack<Scalar>::size) - 1);
}

/// Packs by Width entries of a product, held in registers over the whole inner dimension.
template <int Packs, int Width, std::floating_point Scalar>
[[gnu::always_inline]] inline void outer_tile(const ColumnsOf<Scalar>& a, const Strided<Scalar>& b,
                                              const ColumnsOf<Scalar>& out, Index row, Into into) {
  using P = Pack<Scalar>;
  P sums[static_cast<std::size_t>(Width)][static_cast<std::size_t>(Packs)] = {};
  for (Index k = 0; k < a.count; ++k) {
    P values[static_cast<std::size_t>(Packs)];
    unrolled<Packs>([&](Index v) { values[v] = load_once(a[k] + row + v * P::size); });
    unrolled<Width>([&](Index j) {
      const P factor = P::all(b.data[k * b.down + j * b.across]);
      unrolled<Packs>([&](Index v) { sums[j][v] = mul_add(values[v], factor, sums[j][v]); });
    });
  }
  const P sign = P::all(into == Into::subtract || into == Into::subtract_lower ? -1 : 1);
  unrolled<Width>([&](Index j) {
    unrolled<Packs>([&](Index v) {
      Scalar* to = out[j] + row + v * P::size;
      (into == Into::replace ? sums[j][v] : mul_add(sign, sums[j][v], P::load(to))).store(to);
    });
  });
}

/// Width columns of a product, from `row` down.
template <int Width, std::floating_point Scalar>
void outer_strip(ColumnsOf<Scalar> a, Strided<Scalar> b, ColumnsOf<Scalar> out, Index row,
                 Into into, Prefetch& ahead) {
  vectorized([=, &ahead]() __attribute__((always_inline)) {
    constexpr int packs = tile_packs(Width);
    constexpr Index lanes = Pack<Scalar>::size;
    Index i = row;
    for (; i + packs * lanes <= a.height; i += packs * lanes) {
      ahead.some();
      outer_tile<packs, Width>(a, b, out, i, into);
    }
    for (; packs > 2 && i + 2 * lanes <= a.height; i += 2 * lanes)
      outer_tile<2, Width>(a, b, out, i, into);
    for (; i < a.height; i += lanes) outer_tile<1, Width>(a, b, out, i, into);
  });
}

/// Puts a b into `out`. The height of a is a whole number of packs.
template <std::floating_point Scalar>
void outer_products(ColumnsOf<Scalar> a, Strided<Scalar> b, ColumnsOf<Scalar> out, Into into,
                    Prefetch& ahead) {
  constexpr Index lanes = Pack<Scalar>::size;
  constexpr decltype(&outer_strip<1, Scalar>) strips[] = {
      outer_strip<1, Scalar>, outer_strip<2, Scalar>, outer_strip<3, Scalar>,
      outer_strip<4, Scalar>, outer_strip<5, Scalar>, outer_strip<6, Scalar>};
  const bool lower = into == Into::add_lower || into == Into::subtract_lower;
  for (Index j = 0; j < out.count;) {
    const Index left = out.count - j;
    const Index width = left > 12 ? 6 : left > 6 ? (left + 1) / 2 : left;
    strips[width - 1](a, {b.data + j * b.across, b.down, b.across}, out.slice(j, width),
                      lower ? j / lanes * lanes : 0, into, ahead);
    j += width;
  }
}

/// The same for a column-major b, with columns b_stride apart.
template <Into How = Into::replace>
void multiply(Columns a, const double* b, Index b_stride, Columns out) {
  Prefetch none;
  outer_products<double>(a, {b, 1, b_stride}, out, How, none);
}

}  // namespace foldwise::detail
