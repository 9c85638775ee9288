#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>

#include "foldwise/evaluate/run.hpp"
#include "foldwise/resample/kfold.hpp"

// The procedure of Bates, Hastie and Tibshirani, which they call nested cross-validation; it tunes
// nothing. It sets a fold aside, cross-validates on the rest, and sees by how much that misses the
// score of the fold. So it measures the error of cross-validation, which Run::interval must assume.
namespace foldwise {

/// The settings of calibrated_interval, which makes repeats * folds * (folds + 1) / 2 fits.
struct Calibration {
  Index folds = 5;     ///< From 3 to half the number of rows, or of groups.
  Index repeats = 20;  ///< At least 2.
  std::uint64_t seed = 0;
  double level = 0.95;

  Index fits() const { return repeats * folds * (folds + 1) / 2; }
};

namespace detail {

/// Means over the repeats. A loss is a row's value of the metric, whichever way is better.
struct CalibrationSums {
  double outer = 0;  ///< The loss of the models that lack one fold.
  double inner = 0;  ///< The loss of those that lack two.
  double naive = 0;  ///< The variance of a cross-validation's loss, were its rows independent.
  double miss = 0;   ///< (inner loss - the fold's loss)², less the fold's own noise.
};

class Calibrator {
 public:
  Calibrator(const Data& data, const Scorer& scorer, const Calibration& settings)
      : data_(data),
        scorer_(scorer),
        settings_(settings),
        rows_(data.weighted_rows(data.all_rows())),
        units_(Blocks::by_unit(data, Plan::single({}, data.all_rows()))) {
    const std::string_view who = "calibrated_interval";
    require_level(who, settings.level);
    require(scorer.by_row(), who, ": ", scorer.name(), " is not a mean over rows, as accuracy, ",
            "log_loss, brier, hinge, mse, rmse and mae are; use one of those, or a run's interval");
    require(!data.has_times(), who, ": the data has times, but these folds are random and would ",
            "train on the future; use the interval of a run with TimeSplit");
    require(settings.repeats >= 2, who, ": repeats = ", settings.repeats,
            ", but it must be at least 2");
    require(settings.folds >= 3 && settings.folds <= units_.size() / 2, who,
            ": folds = ", settings.folds, ", but it must be from 3 to half of the ", units_.size(),
            data.has_groups() ? " groups" : " rows");
  }

  Demand demand() const {
    return {settings_.fits(), settings_.repeats * settings_.folds * rows_.size()};
  }

  Interval interval(const Prepared& prepared, const std::string& name,
                    const Options& options) const {
    scorer_.require_outputs(prepared.outputs[0], name);
    const CalibrationSums sums = measure(prepared, name, options);
    Interval result{.estimate = scorer_.finish(sums.outer),
                    .level = settings_.level,
                    .target = score_target(scorer_, name, data_, data_.has_groups())};
    if (!is_finite(sums.outer) || !is_finite(sums.inner)) {
      result.why = text(scorer_.name(), " is not finite on some split");
      return result;
    }
    // A loss that falls as 1 / rows, carried on to all the rows; but at most halfway to a limit.
    const double folds = real(settings_.folds);
    const MetricInfo& metric = scorer_.info();
    const double carried = sums.outer - (sums.inner - sums.outer) * (folds - 2) / folds;
    const double mean = std::min(std::max(carried, (sums.outer + metric.lowest) / 2),
                                 (sums.outer + metric.highest) / 2);
    result.estimate = scorer_.finish(mean);

    double variance = std::clamp(sums.miss * (folds - 1) / folds, sums.naive, folds * sums.naive);
    if (sums.naive <= square(64 * epsilon * sums.outer)) variance = 0;
    const double trials = units_.effective_size();
    set_ends(result, {variance * square(finish_slope(scorer_, mean)), std::max(1.0, trials - 1)},
             metric, trials);
    return result;
  }

