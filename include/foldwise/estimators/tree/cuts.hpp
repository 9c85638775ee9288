#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "foldwise/estimators/tree/order.hpp"

namespace foldwise::detail {

/// What a scan of one column found. A gain is the fall in weighted impurity.
struct ColumnGain {
  Index column = 0;
  Index cuts = 0;
  double best = 0;
  Index place = 0;  ///< If the scan was told what gain is enough: the first cut that has it.
};

/// What a scan that is to stop at no cut takes as enough.
inline constexpr double never_enough = std::numeric_limits<double>::max();

/// Added to a product of the sides' rows, it changes none but that of a cut which is not allowed.
inline constexpr double not_zero = 1e-30;

/// The cuts of an order that fall between two values and leave `min_leaf` rows on each side.
/// Cut i comes before row i.
class AllowedCuts {
 public:
  AllowedCuts(const Order& order, Index node_rows, Index min_leaf)
      : marks_(order.marks),
        first_(min_leaf - (node_rows - order.count)),
        end_(order.count - min_leaf + 1) {}

  /// A bit for each of the 64 cuts that go with a word of marks.
  [[gnu::always_inline]] std::uint64_t from(Index word) const {
    const Index start = word * Marks::size;
    std::uint64_t cuts = marks_[word].steps;
    if (first_ > start) cuts &= ~low_bits(std::min(Marks::size, first_ - start));
    if (end_ < start + Marks::size) cuts &= end_ > start ? low_bits(end_ - start) : 0;
    return cuts;
  }

 private:
  const Marks* marks_ = nullptr;
  Index first_ = 0;
  Index end_ = 0;
};

/// Scores every cut of an order, or stops at the first whose gain is `enough`. For each run of up
/// to 64 cuts it calls begin(first, size, allowed), which fills arrays by cut, and then
/// gains(first, read) for four cuts at a time. read(array) gives their entries.
[[gnu::always_inline]] inline ColumnGain sweep(const Order order, const AllowedCuts cuts,
                                               double enough, const auto& begin,
                                               const auto& gains) {
  Index all_cuts = 0;
  Doubles best{};
  double found[Marks::size];
  for (Index first = 0; first < order.count; first += Marks::size) {
    const Index size = std::min(Marks::size, order.count - first);
    const std::uint64_t allowed = cuts.from(first / Marks::size);
    const Index count = std::popcount(allowed);
    all_cuts += count;
    begin(first, size, allowed);
    const auto keep = [&](Index i, const Doubles& pack) __attribute__((always_inline)) {
      pack.store(found + i);
      best = max(best, pack);
    };
    // Where ties leave few cuts, picking those out costs less than masking the others.
    const bool few = 3 * count <= size;
    if (few) {
      const std::uint64_t last = std::bit_floor(allowed);
      std::uint64_t rest = allowed;
      for (Index i = 0; i < count; i += 4) {
        Row places[4];
        unrolled<4>([&](int k) __attribute__((always_inline)) {
          places[k] = std::countr_zero(rest | last);
          rest &= rest - 1;
        });
        keep(i, gains(first, [&](const double* array) __attribute__((always_inline)) {
               return gather_pack(array, places);
             }));
      }
    } else {
      for (Index i = 0; i < size; i += 4) {
        keep(i, keep_lanes(allowed >> i,
                           gains(first, [i](const double* array) __attribute__((always_inline)) {
                             return Doubles::load(array + i);
                           })));
      }
    }
    if (enough == never_enough || largest_lane(best) < enough) continue;
    for (std::uint64_t rest = allowed, i = 0; rest != 0; rest &= rest - 1, ++i) {
      const int cut = std::countr_zero(rest);
      if (std::max(0.0, few ? found[i] : found[cut]) >= enough) return {.place = first + cut};
    }
  }
  return {order.column, all_cuts, largest_lane(best)};
}

/// Gini's gain without weights, from the classes' counts L on the left and T in all:
/// |L|² / n_left + |T - L|² / n_right - |T|² / n. Its sums are whole numbers, and so exact.
class GiniGain {
 public:
  GiniGain(Span<double> totals, Span<Index> classes, Index rows) : rows_(real(rows)) {
    for (const Index k : classes) squares_ += square(totals[k]);
    unsplit_ = squares_ / rows_;
  }

  /// Takes n_left, |L|² and L·T. With an n_left of -1 the gain is negative.
  template <class Scalar>
  [[gnu::always_inline]] Pack<Scalar> operator()(const Pack<Scalar>& left,
                                                 const Pack<Scalar>& squares,
                                                 const Pack<Scalar>& products) const {
    const auto all = [](double value) __attribute__((always_inline)) {
      return Pack<Scalar>::all(static_cast<Scalar>(value));
    };
    const Pack<Scalar> right = all(rows_) - left;
    const Pack<Scalar> right_squares = (all(squares_) - products) + (squares - products);
    return mul_add(squares, right, right_squares * left) / mul_add(left, right, all(not_zero)) -
           all(unsplit_);
  }

 private:
  double rows_ = 0;
  double squares_ = 0;
  double unsplit_ = 0;
};

}  // namespace foldwise::detail
