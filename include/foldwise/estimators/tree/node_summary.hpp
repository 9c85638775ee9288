#pragma once

#include <algorithm>
#include <cstdint>

#include "foldwise/core/numeric/bit_lanes.hpp"
#include "foldwise/estimators/tree/columns.hpp"
#include "foldwise/estimators/tree/criterion.hpp"
#include "foldwise/estimators/tree/nodes.hpp"

namespace foldwise::detail {

/// The targets of a node's rows, summed.
template <Task T>
struct NodeSummary;

template <Task T>
  requires std::same_as<T, Regression>
struct NodeSummary<T> {
  Index rows = 0;
  double weight = 0;
  double impurity = 0;
  bool mixed = false;
  /// The mean is their sum, whose rounding would bias every gain if the target has a large offset.
  double origin = 0;
  double offset = 0;

  void sum(const TreeTable<T>& table, Span<Row> members) {
    rows = members.size();
    origin = table.data.target()[members[0]];
    vectorized([&]() __attribute__((always_inline)) {
      for (int pass = 0;; ++pass) {
        const Sums sums = sums_about(table, members, origin);
        weight = sums.weight;
        offset = sums.sum / weight;
        impurity = sums.squares / weight - square(offset);
        if (pass == 0) mixed = sums.farthest > 0;
        // An origin far from the mean costs digits, which a second pass wins back.
        if (pass > 0 || (square(offset) <= 16 * impurity && is_finite(impurity))) return;
        origin += offset;
      }
    });
    require(is_finite(impurity), "Tree: the target's variance overflows; use smaller units");
    impurity = std::max(0.0, impurity);
  }

  void sum_rest(const TreeTable<T>& table, Span<Row> members, const NodeSummary& /*parent*/,
                const NodeSummary& /*sibling*/) {
    sum(table, members);
  }

  void add_to(Nodes& nodes, const auto& /*criterion*/) const {
    nodes.all_means.push_back(origin + offset);
    nodes.list.push_back({.rows = rows, .weight = weight, .impurity = impurity});
  }

 private:
  struct Sums {
    double weight = 0;
    double sum = 0;
    double squares = 0;
    double farthest = 0;
  };

  [[gnu::always_inline]] static Sums sums_about(const TreeTable<T>& table, Span<Row> members,
                                                double origin) {
    const double* target = table.data.target().data();
    const double* weights = table.weights.empty() ? nullptr : table.weights.data();
    Doubles total{};
    Doubles sum{};
    Doubles squares{};
    Doubles farthest{};
    const auto add = [&](const Row* four, std::uint64_t lanes) __attribute__((always_inline)) {
      const Doubles offsets = gather_pack(target, four) - Doubles::all(origin);
      const Doubles counted =
          keep_lanes(lanes, weights != nullptr ? gather_pack(weights, four) : Doubles::all(1));
      total += counted;
      sum += counted * offsets;
      squares += counted * offsets * offsets;
      farthest = max(farthest, abs(offsets));
    };
    const Index last = members.size() - 1;
    Index i = 0;
    for (; i + 4 <= last; i += 4) add(members.data() + i, 15);
    const Row tail[] = {members[i], members[std::min(i + 1, last)], members[std::min(i + 2, last)],
                        members[last]};
    add(tail, low_bits(members.size() - i));
    return {total.sum(), sum.sum(), squares.sum(), largest_lane(farthest)};
  }
};

template <Task T>
  requires std::same_as<T, Classification>
struct NodeSummary<T> {
  Index rows = 0;
  double weight = 0;
  bool mixed = false;
  List<double> totals = {};  ///< Each class's weight.
  List<Index> classes = {};  ///< Those that the node has.

  void sum(const TreeTable<T>& table, Span<Row> members) {
    totals.assign(static_cast<std::size_t>(table.data.classes()), 0.0);
    const Row* class_of = table.class_of.data();
    if (!table.weights.empty()) {
      for (const Row row : members) totals[class_of[row]] += table.weights[row];
    } else if (totals.size() == 2) {
      Index ones = 0;
      for (const Row row : members) ones += class_of[row];
      totals[0] = real(members.size() - ones);
      totals[1] = real(ones);
    } else {
      for (const Row row : members) totals[class_of[row]] += 1;
    }
    list_classes(members.size());
  }

  /// Sums `members`, which are the rows of `parent` that `sibling` lacks.
  void sum_rest(const TreeTable<T>& table, Span<Row> members, const NodeSummary& parent,
                const NodeSummary& sibling) {
    if (!table.weights.empty()) return sum(table, members);  // Only counts subtract exactly.
    totals.resize(parent.totals.size());
    for (Index k = 0; k < totals.size(); ++k) totals[k] = parent.totals[k] - sibling.totals[k];
    list_classes(members.size());
  }

  void add_to(Nodes& nodes, const auto& criterion) const {
    nodes.all_means.resize(nodes.all_means.size() + nodes.width);
    double* shares = nodes.all_means.data() + nodes.size() * nodes.width;
    for (const Index k : classes) shares[k] = totals[k] / weight;
    const double impurity = impurity_of(criterion, {shares, nodes.width});
    nodes.list.push_back({.rows = rows, .weight = weight, .impurity = impurity});
  }

 private:
  void list_classes(Index count) {
    rows = count;
    classes.resize(totals.size());
    Index found = 0;
    for (Index k = 0; k < totals.size(); ++k) {
      classes[found] = k;
      found += totals[k] > 0 ? 1 : 0;
    }
    classes.resize(found);
    weight = 0;
    for (const Index k : classes) weight += totals[k];
    mixed = found > 1;
  }
};

}  // namespace foldwise::detail
