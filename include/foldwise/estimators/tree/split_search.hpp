#pragma once

#include <algorithm>
#include <utility>

#include "foldwise/estimators/tree/branch.hpp"
#include "foldwise/estimators/tree/class_scan.hpp"
#include "foldwise/estimators/tree/counted_scan.hpp"
#include "foldwise/estimators/tree/squares_scan.hpp"
#include "foldwise/estimators/tree/two_class_scan.hpp"

namespace foldwise::detail {

/// A threshold between two values that sends the lower left, even where they are adjacent or huge.
inline double midpoint(double lower, double upper) {
  const double middle = lower / 2 + upper / 2;
  return middle >= lower && middle < upper ? middle : lower;
}

/// Finds the best split of a branch: first each column's best gain, then the winner's cut.
template <Task T, TreeCriterion Criterion>
class SplitSearch {
 public:
  /// Gives `node` its column, threshold and counts of cuts, puts first the branch's rows that go
  /// left, and returns their number: 0 if there is no cut. The branch loses the columns that have
  /// no cut, since they have none further down.
  Index operator()(const Growth<T, Criterion>& growth, Branch<T>& branch, TreeNode& node,
                   Buffer<Row>& spare) {
    growth_ = &growth;
    branch_ = &branch;
    slack_ = tie * node.impurity * node.weight;
    const Winner winner = search(node);
    if (winner.index < 0) return 0;
    Orders<T>& orders = branch.orders;
    const Index left = winner.index < orders.size() ? cut_order(winner, node, spare)
                                                    : cut_counts(winner, node, spare);
    Index kept = 0;
    for (Index i = 0; i < orders.size(); ++i) {
      orders[kept] = orders[i];
      kept += gains_[i].cuts > 0 ? 1 : 0;
    }
    orders.resize(kept);
    return left;
  }

 private:
  /// Gains closer than this share of the node's impurity are equal to rounding.
  static constexpr double tie = 1e-10;

  struct Winner {
    Index index = -1;   ///< In gains_.
    double enough = 0;  ///< The least gain that ties with the best.
    Index place = 0;    ///< In an order, the first cut that has it.
  };

  Winner search(TreeNode& node) {
    const TreeTable<T>& table = *growth_->table;
    const NodeSummary<T>& summary = branch_->summary;
    const Index ordered = branch_->orders.size();
    gains_.resize(ordered + table.data.columns() - table.sorted.size());
    if constexpr (std::same_as<T, Classification>) {
      if (!table.packs.empty()) {
        if (!branch_->counts.allocated()) branch_->recount(*growth_);
        counted_(table.packs, summary, branch_->counts, growth_->min_leaf, &gains_[ordered]);
      }
      if (ordered == 0) return choose(node);
      const bool quadratic = is_quadratic(*growth_->criterion);
      if (quadratic && summary.totals.size() == 2 && table.weights.empty())
        return bound_orders(node);
      if (!quadratic || summary.classes.size() > 2) {
        return scan_orders(ClassScan(*growth_, summary, node.impurity * node.weight, entropies_),
                           scratch_, node);
      }
    }
    typename SquaresScan<T>::Scratch none;
    return scan_orders(SquaresScan(table, summary, growth_->min_leaf, factors_), none, node);
  }

  template <class Scan>
  Winner scan_orders(const Scan& scan, typename Scan::Scratch& scratch, TreeNode& node) {
    const Orders<T>& orders = branch_->orders;
    // One copy of the code serves both passes, so that they round alike.
    const auto run = [&](Index first, Index count, double enough, typename Scan::Scratch& space)
                         __attribute__((noinline)) {
                           vectorized([&]() __attribute__((always_inline)) {
                             for (Index i = first; i < first + count; ++i)
                               gains_[i] = scan(orders[i], enough, space);
                           });
                         };
    growth_->for_parts(orders.size(), node.rows, [&](Index first, Index count) {
      if (count == orders.size()) return run(first, count, never_enough, scratch);
      typename Scan::Scratch own;
      run(first, count, never_enough, own);
    });
    Winner winner = choose(node);
    if (winner.index >= 0 && winner.index < orders.size()) {
      const ColumnGain whole = gains_[winner.index];
      run(winner.index, 1, winner.enough, scratch);
      winner.place = std::exchange(gains_[winner.index], whole).place;
    }
    return winner;
  }

