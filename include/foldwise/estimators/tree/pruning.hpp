#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "foldwise/core/evidence.hpp"
#include "foldwise/core/predictions.hpp"
#include "foldwise/estimators/tree/code_length.hpp"

namespace foldwise {

/// How a grown tree is cut back, besides by `ccp_alpha`.
enum class Prune {
  none,
  reduced_error,  ///< Grow on part of the rows, and keep the splits that help on the others.
  mdl,            ///< Keep the splits that shorten the description of the training targets.
};

inline std::string_view to_string(Prune prune) {
  constexpr std::string_view names[] = {"none", "reduced_error", "mdl"};
  return names[static_cast<int>(prune)];
}

namespace detail {

inline double gain_of(const Nodes& nodes, Index node) {
  const auto total = [&](Index i) { return nodes[i].impurity * nodes[i].weight; };
  return total(node) - total(nodes[node].left) - total(nodes[node].right);
}

/// The p-value of a node's split, times the number of cuts that it was the best of (Bonferroni).
/// Classes get the likelihood-ratio test, and numbers the t test.
template <std::floating_point Real = double>
Real adjusted_p_value(const Nodes& nodes, Index node) {
  const TreeNode& at = nodes[node];
  const Real rows = real(at.rows);
  if (nodes.width == 1) {
    const Real gain = std::max(0.0, gain_of(nodes, node));
    const Real within = std::max(0.0, at.impurity * at.weight - gain);
    if (at.rows <= 2) return 1;
    return within > 0
               ? real(at.all_cuts) * student_tails(std::sqrt(gain / within * (rows - 2)), rows - 2)
               : 0;
  }
  Real statistic = 0;
  for (const Index child : {at.left, at.right}) {
    for (Index k = 0; k < nodes.width; ++k) {
      const Real share = nodes.means(child)[k];
      if (share > 0)
        statistic += 2 * nodes[child].weight * share * std::log(share / nodes.means(node)[k]);
    }
  }
  const Real classes =
      real(std::ranges::count_if(nodes.means(node), [](double share) { return share > 0; }));
  return real(at.all_cuts) * chi_squared_tail(statistic * rows / at.weight, classes - 1);
}

/// Splits every node that may_split(node, depth) allows. With a limit on leaves, the largest gain
/// goes first.
template <class MaySplit>
Subtree grow(const Nodes& nodes, Index max_leaves, const MaySplit& may_split) {
  struct Open {
    double priority;
    Index turn;
    Index node;
    Index depth;

    bool operator<(const Open& other) const {
      return priority != other.priority ? priority < other.priority : turn > other.turn;
    }
  };
  Subtree subtree;
  List<Open> open;
  Index turns = 0;
  const bool best_first = max_leaves != unlimited;
  const auto offer = [&](Index node, Index depth) {
    if (!best_first) return open.push_back({0, 0, node, depth});
    if (!may_split(node, depth)) return;
    // Rounded, so that equal gains tie. Then the one offered first wins.
    const double unit = 1e-10 * nodes[0].impurity * nodes[0].weight;
    open.push_back({std::round(gain_of(nodes, node) / unit), turns++, node, depth});
    std::push_heap(open.begin(), open.end());
  };
  offer(0, 0);
  for (Index leaves = 1; !open.empty() && leaves < max_leaves;) {
    if (best_first) std::pop_heap(open.begin(), open.end());
    const Open at = open.back();
    open.pop_back();
    if (!best_first && !may_split(at.node, at.depth)) continue;
    subtree.set(at.node, true);
    if (++leaves == max_leaves) break;
    offer(nodes[at.node].left, at.depth + 1);
    offer(nodes[at.node].right, at.depth + 1);
  }
  return subtree;
}

/// Cuts `subtree` back to the smallest one of least cost, given each node's cost as a leaf and as a
/// split.
template <class LeafCost, class SplitCost>
void prune(const Nodes& nodes, Subtree& subtree, const LeafCost& leaf_cost,
           const SplitCost& split_cost) {
  List<double> costs(nodes.size());
  const List<Index> order = subtree.reachable(nodes);
  for (Index i = order.size() - 1; i >= 0; --i) {
    const Index node = order[i];
    costs[node] = leaf_cost(node);
    if (!subtree.splits(node)) continue;
    const double below = split_cost(node) + costs[nodes[node].left] + costs[nodes[node].right];
    subtree.set(node, below < costs[node] - 1e-10 * std::abs(costs[node]));
    costs[node] = std::min(costs[node], below);
  }
}

template <std::floating_point Real>
void prune_by_cost_complexity(const Nodes& nodes, Subtree& subtree, Real alpha) {
  prune(
      nodes, subtree,
      [&](Index node) {
        return nodes[node].impurity * nodes[node].weight / nodes[0].weight + alpha;
      },
      [](Index) { return 0.0; });
}

/// value(row, column) reads a validation row.
void prune_by_validation(const Nodes& nodes, Subtree& subtree, const Data& data,
                         Span<Row> validation, const auto& value) {
  List<double> errors(nodes.size(), 0.0);
  for (const Row row : validation) {
    for (Index node = 0;;
         node = nodes.child(node, [&](Index column) { return value(row, column); })) {
      const Span<double> means = nodes.means(node);
      const double error = nodes.width == 1
                               ? square(data.target()[row] - means[0])
                               : real(likeliest(means.data(), nodes.width) != data.class_of(row));
      errors[node] += data.weight(row) * error;
      if (!subtree.splits(node)) break;
    }
  }
  prune(nodes, subtree, [&](Index node) { return errors[node]; }, [](Index) { return 0.0; });
}

inline double split_code(const Nodes& nodes, Index node) {
  return shape_length + split_length(nodes[node]);
}

/// gMDL is no sum over leaves, but it is one for a fixed noise variance and price per mean. Those
/// are fitted again to each pruned tree until it settles, and the shortest code seen wins.
template <std::floating_point Real>
void prune_by_gmdl(const Nodes& nodes, Subtree& subtree) {
  const auto squares = [&](Index node) { return nodes[node].impurity * nodes[node].weight; };
  const Real rows = real(nodes[0].rows);
  const Real total = squares(0);
  const Subtree grown = std::exchange(subtree, {});
  if (!grown.splits(0)) return;
  double shortest = shape_length + gmdl(rows, 0, total, total);
  // From above alone, a few rows with a clean step would pass for noise.
  for (double noise : {total / rows, total / rows / 16}) {
    double price = std::log(rows) / 2;
    for (Index round = 0, before = 0; round < 20; ++round) {
      Subtree pruned = grown;
      prune(
          nodes, pruned,
          [&](Index node) { return shape_length + price + squares(node) / (2 * noise); },
          [&](Index node) { return split_code(nodes, node); });
      Index splits = 0;
      double residual = exact_share * total;
      double length = 0;
      for (const Index node : pruned.reachable(nodes)) {
        splits += pruned.splits(node) ? 1 : 0;
        residual += pruned.splits(node) ? 0 : squares(node);
        length += pruned.splits(node) ? split_code(nodes, node) : shape_length;
      }
      if (splits == 0 || splits + 1 == nodes[0].rows || splits == std::exchange(before, splits))
        break;
      length += gmdl(rows, real(splits), total, residual);
      if (length < shortest) {
        shortest = length;
        subtree = std::move(pruned);
      }
      noise = residual / (rows - real(splits));
      price = std::log(std::max(1.0, (total - residual) / (real(splits) * noise))) / 2;
    }
  }
}

template <std::floating_point Real = double>
void prune_by_code_length(const Nodes& nodes, Subtree& subtree) {
  if (nodes.width == 1) return prune_by_gmdl<Real>(nodes, subtree);
  const Real per_weight = real(nodes[0].rows) / nodes[0].weight;
  prune(
      nodes, subtree,
      [&](Index node) {
        return shape_length + labels_length(nodes[node].weight * per_weight, nodes.means(node));
      },
      [&](Index node) { return split_code(nodes, node); });
}

}  // namespace detail
}  // namespace foldwise
