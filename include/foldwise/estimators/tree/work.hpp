#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/estimators/tree/grower.hpp"
#include "foldwise/estimators/tree/model.hpp"
#include "foldwise/estimators/tree/pruning.hpp"
#include "foldwise/resample/holdout.hpp"

namespace foldwise::detail {

/// Sorts or codes each column once for all splits. On each split, one tree serves all the
/// candidates that differ only in where they stop or how they are pruned.
template <class Tree, Task T>
class TreeWork {
 public:
  TreeWork(Span<Tree> candidates, Job<T> job)
      : candidates_(candidates.copy()),
        job_(std::move(job)),
        table_(job_.data,
               std::ranges::all_of(candidates,
                                   [](const Tree& tree) { return is_quadratic(tree.criterion); }),
               job_.executor) {}

  void answer(const Plan& plan, Outcome& outcome) const {
    const auto groups = group_by(outcome.slots(), [&](Index a, Index b) {
      return grow_alike(candidates_[outcome.candidate(a)], candidates_[outcome.candidate(b)]);
    });
    // A tree takes about as much memory as the data. Large ones share the threads one at a time.
    const Executor executor = job_.executor.parallel_if(job_.data.x().size() < 20'000'000);
    outcome.for_each_split(executor, [&](Index split) {
      const Sample train = job_.data.weighted_rows(plan.train(split));
      const TreeColumns<T> columns(table_, train, job_.executor);
      executor.for_each(groups.size(), [&](Index group) {
        outcome.attempt(groups[group], split, [&] {
          std::unique_ptr<TreeGrower> grower = take_grower();
          answer_group(plan, split, train, columns, groups[group], *grower, outcome);
          const std::lock_guard lock(mutex_);
          growers_.push_back(std::move(grower));
        });
      });
    });
  }

 private:
  using Criterion = decltype(Tree::criterion);
  using TreeGrower = Grower<T, Criterion>;

  static bool grow_alike(const Tree& a, const Tree& b) {
    const bool validated = a.prune == Prune::reduced_error;
    return a.min_leaf == b.min_leaf && known_equal(a.criterion, b.criterion) &&
           validated == (b.prune == Prune::reduced_error) &&
           (!validated || (a.validation_fraction == b.validation_fraction && a.seed == b.seed));
  }

  /// Whether a node's split can be decided without a look at other branches or further down.
  static bool decides_locally(const Tree& tree) {
    return tree.max_leaves == unlimited && tree.ccp_alpha == 0 && tree.prune == Prune::none;
  }

  std::unique_ptr<TreeGrower> take_grower() const {
    const std::lock_guard lock(mutex_);
    if (growers_.empty()) return std::make_unique<TreeGrower>();
    std::unique_ptr<TreeGrower> grower = std::move(growers_.back());
    growers_.pop_back();
    return grower;
  }

  void answer_group(const Plan& plan, Index split, const Sample& train,
                    const TreeColumns<T>& columns, const List<Index>& slots, TreeGrower& grower,
                    Outcome& outcome) const {
    const Tree& first = candidates_[outcome.candidate(slots[0])];
    Growth<T, Criterion> growth{.table = &table_,
                                .columns = &columns,
                                .executor = &job_.executor,
                                .criterion = &first.criterion,
                                .min_leaf = first.min_leaf,
                                .test = plan.test(split),
                                .only_reached = !outcome.wants_models()};
    Index full_depth = 0;  // Some candidate needs every node above it.
    for (const Index slot : slots) {
      const Tree& tree = candidates_[outcome.candidate(slot)];
      growth.max_depth = std::max(growth.max_depth, std::min(tree.max_depth, tree.max_leaves - 1));
      growth.only_reached &= decides_locally(tree);
      if (tree.max_leaves == unlimited && tree.significance == 1)
        full_depth = std::max(full_depth, tree.max_depth);
    }
    growth.all_at_once = full_depth >= growth.max_depth;
    const bool validated = first.prune == Prune::reduced_error;
    const Split parts =
        validated ? Holdout{first.validation_fraction, first.seed}.plan(job_.data, train)[0]
                  : Split{};
    grower.plant(growth, validated ? parts.train : train);

    const Nodes& nodes = grower.nodes();
    for (const Index slot : slots) {
      const Tree& tree = candidates_[outcome.candidate(slot)];
      const auto may_split = [&](Index node, Index depth) {
        return depth < tree.max_depth && grower.split(node) &&
               (tree.significance == 1 || adjusted_p_value(nodes, node) <= tree.significance);
      };
      if (decides_locally(tree) && !outcome.wants_models()) {
        predict(grower, may_split, outcome.predictions(slot), plan.offset(split));
        continue;
      }
      Subtree subtree = grow(nodes, tree.max_leaves, may_split);
      if (tree.ccp_alpha > 0) prune_by_cost_complexity(nodes, subtree, tree.ccp_alpha);
      if (tree.prune == Prune::mdl) prune_by_code_length(nodes, subtree);
      if (validated) {
        prune_by_validation(nodes, subtree, job_.data, parts.test,
                            [&](Row row, Index column) { return columns.values[column][row]; });
      }
      if (outcome.wants_models()) {
        outcome.keep(slot, split,
                     std::make_shared<const TreeModel<T>>(job_.data, subtree.extract(nodes)));
      }
      predict(
          grower, [&](Index node, Index) { return subtree.splits(node); },
          outcome.predictions(slot), plan.offset(split));
    }
  }

  /// Gives each test row the prediction of its first node that fails splits(node, depth).
  static void predict(const TreeGrower& grower, const auto& splits, Predictions& out, Index first) {
    const Index width = out.probabilities.cols();
    for (List<std::pair<Index, Index>> waiting{{0, 0}}; !waiting.empty();) {
      auto [node, depth] = waiting.back();
      waiting.pop_back();
      for (; !grower.reached(node).empty() && splits(node, depth); node = grower.nodes()[node].left)
        waiting.emplace_back(grower.nodes()[node].right, ++depth);
      const std::span<const Row> places = grower.reached(node);
      if (places.empty()) continue;
      const Span<double> means = grower.nodes().means(node);
      out.set_from_means(first + places[0], means);
      double* const values = out.values.data() + first;
      const double value = values[places[0]];
      for (const Row place : places) values[place] = value;
      if (width == 0) continue;
      for (const Row place : places)
        std::copy_n(means.data(), width, out.probabilities_of(first + place));
    }
  }

  List<Tree> candidates_;
  Job<T> job_;
  TreeTable<T> table_;
  mutable std::mutex mutex_;
  mutable List<std::unique_ptr<TreeGrower>> growers_;  ///< Idle ones, kept for their memory.
};

}  // namespace foldwise::detail
