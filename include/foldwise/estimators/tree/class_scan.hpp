#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "foldwise/estimators/tree/cuts.hpp"
#include "foldwise/estimators/tree/node_summary.hpp"

namespace foldwise::detail {

/// Any impurity of any number of classes, for the cuts of a node's orders.
template <Task T, TreeCriterion Criterion>
class ClassScan {
 public:
  /// Space for one thread.
  struct Scratch {
    List<std::int64_t> counts = {};
    List<double> sums = {};
    double squares[Marks::size] = {};
    double products[Marks::size] = {};
  };

  /// `unsplit` is the node's weighted impurity. `entropies` keeps n log n from node to node.
  ClassScan(const Growth<T, Criterion>& growth, const NodeSummary<T>& node, double unsplit,
            List<double>& entropies)
      : growth_(&growth),
        node_(&node),
        weights_(growth.table->weights.empty() ? nullptr : growth.table->weights.data()),
        unsplit_(unsplit) {
    if (!std::same_as<Criterion, Impurity> || is_quadratic(*growth.criterion) ||
        weights_ != nullptr)
      return;
    for (Index n = entropies.size(); n <= node.rows; ++n)
      entropies.push_back(n > 0 ? real(n) * std::log2(real(n)) : 0);
    entropies_ = entropies;
  }

  [[gnu::always_inline]] ColumnGain operator()(const Order& order, double enough,
                                               Scratch& scratch) const {
    return is_quadratic(*growth_->criterion) && weights_ == nullptr
               ? scan_gini(order, enough, scratch)
               : scan_shares(order, enough, scratch);
  }

 private:
  /// Gini without weights. |L|² and L·T each take one step per row.
  [[gnu::always_inline]] ColumnGain scan_gini(const Order& order, double enough,
                                              Scratch& scratch) const {
    const Index classes = node_->totals.size();
    const Row* class_of = growth_->table->class_of.data();
    const Index at_floor = node_->rows - order.count;
    scratch.counts.resize(2 * classes);
    std::int64_t* left = scratch.counts.data();
    std::int64_t* totals = left + classes;
    for (const Index k : node_->classes) {
      totals[k] = static_cast<std::int64_t>(node_->totals[k]);
      left[k] = at_floor > 0 ? totals[k] : 0;
    }
    std::int64_t square_sum = 0;
    std::int64_t product_sum = 0;
    if (at_floor > 0) {
      for (const Row row : Span(order.rows, order.count)) --left[class_of[row]];
      for (const Index k : node_->classes) {
        square_sum += left[k] * left[k];
        product_sum += left[k] * totals[k];
      }
    }
    const GiniGain gain(node_->totals, node_->classes, node_->rows);
    static constexpr auto counting = [] {
      std::array<double, Marks::size> numbers{};
      std::iota(numbers.begin(), numbers.end(), 0);
      return numbers;
    }();
    double* squares = scratch.squares;
    double* products = scratch.products;
    return sweep(
        order, AllowedCuts(order, node_->rows, growth_->min_leaf), enough,
        [&, rows = order.rows](Index first, Index size, std::uint64_t)
            __attribute__((always_inline)) {
              for (Index i = 0; i < size; ++i) {
                const Row k = class_of[rows[first + i]];
                squares[i] = real(square_sum);
                products[i] = real(product_sum);
                square_sum += 2 * left[k]++ + 1;
                product_sum += totals[k];
              }
            },
        [&](Index first, const auto& read) __attribute__((always_inline)) {
          return gain(Doubles::all(real(at_floor + first)) + read(counting.data()), read(squares),
                      read(products));
        });
  }

  /// Any impurity, from each class's weight on the left.
  [[gnu::noinline]] ColumnGain scan_shares(const Order& order, double enough,
                                           Scratch& scratch) const {
    const Index classes = node_->totals.size();
    scratch.sums.assign(static_cast<std::size_t>(4 * classes), 0.0);
    double* left = scratch.sums.data();
    double* shares = left + classes;
    // Even and odd rows are summed apart, since a sum in memory waits long for the one before it.
    double* halves = shares + classes;
    const auto add = [halves, rows = order.rows, weights = weights_,
                      class_of = growth_->table->class_of.data()](Index i) {
      halves[2 * Index{class_of[rows[i]]} + i % 2] += weights != nullptr ? weights[rows[i]] : 1;
    };
    if (order.count < node_->rows) {
      for (Index i = 0; i < order.count; ++i) add(i);
      for (const Index k : node_->classes)
        halves[2 * k] = node_->totals[k] - (halves[2 * k] + std::exchange(halves[2 * k + 1], 0));
    }
    double gains[Marks::size] = {};
    return sweep(
        order, AllowedCuts(order, node_->rows, growth_->min_leaf), enough,
        [&](Index first, Index size, std::uint64_t allowed) {
          for (Index i = 0; i < size; ++i) {
            if ((allowed >> i & 1) != 0) {
              for (const Index k : node_->classes) left[k] = halves[2 * k] + halves[2 * k + 1];
              gains[i] = gain_of_shares(left, shares);
            }
            add(first + i);
          }
        },
        [&](Index, const auto& read) { return read(gains); });
  }

  /// `shares` has a zero for each class that the node lacks.
  double gain_of_shares(const double* left, double* shares) const {
    const NodeSummary<T>& node = *node_;
    if (is_quadratic(*growth_->criterion)) {
      double weight = 0;
      for (const Index k : node.classes) weight += left[k];
      const double share = weight / node.weight;
      double squares = 0;
      for (const Index k : node.classes) squares += square(left[k] - share * node.totals[k]);
      return squares /
             (std::max(share, 64 * epsilon) * std::max(1 - share, 64 * epsilon) * node.weight);
    }
    if (!entropies_.empty()) {
      const auto entropy = [&](double count) { return entropies_[static_cast<Index>(count)]; };
      double rows = 0;
      double sum = 0;
      for (const Index k : node.classes) {
        rows += left[k];
        sum += entropy(left[k]) + entropy(node.totals[k] - left[k]);
      }
      return unsplit_ - (entropy(rows) + entropy(node.weight - rows) - sum);
    }
    const auto impurity = [&](const auto& weight_of) {
      double sum = 0;
      for (const Index k : node.classes) sum += shares[k] = std::max(0.0, weight_of(k));
      if (sum == 0) return 0.0;
      for (const Index k : node.classes) shares[k] /= sum;
      return sum * impurity_of(*growth_->criterion, {shares, node.totals.size()});
    };
    return std::max(0.0, unsplit_ - impurity([&](Index k) { return left[k]; }) -
                             impurity([&](Index k) { return node.totals[k] - left[k]; }));
  }

  const Growth<T, Criterion>* growth_ = nullptr;
  const NodeSummary<T>* node_ = nullptr;
  const double* weights_ = nullptr;
  double unsplit_ = 0;
  Span<double> entropies_ = {};  ///< Only for entropy without weights, whose totals are whole.
};

}  // namespace foldwise::detail
