#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "foldwise/estimators/tree/split_search.hpp"

namespace foldwise::detail {

/// Grows exact CART, on demand or all at once, so that candidates which stop in different places
/// share one tree. Test rows go down with it. A grower keeps its memory from tree to tree.
template <Task T, TreeCriterion Criterion>
class Grower {
 public:
  using Settings = Growth<T, Criterion>;

  /// Starts a new tree. `growth` must outlive it.
  void plant(const Settings& growth, const Sample& train) {
    reset(growth);
    rows_ = train;
    places_.resize(growth.test.size());
    std::iota(places_.begin(), places_.end(), 0);
    BranchPointer root = new_branch();
    root->depth = 0;
    root->rows = rows_;
    root->summary.sum(*growth.table, rows_);
    if (!add_node(root->summary, 0, places_)) return unused_.push_back(std::move(root));
    root->start(growth, leaves_.data());
    tips_[0].branch = std::move(root);
    if (growth.all_at_once) split_all(0);
  }

  const Nodes& nodes() const { return nodes_; }
  /// The places among the test rows of those that reach a node.
  std::span<const Row> reached(Index node) const { return tips_[node].places; }

  /// Gives the node its best split and two children, if it has none yet. False if it cannot split.
  bool split(Index node) {
    if (tips_[node].branch && divide(node)) {
      // Any number of nodes may wait, so small ones give up their counts, which outweigh them.
      for (const Index child : {nodes_[node].left, nodes_[node].right}) {
        const auto& packs = growth_->table->packs;
        if (tips_[child].branch && !packs.empty() &&
            nodes_[child].rows < packs[0].levels * nodes_.width)
          tips_[child].branch->counts.release();
      }
    }
    return !nodes_[node].is_leaf();
  }

 private:
  using BranchPointer = std::unique_ptr<Branch<T>>;

  struct Tip {
    std::span<Row> places = {};
    BranchPointer branch = nullptr;  ///< Until the node has been tried.
  };

  void reset(const Settings& growth) {
    growth_ = &growth;
    leaves_.resize(growth.table->data.rows());
    nodes_.list.clear();
    nodes_.all_means.clear();
    nodes_.width = std::max<Index>(1, growth.table->data.classes());
    tips_.clear();
  }

  /// The one last given up, which has about the right size because branches end in nested order.
  BranchPointer new_branch() {
    if (unused_.empty()) return std::make_unique<Branch<T>>();
    BranchPointer branch = std::move(unused_.back());
    unused_.pop_back();
    return branch;
  }

  /// Returns whether the new node is to be searched for a split.
  bool add_node(const NodeSummary<T>& summary, Index depth, std::span<Row> places) {
    summary.add_to(nodes_, *growth_->criterion);
    tips_.push_back({places});
    return summary.mixed && summary.rows / 2 >= growth_->min_leaf && depth < growth_->max_depth &&
           !(growth_->only_reached && places.empty());
  }

  static std::array<std::span<Row>, 2> cut(std::span<Row> items, Index first) {
    const auto count = static_cast<std::size_t>(first);
    return {items.first(count), items.subspan(count)};
  }

  bool divide(Index node) {
    const Settings& growth = *growth_;
    growth.executor->check_stop();
    BranchPointer branch = std::move(tips_[node].branch);
    TreeNode& at = nodes_.list[node];
    const Index on_left = search_(growth, *branch, at, spare_);
    if (on_left == 0) {
      unused_.push_back(std::move(branch));
      return false;
    }
    const Index first = at.left = nodes_.size();
    at.right = first + 1;
    const auto rows = cut(branch->rows, on_left);
    const auto goes_right = [values = growth.columns->values[at.column], test = growth.test.data(),
                             threshold = at.threshold](Row i) {
      return values[test[i]] > threshold;
    };
    const auto places = cut(tips_[node].places, partition(tips_[node].places, spare_, goes_right));
    const auto members = [&](std::size_t side) {
      return Span<Row>(rows[side].data(), std::ssize(rows[side]));
    };

    const std::size_t small = rows[0].size() <= rows[1].size() ? 0 : 1;
    sides_[small].sum(*growth.table, members(small));
    sides_[1 - small].sum_rest(*growth.table, members(1 - small), branch->summary, sides_[small]);
    const Index depth = branch->depth + 1;
    const bool open[] = {add_node(sides_[0], depth, places[0]),
                         add_node(sides_[1], depth, places[1])};
    if (!open[0] && !open[1]) {
      unused_.push_back(std::move(branch));
      return true;
    }

    // The larger child that goes on inherits the parent's memory.
    const auto settle = [&](std::size_t side, BranchPointer child) {
      child->depth = depth;
      child->rows = rows[side];
      std::swap(child->summary, sides_[side]);
      return (tips_[first + static_cast<Index>(side)].branch = std::move(child)).get();
    };
    const std::size_t heir = open[1 - small] ? 1 - small : small;
    Branch<T>* other = open[1 - heir] ? settle(1 - heir, new_branch()) : nullptr;
    settle(heir, std::move(branch))->hand_down(growth, members(1 - heir), other, leaves_.data());
    return true;
  }

  /// Splits `top` and every node below it. Smaller children go first, so that few branches wait.
  void split_all(Index top) {
    for (List<Index> waiting{top}; !waiting.empty();) {
      const Index node = waiting.back();
      waiting.pop_back();
      if (!tips_[node].branch || !divide(node)) continue;
      Index smaller = nodes_[node].left;
      Index larger = nodes_[node].right;
      if (nodes_[smaller].rows > nodes_[larger].rows) std::swap(smaller, larger);
      if (worth_a_thread(smaller) && worth_a_thread(larger)) {
        split_both(smaller, larger);
      } else {
        waiting.push_back(larger);
        waiting.push_back(smaller);
      }
    }
  }

  /// The largest nodes keep the threads busy with their columns, and share their memory.
  /// The ratio of the limits bounds how deep the calls of split_both nest.
  bool worth_a_thread(Index node) const {
    const Index values = nodes_[node].rows * growth_->table->data.columns();
    return growth_->executor->has_threads() && tips_[node].branch && values > 10'000 &&
           values < growth_->large;
  }

  /// If another thread takes `second` while `first` grows, it grows that apart, to be grafted on.
  /// That changes only how nodes are numbered, on which no answer depends.
  void split_both(Index first, Index second) {
    Nodes stump{{nodes_[second]}, nodes_.width, nodes_.means(second).copy()};
    Tip tip{tips_[second].places, std::move(tips_[second].branch)};
    std::atomic<bool> idle = false;
    Grower apart;
    growth_->executor->for_each(2, [&](Index task) {
      if (task == 0) {
        split_all(first);
        idle = true;
      } else if (idle) {
        tips_[second] = std::move(tip);
        split_all(second);
      } else {
        apart.reset(*growth_);
        apart.nodes_ = std::move(stump);
        apart.tips_.push_back(std::move(tip));
        apart.split_all(0);
      }
    });
    if (apart.tips_.empty()) return;
    nodes_.graft(second, apart.nodes_);
    for (Index i = 1; i < apart.tips_.size(); ++i) tips_.push_back({apart.tips_[i].places});
    unused_.push_back(apart.new_branch());
  }

  const Settings* growth_ = nullptr;
  Nodes nodes_;
  List<Tip> tips_;
  Sample rows_;
  List<Row> places_;
  List<std::uint8_t> leaves_;  ///< By row. All zero, except while orders are divided.
  Buffer<Row> spare_;
  NodeSummary<T> sides_[2] = {};
  List<BranchPointer> unused_;
  SplitSearch<T, Criterion> search_;
};

}  // namespace foldwise::detail
