#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "foldwise/core/model.hpp"
#include "foldwise/estimators/tree/code_length.hpp"
#include "foldwise/estimators/tree/router.hpp"

namespace foldwise {

template <Task T>
class TreeModel : public Predictor<T> {
 public:
  static constexpr Outputs gives{.probabilities = true};
  static constexpr bool has_evidence = true;

  TreeModel(const Data& data, detail::Nodes nodes)
      : Predictor<T>(data, gives), nodes_(std::move(nodes)), router_(nodes_) {}

  /// The root first, and parents before their children.
  const List<TreeNode>& nodes() const { return nodes_.list; }
  /// A node's mean target, or its share of each class.
  Span<double> means(Index node) const { return nodes_.means(node); }
  Index leaves() const { return (nodes_.size() + 1) / 2; }

  List<Index> used_columns() const override {
    List<Index> columns = detail::map(nodes(), [](const TreeNode& node) { return node.column; });
    std::erase(columns, -1);
    return detail::sorted_distinct(std::move(columns));
  }

  void fill(const Matrix& x, Predictions& out, Index first) const override {
    router_.route(x, [&](Index row, Index leaf) { out.set_from_means(first + row, means(leaf)); });
  }

  /// Each threshold counts as a parameter, beside the leaves' means or shares.
  Evidence evidence(const Dataset<T>& training) const override {
    Evidence evidence =
        std::same_as<T, Regression> ? evidence_of_numbers(training) : evidence_of_labels(training);
    evidence.parameters += detail::real(leaves() - 1);
    for (const TreeNode& node : nodes())
      evidence.code_length +=
          detail::shape_length + (node.is_leaf() ? 0 : detail::split_length(node));
    return evidence;
  }

 private:
  Evidence evidence_of_numbers(const Data& training) const {
    Evidence evidence =
        normal_evidence(training, this->predictions(training.x()).values, detail::real(leaves()));
    // Tied targets let a tree memorise with fewer leaves than rows. The likelihood of such an exact
    // fit outweighs any count of parameters, though not the length of the tree's own description.
    if (2 * leaves() >
        detail::distinct_rows(training, training.weighted_rows(training.all_rows()))) {
      evidence.saturated = true;
      evidence.log_likelihood = detail::not_a_number;
    }
    return evidence;
  }

  /// The rows are counted again, since the nodes leave out those that reduced_error set aside.
  Evidence evidence_of_labels(const Data& training) const {
    using namespace detail;
    check_new_rows(training.x(), this->schema().columns(), false, "Tree");
    const Sample rows = training.weighted_rows(training.all_rows());
    List<double> totals(nodes_.all_means.size());
    router_.route(training.x(), [&](Index row, Index leaf) {
      totals[leaf * nodes_.width + training.class_of(row)] += training.weight(row);
    });
    Evidence evidence{real(rows.size()), 0, real(leaves() * (nodes_.width - 1)), 0};
    const double per_weight = evidence.rows / training.weights().sum();
    for (Index node = 0; node < nodes_.size(); ++node) {
      const std::span<double> shares(&totals[node * nodes_.width],
                                     static_cast<std::size_t>(nodes_.width));
      const double weight = std::accumulate(shares.begin(), shares.end(), 0.0);
      if (weight == 0) continue;
      for (double& share : shares) {
        share /= weight;
        if (share > 0) evidence.log_likelihood += weight * per_weight * share * std::log(share);
      }
      evidence.code_length += labels_length(weight * per_weight, {shares.data(), nodes_.width});
    }
    return evidence;
  }

  detail::Nodes nodes_;
  detail::Router router_;
};

}  // namespace foldwise
