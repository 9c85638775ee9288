#pragma once

#include <concepts>
#include <cstddef>

#include "foldwise/core/numeric/simd.hpp"
#include "foldwise/estimators/tree/nodes.hpp"

namespace foldwise::detail {

/// Takes rows to their leaves. Which way a row turns cannot be predicted, so several go down
/// together without a branch, and one that has arrived steps in place.
class Router {
 public:
  /// Each right child must follow its sibling.
  explicit Router(const std::same_as<Nodes> auto& nodes) {
    steps_.reserve(nodes.size());
    for (const TreeNode& node : nodes.list) {
      steps_.push_back(node.is_leaf() ? Step{infinity, 0, static_cast<Row>(steps_.size())}
                                      : Step{node.threshold, static_cast<Row>(node.column),
                                             static_cast<Row>(node.left)});
    }
  }

  /// Calls visit(row, its leaf) for each row of x, in order.
  template <std::invocable<Index, Index> Visit>
  void route(const Matrix& x, const Visit& visit) const {
    Index row = 0;
    for (; row + 8 <= x.rows(); row += 8) route_some<8>(x, row, visit);
    for (; row < x.rows(); ++row) route_some<1>(x, row, visit);
  }

 private:
  struct Step {
    double threshold = 0;
    Row column = 0;
    Row left = 0;
  };

  template <int Count, class Visit>
  void route_some(const Matrix& x, Index first, const Visit& visit) const {
    Index at[std::size_t{Count}] = {};
    for (Index moved = steps_[0].left; moved != 0;) {
      moved = 0;
      unrolled<Count>([&](Index i) {
        const Step& step = steps_[at[i]];
        const Index next = step.left + Index{x(first + i, step.column) > step.threshold};
        moved |= next - at[i];
        at[i] = next;
      });
    }
    unrolled<Count>([&](Index i) { visit(first + i, at[i]); });
  }

  List<Step> steps_;
};

}  // namespace foldwise::detail