  Winner bound_orders(TreeNode& node) {
    const Orders<T>& orders = branch_->orders;
    const TwoClassScan scan(node.rows, static_cast<Index>(branch_->summary.totals[1]),
                            growth_->min_leaf);
    // The bounds lie as the marks do, eight to a word.
    const auto start = [&](Index i) { return (orders[i].marks - orders[0].marks) * Floats::size; };
    float* limits = limits_.reserve(start(orders.size() - 1) + node.rows / 8 + Floats::size);
    growth_->for_parts(orders.size(), node.rows / 4 + 1, [&](Index first, Index count) {
      vectorized([&, scan]() __attribute__((always_inline)) {
        for (Index i = first; i < first + count; ++i)
          gains_[i] = scan.bound(orders[i], limits + start(i));
      });
    });
    const auto look = [&](Index i, double bar, double enough) __attribute__((noinline)) {
      return vectorized([&]() __attribute__((always_inline)) {
        return scan.search(orders[i], limits + start(i), bar, enough);
      });
    };
    // The block of the highest bound most likely holds a gain that rules out most others. A column
    // that is ruled out keeps its bound, which is too low to win.
    double best = highest_gain();
    Index top = 0;
    while (top < orders.size() && gains_[top].best < best) ++top;
    if (top < orders.size()) best = look(top, 0.999 * best, never_enough).best;
    for (Index i = 0; i < orders.size(); ++i) {
      if (gains_[i].best < best - slack_) continue;
      gains_[i].best = look(i, best - slack_, never_enough).best;
      best = std::max(best, gains_[i].best);
    }
    Winner winner = choose(node);
    if (winner.index >= 0 && winner.index < orders.size())
      winner.place = look(winner.index, winner.enough, winner.enough).place;
    return winner;
  }

  double highest_gain() const {
    double best = 0;
    for (const ColumnGain& gain : gains_) best = std::max(best, gain.best);
    return best;
  }

  /// The lowest column whose gain ties with the best.
  Winner choose(TreeNode& node) const {
    Winner winner{.enough = std::max(0.0, highest_gain() - slack_)};
    Index cuts = 0;
    Index tried = 0;
    for (Index i = 0; i < gains_.size(); ++i) {
      const ColumnGain& gain = gains_[i];
      cuts += gain.cuts;
      tried += gain.cuts > 0 ? 1 : 0;
      if (gain.best < winner.enough || gain.cuts == 0) continue;
      if (winner.index < 0 || gain.column < gains_[winner.index].column) winner.index = i;
    }
    if (winner.index < 0) return winner;
    node.column = gains_[winner.index].column;
    node.column_cuts = gains_[winner.index].cuts;
    node.all_cuts = cuts;
    node.columns_tried = tried;
    return winner;
  }

  Index cut_order(const Winner& winner, TreeNode& node, Buffer<Row>& spare) const {
    const Order& order = branch_->orders[winner.index];
    const double* values = growth_->columns->values[node.column];
    const double lower = winner.place > 0 ? values[order.rows[winner.place - 1]]
                                          : growth_->columns->sorted[node.column]->floor();
    node.threshold = midpoint(lower, values[order.rows[winner.place]]);
    if (order.count < node.rows)
      return partition(branch_->rows, spare, [=](Row row) { return values[row] > lower; });
    std::copy_n(order.rows, order.count, branch_->rows.data());
    return winner.place;
  }

  Index cut_counts(const Winner& winner, TreeNode& node, Buffer<Row>& spare) const {
    if constexpr (std::same_as<T, Classification>) {
      constexpr Index lanes = ClassCounts<T>::lanes;
      const Index index = winner.index - branch_->orders.size();
      const Index lane = index % lanes;
      const auto& pack = growth_->table->packs[index / lanes];
      const auto [lower, upper] =
          counted_.locate(pack, lane, branch_->counts.windows[index / lanes], winner.enough);
      node.threshold = midpoint(pack.columns[lane].levels[lower], pack.columns[lane].levels[upper]);
      return partition(branch_->rows, spare,
                       [codes = pack.codes.data() + lane, last = static_cast<std::uint8_t>(lower)](
                           Row row) { return codes[row * lanes] > last; });
    } else {
      return 0;
    }
  }

  const Growth<T, Criterion>* growth_ = nullptr;
  Branch<T>* branch_ = nullptr;
  double slack_ = 0;
  List<ColumnGain> gains_;  ///< Of the branch's orders, and then of the coded columns.

  // The scans' memory.
  Buffer<double> factors_;
  Buffer<float> limits_;
  List<double> entropies_;
  typename ClassScan<T, Criterion>::Scratch scratch_;
  CountedScan<T> counted_;
};

}  // namespace foldwise::detail
