#pragma once

#include <algorithm>
#include <concepts>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/simd.hpp"

namespace foldwise::detail {

/// out += factor * values, over whole packs.
[[gnu::always_inline]] inline void add_multiple(double factor, const double* values, double* out,
                                                Index size) {
  const Doubles factors = Doubles::all(factor);
  for (Index j = 0; j < size; j += Doubles::size)
    mul_add(factors, Doubles::load(values + j), Doubles::load(out + j)).store(out + j);
}

/// The i below `size` for which test(i) holds, or else the first few more than `most` of them. The
/// test is taken to be erratic, so nothing branches on it.
template <std::predicate<Index> Test>
List<Index> positions_where(Index size, const Test& test, Index most = unlimited) {
  constexpr Index batch = 256;
  List<Index> positions;
  Index some[batch];
  for (Index first = 0; first < size && positions.size() <= most; first += batch) {
    Index count = 0;
    for (Index i = first, last = std::min(size, first + batch); i < last; ++i) {
      some[count] = i;
      count += Index{test(i)};
    }
    positions.append(Span<Index>(some, count));
  }
  return positions;
}

/// Adds to `sum` what add(first, count, a sum) does for each stripe of a range, in their order.
template <class Sum, std::invocable<Index, Index, Sum&> Add>
void add_in_stripes(Sum& sum, Index count, Index length, const Executor& executor, const Add& add) {
  if (count <= length) return add(0, count, sum);
  List<Sum> sums(divide_up(count, length), sum);
  executor.for_ranges(count, length, [&](Index first, Index some) {
    if (first > 0) sums[first / length].setZero();
    add(first, some, sums[first / length]);
  });
  sum = sums[0];
  for (Index i = 1; i < sums.size(); ++i) sum += sums[i];
}

/// Vectors of one width, each padded with zeros to whole packs, end to end. The hinge solver takes
/// rows one at a time, so it keeps them this way and not by column.
template <std::floating_point Scalar>
class PackedVectors {
  using Values = Pack<Scalar>;

 public:
  PackedVectors(Index width, Index size) : width_(round_up(width, Values::size)) { resize(size); }

  Index width() const { return width_; }
  Index size() const { return size_; }
  /// So many vectors are worth a thread's while.
  Index stripe() const { return round_up(divide_up(1 << 17, width_), 4); }
  Scalar* operator[](Index i) { return reinterpret_cast<Scalar*>(packs_.data()) + i * width_; }
  const Scalar* operator[](Index i) const {
    return reinterpret_cast<const Scalar*>(packs_.data()) + i * width_;
  }

  void resize(Index size) {
    const Index kept = std::min(size, size_);
    resize_for_overwrite(size);
    std::fill((*this)[kept], (*this)[size], Scalar{0});
  }

  /// Leaves the first touch of new memory to the threads that fill it.
  void resize_for_overwrite(Index size) {
    const Index packs = size * width_ / Values::size;
    if (size_ == 0 && size > 256) packs_.reserve(packs + packs / 2);  // Sets tend to grow a little.
    packs_.resize(packs);
    size_ = size;
  }

  void exchange(Index i, Index k) {
    vectorized([&]() __attribute__((always_inline)) {
      Scalar* a = (*this)[i];
      Scalar* b = (*this)[k];
      for (Index j = 0, width = width_; j < width; j += Values::size) {
        const Values kept = Values::load(a + j);
        Values::load(b + j).store(a + j);
        kept.store(b + j);
      }
    });
  }

  /// out[i] = vector i · `other`, from `first` up to `last`.
  void dots(const Scalar* other, double* out, Index first, Index last) const {
    vectorized([&]() __attribute__((always_inline)) {
      const Index width = width_;
      const Index end = last;
      const Scalar* const with = other;
      double* const to = out;
      Index i = first;
      for (const Scalar* at = (*this)[i]; i + 4 <= end; i += 4, at += 4 * width)
        four_dots(at, width, 4, with).store(to + i);
      if (i == end) return;
      const Doubles four = four_dots((*this)[i], width, end - i, with);
      for (Index k = i; k < end; ++k) to[k] = four[k - i];
    });
  }

  /// The products of `other` with four vectors from `first`. Those after `count` repeat the last.
  [[gnu::always_inline]] static Doubles four_dots(const Scalar* first, Index width, Index count,
                                                  const Scalar* other) {
    Values sums[4] = {};
    for (Index j = 0; j < width; j += Values::size) {
      const Values values = load_once(other + j);
      unrolled<4>([&](Index k) {
        sums[k] =
            mul_add(Values::load(first + std::min(k, count - 1) * width + j), values, sums[k]);
      });
    }
    return sums_of(sums[0], sums[1], sums[2], sums[3]);
  }

  /// out[i] = the squared length of vector i, for the first `count`.
  void squares(double* out, Index count) const {
    vectorized([&]() __attribute__((always_inline)) {
      for (Index i = 0; i < count; ++i) {
        Doubles sum{};
        for (Index j = 0; j < width_; j += Doubles::size) {
          const Doubles values = Doubles::load((*this)[i] + j);
          sum = mul_add(values, values, sum);
        }
        out[i] = sum.sum();
      }
    });
  }

  /// out += Σ factor(i) * vector i, from `first` up to `last`.
  template <std::invocable<Index> Factor>
  void add_up(Index first, Index last, const Factor& factor, double* out) const {
    vectorized([&]() __attribute__((always_inline)) {
      // Many factors are zero, at random, so they are sorted out without a branch.
      constexpr Index batch = 64;
      double factors[batch + 4];
      const double* vectors[batch + 4];
      const Index width = width_;
      for (Index start = first; start < last; start += batch) {
        Index count = 0;
        for (Index i = start; i < std::min(last, start + batch); ++i) {
          vectors[count] = (*this)[i];
          factors[count] = factor(i);
          count += Index{factors[count] != 0};
        }
        for (; count % 4 != 0; ++count) {
          vectors[count] = vectors[0];
          factors[count] = 0;
        }
        for (Index i = 0; i < count; i += 4) {
          Doubles scales[4];
          const double* four[4];
          unrolled<4>([&](Index k) {
            scales[k] = Doubles::all(factors[i + k]);
            four[k] = vectors[i + k];
          });
          for (Index j = 0; j < width; j += Doubles::size) {
            Doubles sum = Doubles::load(out + j);
            unrolled<4>(
                [&](Index k) { sum = mul_add(scales[k], Doubles::load(four[k] + j), sum); });
            sum.store(out + j);
          }
        }
      }
    });
  }

 private:
  struct alignas(Values) Blank {
    Blank() {}  // NOLINT(modernize-use-equals-default): a default one would be zeroed.
    Scalar values[static_cast<std::size_t>(Values::size)];
  };

  Index width_;
  Index size_ = 0;
  List<Blank> packs_;
};

}  // namespace foldwise::detail
