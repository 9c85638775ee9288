#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/numeric/scaling.hpp"
#include "foldwise/estimators/knn/zeroed.hpp"

// Here and in the other headers, `template <class = void>` spares an includer who never uses k-NN
// the compiling of a class's functions.
namespace foldwise::detail::knn {

/// Starts to fetch the first kilobyte of some values. Unless it is inlined, g++ drops the call.
template <class T>
[[gnu::always_inline]] inline void prefetch(Span<T> values) {
  constexpr Index per_line = 64 / sizeof(T);
  const Index size = std::min(values.size(), 16 * per_line);
  for (Index i = 0; i < size; i += per_line) __builtin_prefetch(values.data() + i);
  if (size > 0) __builtin_prefetch(values.data() + size - 1);
}

/// For one pass over rows of this width.
constexpr Index rows_per_task(Index width) { return round_up(1 + (1 << 15) / (width + 1), 8); }

/// Rows laid out one after another, gaps included, and padded with zeros to whole packs.
template <class = void>
class Points {
 public:
  explicit Points(const Matrix& x, const Executor& executor = {})
      : stride_(round_up(x.cols(), Doubles::size)),
        values_(x.rows() * stride_, executor),
        hashes_(x.rows()) {
    executor.for_ranges(x.rows(), rows_per_task(stride_), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) copy_row(x, i);
    });
  }

  Index rows() const { return hashes_.size(); }
  const double* operator[](Index row) const { return &values_[row * stride_]; }
  Index stride() const { return stride_; }

  /// Its high bits are the best.
  std::uint64_t hash(Row row) const { return hashes_[row]; }
  /// Bit for bit, so a gap equals a gap.
  bool equal(Row a, Row b) const {
    const auto bytes = static_cast<std::size_t>(stride_) * sizeof(double);
    return hashes_[a] == hashes_[b] && std::memcmp((*this)[a], (*this)[b], bytes) == 0;
  }

 private:
  void copy_row(const Matrix& x, Index i) {
    double* const point = &values_[i * stride_];
    std::uint64_t sum = 0;
    for (Index j = 0; j < x.cols(); ++j) {
      point[j] = x(i, j);
      sum = std::rotl(sum, 23) + std::bit_cast<std::uint64_t>(point[j]);
    }
    hashes_[i] = (sum ^ sum >> 32) * golden_bits;
  }

  Index stride_ = 0;
  Zeroed<double> values_;
  List<std::uint64_t> hashes_;
};

/// The differences between two Points under a Scaling. It subtracts first, so an offset costs
/// nothing.
template <class = void>
class ScaledDifference {
 public:
  /// `if_constant` is the factor of a constant column.
  ScaledDifference(const Scaling& scaling, double if_constant)
      : factors_(round_up(scaling.columns(), Doubles::size), 0.0) {
    for (Index j = 0; j < scaling.columns(); ++j) {
      factors_[j] = scaling.constant(j) ? if_constant : 1 / scaling.scale(j);
    }
    if (!scaling.gaps) return;
    fills_ = scaling.mean;
    fills_.resize(factors_.size());
  }

  Index size() const { return factors_.size(); }
  double factor(Index column) const { return factors_[column]; }

  /// Calls kernel(difference), where difference(a, b, j) has the four columns from j on.
  template <class Kernel>
  void with(const Kernel& kernel) const {
    vectorized([&]() __attribute__((always_inline)) {
      const double* const factors = factors_.data();
      const double* const fills = fills_.data();
      const auto through = [=](auto load) __attribute__((always_inline)) {
        return [=](const double* a, const double* b, Index j) __attribute__((always_inline)) {
          return (load(a, j) - load(b, j)) * Doubles::load(factors + j);
        };
      };
      const auto plain = [](const double* point, Index j)
                             __attribute__((always_inline)) { return Doubles::load(point + j); };
      const auto filled = [=](const double* point, Index j) __attribute__((always_inline)) {
        const Doubles values = Doubles::load(point + j);
        return select(gaps_in(values), Doubles::load(fills + j), values);
      };
      fills_.empty() ? kernel(through(plain)) : kernel(through(filled));
    });
  }

  /// From `a` to each of point(0), ..., point(count - 1).
  template <std::invocable<Index> Point>
  void squared_lengths(const double* a, Index count, const Point& point, double* out) const {
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      const double* const four[4] = {point(i), point(i + 1), point(i + 2), point(i + 3)};
      measure<4>(a, four, out + i);
    }
    for (; i < count; ++i) out[i] = squared_length(a, point(i));
  }

  double squared_length(const double* a, const double* b) const {
    double length = 0;
    measure<1>(a, &b, &length);
    return length;
  }

 private:
  /// Rows that are read side by side come sooner from memory. Each gets the bits it would alone.
  template <int Count>
  void measure(const double* a, const double* const* b, double* out) const {
    with([&](const auto& difference) __attribute__((always_inline)) {
      Doubles sums[2][static_cast<std::size_t>(Count)] = {};
      const auto add = [&](Index j, Index half) __attribute__((always_inline)) {
        unrolled<Count>([&](Index i) __attribute__((always_inline)) {
          const Doubles gap = difference(a, b[i], j);
          sums[half][i] = mul_add(gap, gap, sums[half][i]);
        });
      };
      Index j = 0;
      for (; j + 8 <= size(); j += 8) {
        add(j, 0);
        add(j + 4, 1);
      }
      if (j < size()) add(j, 0);
      unrolled<Count>([&](Index i) { out[i] = (sums[0][i] + sums[1][i]).sum(); });
    });
  }

  List<double> factors_;
  List<double> fills_;  // Empty without gaps.
};

}  // namespace foldwise::detail::knn
