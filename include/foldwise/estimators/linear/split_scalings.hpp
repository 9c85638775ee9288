#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <utility>

#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/estimators/linear/linear_fit.hpp"

namespace foldwise::detail {

/// A scaling from Σ w z and Σ w z² in `basis`, or none if its rows are too unlike those of the
/// basis for the sums to keep their digits. Both sums start with the weight.
inline std::optional<Scaling> scaling_from_sums(Scaling basis, const double* sums,
                                                const double* squares) {
  if (!(sums[0] > 0.1 * basis.weight)) return {};
  basis.weight = sums[0];
  for (Index j = 0; j < basis.columns(); ++j) {
    if (basis.constant(j)) continue;
    const double mean = sums[j + 1] / basis.weight;
    const double variance = squares[j + 1] / basis.weight - mean * mean;
    if (!(variance > 1e-3 * (1 + mean * mean))) return {};
    basis.mean[j] += mean * basis.deviation[j];
    basis.deviation[j] *= std::sqrt(variance);
  }
  return basis;
}

/// As for_each_scaling. Draws have no folds to merge, so a few at a time share one pass over all
/// the rows, in which their weights multiply the columns and the columns' squares.
template <std::invocable<Index, Scaling> Visit>
void for_each_split_scaling(const Data& data, const Plan& plan, const Executor& executor,
                            Outcome& outcome, const Visit& visit) {
  constexpr Index together = 12;
  std::optional<Scaling> whole;
  Sample rows;
  if (!plan.complementary() && plan.size() >= together && !data.has_missing()) {
    // A failure is reported on the splits that it concerns, below.
    try {
      rows = data.weighted_rows(data.all_rows());
      if (2 * plan.base().size() > rows.size()) whole = scaling_of(data, rows, executor);
    } catch (const InvalidArgument&) {
      whole.reset();
    }
  }
  if (!whole) return for_each_scaling(data, plan, executor, outcome, visit);

  const Index width = data.columns() + 1;
  executor.for_ranges(plan.size(), together, [&](Index first, Index count) {
    const auto trains = map(sequence(count, first), [&](Index split) { return plan.train(split); });
    List<Index> done(count, 0);
    List<double> sums(2 * width * count, 0.0);
    Panel design(panel_rows, width);
    Panel weights(panel_rows, count);
    List<double> copies(data.rows(), 0.0);
    for_each_panel(rows, [&](Index, Span<Row> some) {
      weights.set_rows(some.size());
      for (Index k = 0; k < count; ++k) {
        Index& i = done[k];
        for (; i < trains[k].size() && trains[k][i] <= some.back(); ++i) ++copies[trains[k][i]];
        for (Index r = 0; r < some.size(); ++r)
          weights[k][r] = std::exchange(copies[some[r]], 0) * data.weight(some[r]);
        weights.zero_padding(k);
      }
      load_design(data.x(), some, *whole, design);
      add_cross_product(design.all(), weights.all(), sums.data(), 2 * width);
      for (Index j = 1; j < width; ++j)
        multiply_elements(design[j], design[j], design[j], design.height());
      add_cross_product(design.all(), weights.all(), sums.data() + width, 2 * width);
    });
    for (Index k = 0; k < count; ++k) {
      outcome.attempt(sequence(outcome.slots()), first + k, [&] {
        const double* own = &sums[2 * width * k];
        std::optional<Scaling> scaling = scaling_from_sums(*whole, own, own + width);
        visit(first + k, scaling ? std::move(*scaling) : scaling_of(data, trains[k], executor));
      });
    }
  });
}

}  // namespace foldwise::detail
