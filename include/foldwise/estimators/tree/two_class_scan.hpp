#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "foldwise/estimators/tree/cuts.hpp"

namespace foldwise::detail {

/// Gini for two classes without weights, which reads only an order's marks.
///
/// With D the left's rows of the second class less their expected number, the gain is
/// 2 n D² / (n_left n_right). It grows as rows of a class move to the side that is richer in it, so
/// no cut inside a block of eight rows beats the two that would put the block's rows of one class
/// first. Counting bits bounds 64 cuts at once, and only the few blocks near the best are searched.
class TwoClassScan {
 public:
  TwoClassScan(Index rows, Index ones, Index min_leaf)
      : rows_(rows), ones_(ones), min_leaf_(min_leaf), share_(real(ones) / real(rows)) {}

  /// The number of cuts, and in `best` a gain that none exceeds. `limits` gets one for each block.
  [[gnu::always_inline]] ColumnGain bound(const Order& order, float* limits) const {
    Index cuts = 0;
    Floats highest{};
    for_words(order, [&](Index i, const Word& word) __attribute__((always_inline)) {
      cuts += std::popcount(word.allowed);
      const Floats found = bounds(word);
      found.store(limits + i * Floats::size);
      highest = max(highest, found);
      return true;
    });
    return {order.column, cuts, largest_of_eight(highest)};
  }

  /// The best gain, if that is at least `bar`, or else some lower one. It stops at `enough`.
  [[gnu::always_inline]] ColumnGain search(const Order& order, const float* limits, double bar,
                                           double enough) const {
    const Floats least = Floats::all(static_cast<float>(bar));
    Doubles best{};
    Index place = 0;
    for_words(order, [&](Index i, const Word& word) __attribute__((always_inline)) {
      for (auto blocks = lane_bits(least < Floats::load(limits + i * Floats::size)); blocks != 0;
           blocks &= blocks - 1) {
        const int first = 8 * std::countr_zero(blocks);
        const Doubles low = four_gains(word, first);
        const Doubles high = four_gains(word, first + 4);
        best = max(best, max(low, high));
        if (enough == never_enough || largest_lane(best) < enough) continue;
        for (int cut = 0; cut < 8; ++cut) {
          place = i * Marks::size + first + cut;
          if ((word.allowed >> (first + cut) & 1) != 0 && (cut < 4 ? low : high)[cut % 4] >= enough)
            return false;
        }
      }
      return true;
    });
    return {.best = largest_lane(best), .place = place};
  }

 private:
  /// 64 cuts, with the rows and the rows of the second class to the left of the first.
  struct Word {
    std::uint64_t allowed = 0;
    std::uint64_t labels = 0;
    Index left = 0;
    Index ones = 0;
  };

  /// Calls visit(number, word) until it returns false.
  [[gnu::always_inline]] void for_words(const Order order, const auto& visit) const {
    const AllowedCuts allowed(order, rows_, min_leaf_);
    const Index at_floor = rows_ - order.count;
    Index ones = 0;
    if (at_floor > 0) {
      ones = ones_;
      for (Index i = 0; i <= order.count / Marks::size; ++i)
        ones -= std::popcount(order.marks[i].labels);
    }
    for (Index i = 0; i * Marks::size < order.count; ++i) {
      const std::uint64_t labels = order.marks[i].labels;
      if (!visit(i, Word{allowed.from(i), labels, at_floor + i * Marks::size, ones})) return;
      ones += std::popcount(labels);
    }
  }

  /// The gains of the four cuts from `first`.
  [[gnu::always_inline]] Doubles four_gains(const Word& word, int first) const {
    const Index earlier =
        word.ones + std::popcount(word.labels & ((std::uint64_t{1} << first) - 1));
    const Doubles rows = Doubles::all(real(rows_));
    const Doubles left =
        Doubles::all(real(word.left + first)) + Doubles{Doubles::Lanes{0, 1, 2, 3}};
    const Doubles ones = Doubles::all(real(earlier)) + bits_before(word.labels >> first);
    const Doubles excess = ones * rows - Doubles::all(real(ones_)) * left;  // n D
    return keep_lanes(
        word.allowed >> first,
        (excess + excess) * excess / mul_add(rows * left, rows - left, Doubles::all(not_zero)));
  }

  /// Above the gain of each cut in each block, or 0 for a block that has none.
  [[gnu::always_inline]] Floats bounds(const Word& word) const {
    const auto all = [](auto value) __attribute__((always_inline)) {
      return Floats::all(static_cast<float>(value));
    };
    const std::uint64_t counts = bits_per_byte(word.labels);
    const Floats starts{Floats::Lanes{0, 8, 16, 24, 32, 40, 48, 56}};
    const Floats left = all(word.left) + starts;
    const Floats right = all(rows_ - word.left) - starts;
    const Floats ones = as_floats(bytes_of(counts));
    const Floats zeros = at_most(right, 8) - ones;
    const Floats excess = all(real(word.ones) - share_ * real(word.left)) +
                          (as_floats(bytes_of(counts * (each_byte - 1))) - all(share_) * starts);
    // Floats round D by less than 1e-4 of a row plus 1e-6 of itself.
    const auto corner = [&](const Floats& moved, const Floats& d) __attribute__((always_inline)) {
      const Floats raised = d + all(1e-4);
      return raised * raised / at_least((left + moved) * (right - moved), 1);
    };
    const Floats highest = max(corner(ones, mul_add(ones, all(1 - share_), excess)),
                               corner(zeros, zeros * all(share_) - excess));
    return select({bytes_of(word.allowed).lanes > 0},
                  mul_add(highest, all(2.00002 * real(rows_)), all(1e-20)), Floats{});
  }

  static constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;

  Index rows_ = 0;
  Index ones_ = 0;
  Index min_leaf_ = 1;
  double share_ = 0;
};

}  // namespace foldwise::detail
