#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// Sequential minimal optimisation on the products K of the rows. With a = sign × α, the dual is to
/// maximise Σ α - ½ aᵀKa, where Σ a = 0 and 0 ≤ α ≤ c w. It is quick when K is well conditioned,
/// as it tends to be with far more columns than rows.
template <class Dense = Matrix>
class SvmDual {
 public:
  SvmDual(const Panel& products, const List<double>& signs, const List<double>& weights)
      : products_(products), signs_(signs), weights_(weights), lists_(signs.size(), list_count) {
    for (Index list = 0; list < list_count; ++list) lists_.fill(list, 0);
    for (Index i = 0; i < signs.size(); ++i) {
      lists_[slope][i] = signs[i] * (1 + tolerance);
      lists_[diagonal][i] = products[i][i];
    }
  }

  const double* coefficients() const { return lists_[a]; }
  double intercept() const { return intercept_; }

  /// Goes on from the last solution, whose c was smaller. False if it is too slow or too inexact.
  bool solve(double c) {
    const Index size = signs_.size();
    for (Index i = 0; i < size; ++i)
      lists_[signs_[i] > 0 ? high : low][i] = signs_[i] * c * weights_[i];
    return vectorized([&]() __attribute__((always_inline)) {
      Index up = 0;
      Index down = 0;
      double amount = 0;
      for (Index steps = 1000 + size * size / 2; steps > 0; --steps) {
        const auto [top, bottom] = shift(up, down, amount);
        if (top.value + bottom <= tolerance) {
          intercept_ = (top.value - bottom) / 2;
          return is_exact();
        }
        up = top.row;
        down = partner(up);
        const double room_up = lists_[high][up] - lists_[a][up];
        const double room_down = lists_[a][down] - lists_[low][down];
        const double bend = lists_[diagonal][up] + lists_[diagonal][down] - 2 * products_[up][down];
        amount = std::min(room_up, room_down);
        if (bend > 0) amount = std::min(amount, (top.value - lists_[slope][down]) / bend);
        lists_[a][up] = amount == room_up ? lists_[high][up] : lists_[a][up] + amount;
        lists_[a][down] = amount == room_down ? lists_[low][down] : lists_[a][down] - amount;
        // A remainder at the level of rounding would hide an interval of optimal intercepts.
        if (room_up - amount < 1e-12 * amount) lists_[a][up] = lists_[high][up];
        if (room_down - amount < 1e-12 * amount) lists_[a][down] = lists_[low][down];
      }
      return false;
    });
  }

 private:
  enum ByRow : Index { a, low, high, slope, diagonal, list_count };
  /// Margins are aimed this far beyond 1 and met within half of it, so the relative duality gap is
  /// at most four times as much.
  static constexpr double tolerance = 1e-8;

  struct Best {
    double value = 0;
    Index row = 0;
  };

  /// The largest of score(i), a pack of rows at a time.
  template <std::invocable<Index> Score>
  [[gnu::always_inline]] Best best_of(const Score& score) const {
    Doubles values = Doubles::all(-infinity);
    Doubles where{};
    Doubles rows{{0, 1, 2, 3}};
    for (Index i = 0, size = signs_.size(); i < size; i += Doubles::size) {
      const Doubles next = score(i);
      where = select(values < next, rows, where);
      values = max(values, next);
      rows += Doubles::all(Doubles::size);
    }
    Index lane = 0;
    for (Index k = 1; k < Doubles::size; ++k) lane = values[k] > values[lane] ? k : lane;
    return {values[lane], static_cast<Index>(where[lane])};
  }

  /// Updates the slopes for a move from one row to another. Gives the largest slope of a row that
  /// can rise, and the largest negated slope of one that can fall.
  [[gnu::always_inline]] std::pair<Best, double> shift(Index up, Index down, double amount) {
    const Columns lists = lists_.all();
    const double* rising = products_[up];
    const double* falling = products_[down];
    const Doubles none = Doubles::all(-infinity);
    Doubles bottom = none;
    const Best top = best_of([&](Index i) __attribute__((always_inline)) {
      const Doubles slopes =
          mul_add(Doubles::all(amount), Doubles::load(falling + i) - Doubles::load(rising + i),
                  Doubles::load(lists[slope] + i));
      slopes.store(lists[slope] + i);
      const Doubles values = Doubles::load(lists[a] + i);
      bottom = max(bottom, select(Doubles::load(lists[low] + i) < values, -slopes, none));
      return select(values < Doubles::load(lists[high] + i), slopes, none);
    });
    return {top, largest_lane(bottom)};
  }

  /// The row that gains most by falling as `up` rises.
  [[gnu::always_inline]] Index partner(Index up) const {
    const Columns lists = lists_.all();
    const double* products = products_[up];
    return best_of([&](Index i) __attribute__((always_inline)) {
             const Doubles rise = Doubles::all(lists[slope][up]) - Doubles::load(lists[slope] + i);
             const Doubles own =
                 Doubles::all(lists[diagonal][up]) + Doubles::load(lists[diagonal] + i);
             const Doubles bend = own - Doubles::all(2) * Doubles::load(products + i);
             const auto able =
                 (Doubles::load(lists[low] + i) < Doubles::load(lists[a] + i)) & (Doubles{} < rise);
             return select(able, rise * rise / max(bend, own * Doubles::all(epsilon)),
                           Doubles::all(-1));
           })
        .row;
  }

  /// Whether the rounding of K leaves the margins within the tolerance.
  bool is_exact() const {
    double longest = 0;
    double sum = 0;
    for (Index i = 0; i < signs_.size(); ++i) {
      const double length = std::sqrt(lists_[diagonal][i]);
      longest = std::max(longest, length);
      sum += std::abs(lists_[a][i]) * length;
    }
    return epsilon * longest * sum < tolerance / 10;
  }

  const Panel& products_;
  const List<double>& signs_;
  const List<double>& weights_;
  Panel lists_;
  double intercept_ = 0;
};

}  // namespace foldwise::detail
