#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "foldwise/evaluate/choose.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/resample/shuffled_targets.hpp"

namespace foldwise {

/// The settings of permutation_test.
struct Shuffles {
  Index count = 199;  ///< At least 1. The smallest p-value is 1 / (count + 1).
  std::uint64_t seed = 0;
};

/// A procedure's score beside its scores on targets that the features say nothing about.
struct PermutationTest {
  std::string model;
  std::string metric = {};
  double score =
      detail::not_a_number;  ///< Pooled or, if that is undefined, the mean of the splits.
  Vector by_chance = {};     ///< A score per permutation; NaN if it has none.
  Index as_good = 0;         ///< How many of those are at least as good as `score`, or undefined.
  Index undefined = 0;       ///< How many are undefined. They count against the model.
  std::string why_undefined = {};
  std::string scheme = {};  ///< How the targets were moved.

  /// The chance of so good a score if the features say nothing about the target.
  double p() const { return detail::real(as_good + 1) / detail::real(by_chance.size() + 1); }
  double chance_mean() const { return detail::spread_of(by_chance).mean; }
  double chance_sigma() const { return detail::spread_of(by_chance).sigma; }
};

namespace detail {

inline void count_as_good(PermutationTest& test, double loss_sign) {
  const double slack = tie_width(test.score);
  for (const double score : test.by_chance) {
    if (is_nan(score)) ++test.undefined;
    if (is_nan(score) || loss_sign * score <= loss_sign * test.score + slack) ++test.as_good;
  }
}

}  // namespace detail

/// Tests whether `estimator` predicts better than chance. Each permutation of the targets is split
/// and cross-validated anew, so any tuning and selection inside the estimator are repeated too.
template <Task T, Estimator<T> E, Resampler R, DirectedMetricFor<T> M>
PermutationTest permutation_test(const E& estimator, const Dataset<T>& data, const R& resampler,
                                 const M& metric, const Shuffles& shuffles = {},
                                 const Options& options = {}) {
  using namespace detail;
  require(shuffles.count >= 1, "permutation_test: count = ", shuffles.count,
          ", but it must be at least 1");
  const Scorer scorer = scorer_for<T>(metric);
  return with_executor(options, [&](const Executor& executor) {
    const TargetShuffler shuffler(data);
    PermutationTest test{.model = name_of(estimator),
                         .metric = scorer.name(),
                         .by_chance = Vector(shuffles.count),
                         .scheme = std::string(shuffler.scheme())};
    const auto run_on = [&](const Dataset<T>& rows) {
      const Plan plan = resampler.plan(rows, rows.all_rows());
      const Job<T> job{rows, executor, Demand::of(plan)};
      return make_runs(Prepared::of(Span<E>(&estimator, 1), job), {test.model}, rows, plan, {})[0];
    };

    ProgressMeter meter(options, shuffles.count);
    const Run real_run = run_on(data);
    real_run.require_success();
    const Summary summary = real_run.score(scorer, Detail::brief);
    test.score = summary.overall();
    require(!is_nan(test.score), "permutation_test: ", test.metric, " is undefined for ",
            test.model, ": ", summary.why_no_pooled);

    List<std::string> reasons(shuffles.count);
    executor.for_each(shuffles.count, [&](Index i) {
      Random random(shuffles.seed, i);
      const Summary scores =
          run_on(WithTargetsOf<T>(data, shuffler.draw(random))).score(scorer, Detail::brief);
      test.by_chance[i] = scores.overall();
      if (is_nan(test.by_chance[i])) reasons[i] = scores.why_no_pooled;
      meter.advance(1);
    });
    std::erase(reasons, "");
    if (!reasons.empty()) test.why_undefined = reasons[0];
    count_as_good(test, scorer.loss_sign());
    return test;
  });
}

}  // namespace foldwise
