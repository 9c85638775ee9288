#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "foldwise/core/numeric/simd.hpp"

namespace foldwise::detail {

/// Rows per panel when a kernel streams over a dataset: a panel of 100 columns fits in L2 cache.
inline constexpr Index panel_rows = 256;

/// Some adjacent columns of a Panel.
template <std::floating_point Scalar>
struct ColumnsOf {
  Scalar* data;
  Index height;  ///< Rows, padding included.
  Index stride;
  Index count;

  Scalar* operator[](Index column) const { return data + column * stride; }
  ColumnsOf slice(Index first, Index size) const { return {(*this)[first], height, stride, size}; }
  ColumnsOf rows(Index first, Index size) const { return {data + first, size, stride, count}; }
};

using Columns = ColumnsOf<double>;

/// Column-major scratch space for the kernels. Columns are aligned and padded to a multiple of 16
/// rows, so that no kernel has a ragged end. Whoever fills a column zeroes its padding.
template <std::floating_point Scalar>
class PanelOf {
 public:
  static constexpr Index padding = 16;

  // The extra cache line keeps columns from falling into the same cache sets.
  PanelOf(Index capacity, Index columns)
      : stride_(round_up(capacity, padding) + 2 * Pack<Scalar>::size),
        columns_(columns),
        rows_(capacity),
        storage_(new Scalar[static_cast<std::size_t>(stride_ * columns + 2 * Pack<Scalar>::size)]),
        data_(aligned(storage_.get())) {}

  Index rows() const { return rows_; }
  Index height() const { return round_up(rows_, padding); }
  Index columns() const { return columns_; }
  void set_rows(Index rows) { rows_ = rows; }

  Scalar* operator[](Index column) const { return data_ + column * stride_; }
  ColumnsOf<Scalar> all() const { return {data_, height(), stride_, columns_}; }
  ColumnsOf<Scalar> slice(Index first, Index count) const { return all().slice(first, count); }

  void zero_padding(Index column) const {
    std::fill((*this)[column] + rows_, (*this)[column] + height(), Scalar{0});
  }
  void fill(Index column, Scalar value) const {
    std::fill_n((*this)[column], rows_, value);
    zero_padding(column);
  }

 private:
  /// The first place on a cache line. An aligned `new` costs several times a plain one, which
  /// shows on small data.
  static Scalar* aligned(Scalar* start) {
    return start + -reinterpret_cast<std::uintptr_t>(start) % 64 / sizeof(Scalar);
  }

  Index stride_;
  Index columns_;
  Index rows_;
  std::unique_ptr<Scalar[]> storage_;
  Scalar* data_;
};

using Panel = PanelOf<double>;

/// out = a * b elementwise, over a padded height.
inline void multiply_elements(const double* a, const double* b, double* out, Index height) {
  vectorized([=] {
    for (Index i = 0; i < height; i += Doubles::size) {
      (Doubles::load(a + i) * Doubles::load(b + i)).store(out + i);
    }
  });
}

/// The sums of four packs of floats, a lane each.
[[gnu::always_inline]] inline Doubles sums_of(const Floats& a, const Floats& b, const Floats& c,
                                              const Floats& d) {
  const auto ab = __builtin_shufflevector(a.lanes, b.lanes, 0, 8, 1, 9, 4, 12, 5, 13) +
                  __builtin_shufflevector(a.lanes, b.lanes, 2, 10, 3, 11, 6, 14, 7, 15);
  const auto cd = __builtin_shufflevector(c.lanes, d.lanes, 0, 8, 1, 9, 4, 12, 5, 13) +
                  __builtin_shufflevector(c.lanes, d.lanes, 2, 10, 3, 11, 6, 14, 7, 15);
  const auto halves = __builtin_shufflevector(ab, cd, 0, 1, 8, 9, 4, 5, 12, 13) +
                      __builtin_shufflevector(ab, cd, 2, 3, 10, 11, 6, 7, 14, 15);
  const FourFloats sums = __builtin_shufflevector(halves, halves, 0, 1, 2, 3) +
                          __builtin_shufflevector(halves, halves, 4, 5, 6, 7);
  return {__builtin_convertvector(sums, Doubles::Lanes)};
}

/// The dot product over a padded height.
[[gnu::always_inline]] inline double dot(const double* a, const double* b, Index height) {
  Doubles sums[4] = {};
  for (Index i = 0; i < height; i += Panel::padding) {
    unrolled<4>([&](Index v) {
      sums[v] = mul_add(Doubles::load(a + i + 4 * v), Doubles::load(b + i + 4 * v), sums[v]);
    });
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
}

}  // namespace foldwise::detail
