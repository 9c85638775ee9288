#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "foldwise/core/numeric/test_panels.hpp"
#include "foldwise/estimators/linear/bulks.hpp"
#include "foldwise/estimators/linear/model.hpp"
#include "foldwise/estimators/linear/split_scalings.hpp"

namespace foldwise::detail {

/// What the linear classifiers have in common: scale each split, have the loss's solver fit a few
/// splits at a time, and predict for all values of c in one product.
template <class Loss, class Solver>
class LinearWork {
 public:
  LinearWork(List<double> candidates, Job<Classification> job)
      : candidates_(std::move(candidates)),
        cs_(sorted_distinct(candidates_)),
        job_(std::move(job)),
        bulks_(job_),
        solver_(job_, cs_, bulks_) {}

  void answer(const Plan& plan, Outcome& outcome) const {
    answer_in_slices([this](const Plan& slice, Outcome& part) { answer_slice(slice, part); }, plan,
                     1200, outcome);
  }

 private:
  Index place_of(Index candidate) const {
    return std::ranges::find(cs_, candidates_[candidate]) - cs_.begin();
  }

  void answer_slice(const Plan& plan, Outcome& outcome) const {
    List<Scaling> scalings(plan.size());
    for_each_split_scaling(job_.data, plan, job_.executor, outcome,
                           [&](Index split, Scaling scaling) {
                             scalings[split] = bulks_.centred(std::move(scaling));
                           });
    List<Index> splits = sequence(plan.size());
    std::erase_if(splits, [&](Index split) { return scalings[split].weight == 0; });
    const List<Index> wanted =
        sorted_distinct(map(outcome.request().candidates, [&](Index i) { return place_of(i); }));

    job_.executor.for_ranges(splits.size(), solver_.together(), [&](Index first, Index count) {
      const Span<Index> group(&splits[first], count);
      List<List<LinearFit>> fits(count);
      solver_.solve(plan, group, map(group, [&](Index split) { return scalings[split]; }), wanted,
                    fits, outcome);
      const auto thetas = map(sequence(count), [&](Index i) {
        return collect(group[i], scalings[group[i]], wanted, fits[i], outcome);
      });
      // With many margins, reading the rows together matters less than sharing out the products.
      const Index grain = thetas[0].size() > 2000 ? 1 : count;
      job_.executor.for_ranges(count, grain, [&](Index start, Index some) {
        predict(plan, group.slice(start, some), scalings,
                Span<List<double>>(thetas).slice(start, some), outcome);
      });
    });
  }

  Index margins() const { return Predictions::margin_columns(job_.data.classes()); }

  /// Every slot's θ side by side. Failures and models go to the outcome.
  List<double> collect(Index split, const Scaling& basis, const List<Index>& wanted,
                       const List<LinearFit>& fits, Outcome& outcome) const {
    const Index size = (job_.data.columns() + 1) * margins();
    List<double> thetas(outcome.slots() * size, 0.0);
    for (Index slot = 0; !fits.empty() && slot < outcome.slots(); ++slot) {
      const Index place = place_of(outcome.candidate(slot));
      const LinearFit& fit = fits[std::ranges::find(wanted, place) - wanted.begin()];
      if (!fit.error.empty()) {
        outcome.fail(slot, {split, fit.error});
        continue;
      }
      std::copy_n(fit.theta.data(), size, &thetas[slot * size]);
      if (!outcome.wants_models()) continue;
      outcome.keep(slot, split,
                   std::make_shared<const LinearModel<Loss>>(
                       job_.data, basis, fit.theta, cs_[place], job_.preparation.standardize));
    }
    return thetas;
  }

  void predict(const Plan& plan, Span<Index> group, const List<Scaling>& scalings,
               Span<List<double>> thetas, Outcome& outcome) const {
    for_each_test_panel(plan, group, job_.executor, [&] {
      return [&, design = Panel(panel_rows, job_.data.columns() + 1),
              values = Panel(panel_rows, outcome.slots() * margins())](Index split, Index place,
                                                                       Span<Row> rows) mutable {
        load_design(job_.data.x(), rows, scalings[split], design);
        multiply(design.all(), thetas[std::ranges::find(group, split) - group.begin()].data(),
                 design.columns(), values.all());
        for (Index slot = 0; slot < outcome.slots(); ++slot) {
          write_margins(values.slice(slot * margins(), margins()), rows.size(),
                        outcome.predictions(slot), place);
        }
      };
    });
  }

  List<double> candidates_;
  List<double> cs_;
  Job<Classification> job_;
  Bulks bulks_;
  Solver solver_;
};

}  // namespace foldwise::detail
