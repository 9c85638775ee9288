#pragma once

#include <algorithm>

#include "foldwise/core/job.hpp"
#include "foldwise/estimators/polynomial/model.hpp"
#include "foldwise/estimators/polynomial/split_fit.hpp"

namespace foldwise::detail {

/// Writes the predictions of `splits`, each by its entry of `fits`. Folds take turns, because their
/// nth panels lie in the same stretch of the data.
template <class Dense>
void predict_splits(const Job<Regression>& job, const Plan& plan, Span<Index> splits,
                    Span<SplitFit<Dense>> fits, const Expansion& expansion, Outcome& outcome) {
  Index longest = 0;
  for (const Index split : splits) longest = std::max(longest, plan.test(split).size());
  if (longest == 0) return;
  const Index step = std::min(panel_rows, longest);
  const Index together = Stage::capacity / step;
  const Index stretch = 8 * step;
  const Index stretches = divide_up(longest, stretch);
  job.executor.for_each(stretches * divide_up(splits.size(), together), [&](Index task) {
    const Index group = task / stretches * together;
    const Index start = task % stretches * stretch;
    const Index end = std::min(start + stretch, longest);
    List<Span<Row>> batches(std::min(together, splits.size() - group));
    Stage stage(job.data.x(), longest > step ? (end - start) * batches.size() : 0, batches.size());
    Expansion filled = expansion.with_fills({});
    PolynomialEvaluator evaluator(filled, outcome.slots(), step);
    for (Index first = start; first < end; first += step) {
      for (Index i = 0; i < batches.size(); ++i) {
        const Span<Row> test = plan.test(splits[group + i]);
        const Index from = std::min(first, test.size());
        batches[i] = test.slice(from, std::min(step, test.size() - from));
      }
      stage.load(batches);
      for (Index i = 0; i < batches.size(); ++i) {
        if (batches[i].empty()) continue;
        filled.fills = fits[group + i].fills;
        evaluator.evaluate(stage[i].x, stage[i].places, fits[group + i].coefficients.data());
        const Index place = plan.offset(splits[group + i]) + first;
        for (Index slot = 0; slot < outcome.slots(); ++slot) {
          evaluator.write(slot, outcome.predictions(slot).values.data() + place);
        }
      }
    }
  });
}

}  // namespace foldwise::detail
