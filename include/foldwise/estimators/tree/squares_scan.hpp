#pragma once

#include <algorithm>
#include <cstdint>

#include "foldwise/estimators/tree/cuts.hpp"
#include "foldwise/estimators/tree/node_summary.hpp"

namespace foldwise::detail {

/// Prefix sums over a run of 64 values. Each lane sums every fourth, so that no step crosses
/// lanes, and the sum before a value is that of the four entries before it.
class PrefixSums {
 public:
  [[gnu::always_inline]] void restart(const Doubles& total) { total.store(entries_); }
  [[gnu::always_inline]] void set(Index i, const Doubles& total) { total.store(entries_ + 4 + i); }
  [[gnu::always_inline]] Doubles before(const auto& read) const {
    return (read(entries_) + read(entries_ + 1)) + (read(entries_ + 2) + read(entries_ + 3));
  }

 private:
  alignas(32) double entries_[Marks::size + 4];  // Written before it is read, and too hot to clear.
};

/// Squared error for the cuts of a node's orders. With D the sum of the centred targets on the
/// left, the gain is D² W / (W_left W_right). It also serves a node of two classes, whose Gini is
/// twice the squared error of an indicator.
template <Task T>
class SquaresScan {
 public:
  struct Scratch {};

  /// The scan keeps its factors in `memory`.
  SquaresScan(const TreeTable<T>& table, const NodeSummary<T>& node, Index min_leaf,
              Buffer<double>& memory)
      : node_(&node),
        min_leaf_(min_leaf),
        target_(table.data.target().data()),
        weights_(table.weights.empty() ? nullptr : table.weights.data()),
        scale_(node.weight) {
    if constexpr (std::same_as<T, Regression>) {
      origin_ = node.origin;
      offset_ = node.offset;
    } else {
      // The two classes' numbers are an indicator, but for their units.
      const double apart = real(node.classes[1] - node.classes[0]);
      origin_ = real(node.classes[0]);
      offset_ = apart * node.totals[node.classes[1]] / node.weight;
      scale_ *= 2 / square(apart);
    }
    if (weights_ == nullptr) fill_factors(memory.reserve(node.rows + 8));
  }

  [[gnu::always_inline]] ColumnGain operator()(const Order& order, double enough,
                                               Scratch& /*scratch*/) const {
    return weights_ != nullptr ? scan<true>(order, enough) : scan<false>(order, enough);
  }

 private:
  void fill_factors(double* factors) {
    factors_ = factors;
    vectorized([&]() __attribute__((always_inline)) {
      const Doubles rows = Doubles::all(real(node_->rows));
      const Doubles scale = Doubles::all(scale_);
      Doubles left{Doubles::Lanes{0, 1, 2, 3}};
      for (double *to = factors, *end = to + node_->rows + 4; to < end;
           to += 4, left += Doubles::all(4))
        (scale / mul_add(left, rows - left, Doubles::all(not_zero))).store(to);
    });
  }

  template <bool Weighted>
  [[gnu::always_inline]] ColumnGain scan(const Order& order, double enough) const {
    const double* target = target_;
    const double* weights = weights_;
    const Row* rows = order.rows;
    const Doubles origin = Doubles::all(origin_);
    const Doubles offset = Doubles::all(offset_);
    const auto centred = [&](Index i) __attribute__((always_inline)) {
      const Doubles plain = gather_pack(target, rows + i) - origin - offset;
      return Weighted ? plain * gather_pack(weights, rows + i) : plain;
    };
    const Index at_floor = node_->rows - order.count;
    Doubles sum{};
    Doubles weight{};
    if (at_floor > 0) {
      for (Index i = 0; i < order.count; i += 4)
        sum += keep_lanes(low_bits(std::min<Index>(4, order.count - i)), -centred(i));
      if (Weighted) weight.lanes[0] = node_->weight - sum_at(weights, rows, order.count);
    }
    PrefixSums sums;
    PrefixSums left_weights;
    const double* factors = Weighted ? nullptr : factors_ + at_floor;
    const Doubles scale = Doubles::all(scale_);
    const Doubles whole = Doubles::all(node_->weight);
    const Doubles least = Doubles::all(node_->weight * 64 * epsilon);
    return sweep(
        order, AllowedCuts(order, node_->rows, min_leaf_), enough,
        [&](Index first, Index size, std::uint64_t) __attribute__((always_inline)) {
          sums.restart(sum);
          if constexpr (Weighted) left_weights.restart(weight);
          for (Index i = 0; i < size; i += 4) {
            sums.set(i, sum += centred(first + i));
            if constexpr (Weighted)
              left_weights.set(i, weight += gather_pack(weights, rows + first + i));
          }
        },
        [&](Index first, const auto& read) __attribute__((always_inline)) {
          const Doubles left = sums.before(read);
          if constexpr (Weighted) {
            const Doubles left_weight = left_weights.before(read);
            return left * left * scale /
                   (max(left_weight, least) * max(whole - left_weight, least));
          } else {
            return left * left * read(factors + first);
          }
        });
  }

  const NodeSummary<T>* node_ = nullptr;
  Index min_leaf_ = 1;
  const double* target_ = nullptr;
  const double* weights_ = nullptr;
  double scale_ = 0;
  double origin_ = 0;  ///< A centred target is (y - origin) - offset.
  double offset_ = 0;
  const double* factors_ = nullptr;  ///< Without weights: scale / (n_left n_right), by n_left.
};

}  // namespace foldwise::detail
