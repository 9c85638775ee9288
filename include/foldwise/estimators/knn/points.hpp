#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "foldwise/core/numeric/scaling.hpp"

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

/// Rows laid out one after another, gaps included, and padded with zeros to whole packs.
template <class = void>
class Points {
 public:
  explicit Points(const Matrix& x)
      : stride_(round_up(x.cols(), Doubles::size)), values_(x.rows(), stride_), hashes_(x.rows()) {
    for (Index i = 0; i < x.rows(); ++i) {
      double* const point = values_.data() + i * stride_;
      std::uint64_t sum = 0;
      for (Index j = 0; j < x.cols(); ++j) {
        point[j] = x(i, j);
        sum = std::rotl(sum, 23) + std::bit_cast<std::uint64_t>(point[j]);
      }
      for (Index j = x.cols(); j < stride_; ++j) point[j] = 0;
      hashes_[i] = (sum ^ sum >> 32) * golden_bits;
    }
  }

  Index rows() const { return hashes_.size(); }
  const double* operator[](Index row) const { return values_.data() + row * stride_; }
  Index stride() const { return stride_; }

  /// Its high bits are the best.
  std::uint64_t hash(Row row) const { return hashes_[row]; }
  /// Bit for bit, so a gap equals a gap.
  bool equal(Row a, Row b) const {
    const auto bytes = static_cast<std::size_t>(stride_) * sizeof(double);
    return hashes_[a] == hashes_[b] && std::memcmp((*this)[a], (*this)[b], bytes) == 0;
  }

 private:
  Index stride_ = 0;
  RowMatrix values_;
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
  auto with(const Kernel& kernel) const {
    return vectorized([&]() __attribute__((always_inline)) {
      const double* const factors = factors_.data();
      const double* const fills = fills_.empty() ? nullptr : fills_.data();
      return kernel([=](const double* a, const double* b, Index j) __attribute__((always_inline)) {
        Doubles x = Doubles::load(a + j);
        Doubles y = Doubles::load(b + j);
        if (fills != nullptr) {
          x = select(gaps_in(x), Doubles::load(fills + j), x);
          y = select(gaps_in(y), Doubles::load(fills + j), y);
        }
        return (x - y) * Doubles::load(factors + j);
      });
    });
  }

  double squared_length(const double* a, const double* b) const {
    return with([&](const auto& difference) __attribute__((always_inline)) {
      Doubles sums[2] = {};
      const auto add = [&](Index j, Doubles& sum) __attribute__((always_inline)) {
        const Doubles gap = difference(a, b, j);
        sum = mul_add(gap, gap, sum);
      };
      Index j = 0;
      for (; j + 8 <= size(); j += 8) {
        add(j, sums[0]);
        add(j + 4, sums[1]);
      }
      if (j < size()) add(j, sums[0]);
      return (sums[0] + sums[1]).sum();
    });
  }

 private:
  List<double> factors_;
  List<double> fills_;  // Empty without gaps.
};

}  // namespace foldwise::detail::knn
