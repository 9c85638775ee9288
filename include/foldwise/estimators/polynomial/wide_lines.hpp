#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/estimators/polynomial/split_fit.hpp"
#include "foldwise/estimators/polynomial/wide.hpp"
#include "foldwise/estimators/polynomial/wide_line.hpp"

namespace foldwise::detail {

/// Fits a WideLine for each split and setting, all on one copy of the plan's rows.
template <class Dense = Matrix>
class WideLines {
 public:
  /// Each line costs about as much as 32 rows add to a split's own Gram matrix, which serves all
  /// its ridges. Gaps and copies of rows would change more than the scaling.
  static bool pay(const Data& data, const Plan& plan, const List<PolynomialSetting>& settings) {
    const auto alike = [&](const PolynomialSetting& setting) {
      return setting.degree == 1 &&
             setting.picks_by_standardized() == settings[0].picks_by_standardized();
    };
    const Sample& base = plan.base();
    return plan.complementary() && plan.size() >= 3 && 32 * settings.size() <= base.size() &&
           !data.has_missing() && std::ranges::all_of(settings, alike) &&
           std::adjacent_find(base.begin(), base.end()) == base.end();
  }

  WideLines(const Job<Regression>& job, const Plan& plan, const Expansion& common,
            List<PolynomialSetting> settings)
      : job_(job),
        plan_(plan),
        settings_(std::move(settings)),
        rows_(job.data.weighted_rows(plan.base())),
        overall_(own_expansion(job.data, rows_, common.monomials, 1, job.executor)),
        expansion_(penalized_expansion(overall_, settings_[0])),
        all_(job.data, expansion_, rows_),
        gram_(all_.gram(job.executor)) {}

  /// The basis of the fits.
  const Expansion& expansion() const { return expansion_; }

  /// One per split, which is unsolved if it needs a system of its own.
  List<SplitFit<Dense>> fits() const {
    List<std::optional<Scaling>> scalings(plan_.size());
    for_each_training_sum(plan_, Moments(job_.data), job_.executor,
                          [&](Index split, const Moments& sum) {
                            if (sum.weight() > 0) scalings[split] = sum.scaling();
                          });
    List<SplitFit<Dense>> fits(plan_.size());
    // The products are at full speed with six lines.
    job_.executor.for_ranges(
        plan_.size(), divide_up(6, settings_.size()), [&](Index first, Index count) {
          List<Index> splits;
          List<WideLine<Dense>> lines;
          for (Index split = first; split < first + count; ++split) {
            if (scalings[split] && add_lines(split, *scalings[split], lines))
              splits.push_back(split);
          }
          solve_together(lines, all_);
          for (Index i = 0; i < splits.size(); ++i) {
            const auto own =
                Span<WideLine<Dense>>(lines).slice(i * settings_.size(), settings_.size());
            if (!std::ranges::all_of(own, &WideLine<Dense>::solved)) continue;
            fits[splits[i]] = fit_of(splits[i], *scalings[splits[i]], own);
          }
        });
    return fits;
  }

 private:
  using Column = VectorOf<Dense>;

  /// False if a held-out value lies so far out that centring on all rows has cost digits.
  bool add_lines(Index split, const Scaling& own, List<WideLine<Dense>>& lines) const {
    Column rescaling = Column::Zero(own.columns());
    for (Index j = 0; j < own.columns(); ++j) {
      if (own.constant(j)) continue;
      const double ratio = overall_.basis.deviation[j] / own.deviation[j];
      if (ratio > 30 || std::abs(own.mean[j] - overall_.basis.mean[j]) > 30 * own.deviation[j])
        return false;
      rescaling[j] = settings_[0].picks_by_standardized() ? square(ratio) : 1;
    }
    const Sample places = map(job_.data.weighted_rows(plan_.train(split)), [&](Row row) {
      return static_cast<Row>(std::ranges::lower_bound(rows_, row) - rows_.begin());
    });
    for (const auto& setting : settings_)
      lines.emplace_back(all_, gram_, places, rescaling, setting.ridge);
    return true;
  }

  SplitFit<Dense> fit_of(Index split, const Scaling& own, Span<WideLine<Dense>> lines) const {
    double mean = 0;
    for (const Row row : plan_.train(split)) {
      mean +=
          job_.data.weight(row) / own.weight * (job_.data.target()[row] - expansion_.target_centre);
    }
    SplitFit<Dense> fit{Dense(expansion_.terms, lines.size())};
    const Scaling& basis = expansion_.basis;
    for (Index slot = 0; slot < lines.size(); ++slot) {
      fit.coefficients(0, slot) = mean;
      for (Index j = 0; j < own.columns(); ++j) {
        const double slope = fit.coefficients(1 + j, slot) = lines[slot].slopes()[j];
        fit.coefficients(0, slot) -= slope * (own.mean[j] - basis.mean[j]) / basis.scale(j);
      }
    }
    return fit;
  }

  const Job<Regression>& job_;
  const Plan& plan_;
  List<PolynomialSetting> settings_;
  Sample rows_;
  Expansion overall_;
  Expansion expansion_;
  CentredRows<Dense> all_;
  Dense gram_;
};

}  // namespace foldwise::detail
