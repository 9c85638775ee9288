#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "foldwise/core/job.hpp"
#include "foldwise/estimators/polynomial/model.hpp"
#include "foldwise/estimators/polynomial/wide.hpp"

namespace foldwise::detail {

/// Answers candidates that have more terms than there are rows. `settings` has one per slot.
template <class Dense = Matrix>
class WideWork {
 public:
  WideWork(const Job<Regression>& job, const Expansion& common, List<PolynomialSetting> settings)
      : job_(job),
        common_(common),
        settings_(std::move(settings)),
        groups_(group_by(settings_.size(), [&](Index a, Index b) {
          return settings_[a].terms == settings_[b].terms &&
                 settings_[a].picks_by_standardized() == settings_[b].picks_by_standardized();
        })) {}

  /// A system per split, for all the ridges on the same monomials.
  void refit(const Plan& plan, Outcome& outcome) const {
    const Data& data = job_.data;
    outcome.for_each_split(job_.executor, [&](Index split) {
      const Sample train = data.weighted_rows(plan.train(split));
      const Expansion own = own_expansion(data, train, common_.monomials, 1, job_.executor);
      const Matrix test = gather(data.x(), plan.test(split));
      for (const List<Index>& slots : groups_) {
        const Expansion expansion = penalized_expansion(own, settings_[slots[0]]);
        const WideSystem<Dense> system(data, expansion, train, job_.executor);
        job_.executor.for_each(slots.size(), [&](Index i) {
          const PolynomialSetting& setting = settings_[slots[i]];
          const auto solution = system.solve(setting.ridge);
          const auto model = std::make_shared<const BasicPolynomialModel<Dense>>(
              data, expansion, setting, solution.coefficients, solution.rank);
          model->fill(test, outcome.predictions(slots[i]), plan.offset(split));
          outcome.keep(slots[i], split, model);
        });
      }
    });
  }

  /// Leave-one-out from the system of all rows, for ridges on the raw columns. Writes the
  /// predictions, and returns the splits that need a system of their own.
  List<Index> leave_one_out(const Plan& plan, Outcome& outcome) const {
    const Data& data = job_.data;
    Sample rows = plan.base();
    std::erase_if(rows, [&](Row row) { return data.weight(row) == 0; });
    if (rows.size() < 3 || sorted_distinct(rows) != rows) return sequence(plan.size());
    const auto target_square = [&](Row row) {
      return data.weight(row) * square(data.target()[row] - common_.target_centre);
    };
    double target_squares = 0;
    for (const Row row : rows) target_squares += target_square(row);

    List<List<char>> safe(settings_.size(), List<char>(plan.size(), 0));
    for (const List<Index>& slots : groups_) {
      const WideSystem<Dense> system(data, penalized_expansion(common_, settings_[slots[0]]), rows,
                                     job_.executor);
      const auto inverse = system.inverse();
      job_.executor.for_each(slots.size(), [&](Index k) {
        const auto held = system.leave_one_out(inverse, settings_[slots[k]].ridge);
        for (Index split = 0; held && split < plan.size(); ++split) {
          const Row row = plan.test(split)[0];
          const Index i = std::ranges::lower_bound(rows, row) - rows.begin();
          if (i == rows.size() || rows[i] != row) continue;
          safe[slots[k]][split] = !cancels(held->rooms[i], target_square(row), target_squares);
          outcome.predictions(slots[k]).values[split] =
              data.target()[row] - held->residuals[i] / std::sqrt(data.weight(row));
        }
      });
    }
    List<Index> left = sequence(plan.size());
    std::erase_if(left, [&](Index split) {
      return std::ranges::all_of(safe, [&](const List<char>& slot) { return slot[split] != 0; });
    });
    outcome.finished(real(plan.size() - left.size()));
    return left;
  }

 private:
  const Job<Regression>& job_;
  const Expansion& common_;
  List<PolynomialSetting> settings_;
  List<List<Index>> groups_;
};

}  // namespace foldwise::detail
