#pragma once

#include <concepts>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/estimators/polynomial/moment_sum.hpp"

namespace foldwise::detail {

/// Each split's training means for the expansion's columns with gaps. A split that fails has none.
template <class Dense = Matrix>
List<Fills> fills_by_split(const Job<Regression>& job, const Plan& plan, const Expansion& expansion,
                           Outcome& outcome) {
  List<Fills> fills(plan.size());
  for_each_scaling(job.data, plan, job.executor, outcome, [&](Index split, const Scaling& own) {
    fills[split] = expansion.fills;
    for (auto& [j, value] : fills[split]) {
      value = (own.mean[j] - expansion.basis.mean[j]) / expansion.basis.scale(j);
    }
  });
  return fills;
}

/// Calls visit(split, the Gram matrix of its training rows) for each split, perhaps at once.
template <class Dense, std::invocable<Index, Gram> Visit>
void for_each_training_gram(const Job<Regression>& job, const Plan& plan,
                            const Expansion& expansion, Index degree, Outcome& outcome,
                            const Visit& visit) {
  const auto merged = [&](const auto& empty) {
    for_each_training_sum(plan, empty, job.executor,
                          [&](Index split, const auto& sum) { visit(split, sum.gram()); });
  };
  if (!expansion.has_products()) return merged(GramSum<Dense>(job.data, expansion));
  // Sums that suit any fill cost several times as much, which only sharing them repays.
  const bool shared =
      plan.complementary() && plan.size() > 2 && MomentLayout<Dense>::affordable(expansion, degree);
  if (shared || expansion.fills.empty()) {
    const MomentLayout<Dense> layout(expansion, degree);
    return merged(MomentSum<Dense>(job.data, expansion, layout));
  }
  const MomentLayout<Dense> layout(expansion.with_fills({}), degree);
  const List<Fills> fills = fills_by_split(job, plan, expansion, outcome);
  job.executor.for_each(plan.size(), [&](Index split) {
    const Expansion filled = expansion.with_fills(fills[split]);
    const MomentSum<Dense> empty(job.data, filled, layout);
    Gram gram = sum_rows(plan.train(split), empty, job.executor).gram();
    gram.fills = fills[split];
    visit(split, std::move(gram));
  });
}

}  // namespace foldwise::detail
