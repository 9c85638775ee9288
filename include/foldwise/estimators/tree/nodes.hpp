#pragma once

#include <algorithm>
#include <concepts>

#include "foldwise/core/list.hpp"

namespace foldwise {

struct TreeNode {
  Index column = -1;     ///< -1 at a leaf.
  double threshold = 0;  ///< In the column's units. Rows with x <= threshold go left.
  Index left = -1;
  Index right = -1;
  Index rows = 0;  ///< Training rows, copies included.
  double weight = 0;
  double impurity = 0;  ///< Per unit of weight.
  /// How many cuts the search compared: in how many columns, in the winning one, and in all.
  Index columns_tried = 0;
  Index column_cuts = 0;
  Index all_cuts = 0;

  bool is_leaf() const { return column < 0; }
};

namespace detail {

/// Nodes, parents before children, each with its mean target or its share of each class.
struct Nodes {
  List<TreeNode> list;
  Index width = 1;  ///< Means per node.
  List<double> all_means = {};

  Index size() const { return list.size(); }
  const TreeNode& operator[](Index node) const { return list[node]; }
  Span<double> means(Index node) const { return {all_means.data() + node * width, width}; }

  /// The child that a row goes to, where value(column) reads the row.
  Index child(Index node, const auto& value) const {
    const TreeNode& at = list[node];
    return value(at.column) <= at.threshold ? at.left : at.right;
  }

  /// Puts the tree `scion` in the place of the leaf that is its root.
  void graft(Index leaf, const std::same_as<Nodes> auto& scion) {
    const Index shift = size() - 1;
    for (Index i = 0; i < scion.size(); ++i) {
      TreeNode& node = i == 0 ? list[leaf] : list.emplace_back();
      node = scion[i];
      if (node.is_leaf()) continue;
      node.left += shift;
      node.right += shift;
    }
    all_means.append(Span<double>(scion.all_means).slice(width, scion.all_means.size() - width));
  }
};

/// Which nodes of a grown tree keep their split: one candidate's view of the tree that all share.
class Subtree {
 public:
  bool splits(Index node) const { return node < splits_.size() && splits_[node] != 0; }
  void set(Index node, bool split) {
    if (node >= splits_.size()) splits_.resize(2 * node + 1);
    splits_[node] = split ? 1 : 0;
  }

  /// The nodes that a row can reach, parents first.
  List<Index> reachable(const std::same_as<Nodes> auto& nodes) const {
    List<Index> found{0};
    for (Index i = 0; i < found.size(); ++i) {
      if (!splits(found[i])) continue;
      found.push_back(nodes[found[i]].left);
      found.push_back(nodes[found[i]].right);
    }
    return found;
  }

  Nodes extract(const std::same_as<Nodes> auto& nodes) const {
    Nodes kept{{}, nodes.width};
    Index next = 1;
    for (const Index node : reachable(nodes)) {
      TreeNode copy = nodes[node];
      if (splits(node)) {
        copy.left = next++;
        copy.right = next++;
      } else {
        copy = {.rows = copy.rows, .weight = copy.weight, .impurity = copy.impurity};
      }
      kept.list.push_back(copy);
      kept.all_means.append(nodes.means(node));
    }
    return kept;
  }

 private:
  List<char> splits_;
};

}  // namespace detail
}  // namespace foldwise