 private:
  CalibrationSums measure(const Prepared& prepared, const std::string& name,
                          const Options& options) const {
    const Index folds = settings_.folds;
    const Plan all = KFold{folds, settings_.repeats, settings_.seed}.plan(data_, rows_);
    ProgressMeter meter(options, settings_.fits());
    CalibrationSums sums;
    for (Index repeat = 0; repeat < settings_.repeats; ++repeat) {
      const Truth truth(data_, with_pairs(all.select(sequence(folds, repeat * folds))));
      const Outcome outcome =
          run(prepared, truth.plan(), prepared.request(scorer_.wanted()), &meter);
      if (const Failure* failure = outcome.failure(0)) {
        failure->raise(text("calibrated_interval: ", name, " failed without ",
                            failure->split < folds ? 1 : 2, " of ", folds,
                            " folds (use more folds, or a run's interval): "));
      }
      add_repeat(sums, truth.plan(), scorer_.of_each_row(truth.beside(outcome.predictions(0))));
    }
    meter.finish();
    return sums;
  }

  /// The folds, and then each pair of them: one fit serves the cross-validation inside both.
  static Plan with_pairs(const Plan& folds) {
    Plan plan = folds;
    for (Index a = 0; a < folds.size(); ++a) {
      for (Index b = a + 1; b < folds.size(); ++b) {
        Sample both;
        std::ranges::merge(folds.test(a), folds.test(b), std::back_inserter(both));
        plan.add(both);
      }
    }
    return plan;
  }

  void add_repeat(CalibrationSums& sums, const Plan& plan, const Vector& values) const {
    const Index folds = settings_.folds;
    List<Index> fold_of(units_.size());
    List<double> losses(units_.size());  // A unit's, times its share of the weight.
    double total = 0;
    for (const Row row : rows_) total += data_.weight(row);
    Index i = 0;
    for (Index fold = 0; fold < folds; ++fold) {
      for (const Row row : plan.test(fold)) {
        fold_of[units_.of[row]] = fold;
        losses[units_.of[row]] += data_.weight(row) / total * values[i++];
      }
    }
    List<double> inner(folds);  // By the fold that was set aside.
    List<double> inner_weight(folds);
    for (Index a = 0, split = folds; a < folds; ++a) {
      for (Index b = a + 1; b < folds; ++b) {
        for (const Row row : plan.test(split++)) {
          const Index aside = fold_of[units_.of[row]] == a ? b : a;
          inner[aside] += data_.weight(row) * values[i++];
          inner_weight[aside] += data_.weight(row);
        }
      }
    }

    const double repeats = real(settings_.repeats);
    const auto [outer, naive] = mean_and_variance(losses, [](Index) { return true; });
    sums.outer += outer / repeats;
    sums.naive += naive / repeats;
    for (Index fold = 0; fold < folds; ++fold) {
      const double forecast = inner[fold] / inner_weight[fold];
      const auto [own, noise] =
          mean_and_variance(losses, [&](Index unit) { return fold_of[unit] == fold; });
      sums.inner += forecast / (repeats * real(folds));
      sums.miss += (square(forecast - own) - noise) / (repeats * real(folds));
    }
  }

  /// The mean loss of the `chosen` units, and the variance of that mean.
  template <class Chosen>
  std::pair<double, double> mean_and_variance(const List<double>& losses,
                                              const Chosen& chosen) const {
    double sum = 0;
    double share = 0;
    for (Index unit = 0; unit < losses.size(); ++unit) {
      if (!chosen(unit)) continue;
      sum += losses[unit];
      share += units_.shares[unit];
    }
    List<double> pulls;
    for (Index unit = 0; unit < losses.size(); ++unit) {
      if (chosen(unit)) pulls.push_back((losses[unit] - sum / share * units_.shares[unit]) / share);
    }
    return {sum / share, variance_of(pulls)};
  }

  const Data& data_;
  const Scorer& scorer_;
  Calibration settings_;
  Sample rows_;
  Blocks units_;  ///< Its `of` is by row.
};

}  // namespace detail

/// How well `estimator` will do on new data once it is fitted on all the rows. It is dearer than a
/// run's interval, and as a rule narrower. The metric must be a mean over rows. Groups stay whole.
template <Task T, Estimator<T> E, DirectedMetricFor<T> M>
Interval calibrated_interval(const E& estimator, const Dataset<T>& data, const M& metric,
                             const Calibration& calibration = {}, const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    const Scorer scorer = scorer_for<T>(metric);
    const detail::Calibrator calibrator(data, scorer, calibration);
    const Job<T> job{data, executor, calibrator.demand()};
    return calibrator.interval(Prepared::of(Span<E>(&estimator, 1), job), name_of(estimator),
                               options);
  });
}

}  // namespace foldwise
