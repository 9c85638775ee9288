#pragma once

#include <algorithm>
#include <utility>

#include "foldwise/evaluate/jackknife.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "foldwise/score/bootstrap_estimate.hpp"

namespace foldwise {

/// The ends of an interval need more draws than a score does.
inline constexpr Bootstrap interval_draws{.draws = 2000};

namespace detail {

/// The bootstrap's training sets, without the out-of-bag rows, which a statistic never looks at.
inline Plan draws_alone(const Bootstrap& how, const Data& data, const Sample& sample) {
  require(how.draws >= 2, "bootstrap: draws = ", how.draws, ", but a spread needs at least 2");
  return how.training_plan(data, sample);
}

inline BootstrapEstimate run_bootstrap(const Replicator& replicator, const Plan& draws,
                                       const Bootstrap& how, const Data& data,
                                       const Options& options) {
  // With very many rows the acceleration comes from blocks, so it costs no more than the draws.
  const Index most = std::max<Index>(how.draws, 1000);
  const Jackknife deleting{Units(data, draws.base()).size() > most ? most : 0, how.seed};
  Plan deletions = deleting.plan(data, draws.base());
  ProgressMeter meter(options, draws.size() + deletions.size());
  Matrix replicates(draws.size(), replicator.estimate().values.size());
  replicator.fill(draws, sequence(draws.size()), replicates, meter, "draw");
  const JackknifeEstimate skew = run_jackknife(replicator, std::move(deletions), meter);
  return {replicator.estimate(), std::move(replicates),
          to_vector(map(sequence(skew.size()), [&](Index j) { return skew.acceleration(j); }))};
}

}  // namespace detail

/// Computes statistic(dataset) again on rows, or whole groups, drawn with replacement. Rows of zero
/// weight take no part. Threads call `statistic` at once.
template <Task T, StatisticOf<Dataset<T>> S>
BootstrapEstimate bootstrap(const S& statistic, const Dataset<T>& data,
                            const Bootstrap& how = interval_draws, const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    const Plan draws = detail::draws_alone(how, data, data.weighted_rows(data.all_rows()));
    return detail::run_bootstrap(
        detail::replicator_of_statistic(statistic, data, draws.base(), executor), draws, how, data,
        options);
  });
}

/// The same for a statistic of a vector, or of a matrix with a row per case.
template <PerRow X, StatisticOf<typename detail::PlainValues<X>::type> S>
BootstrapEstimate bootstrap(const S& statistic, const X& values,
                            const Bootstrap& how = interval_draws, const Options& options = {}) {
  return detail::on_plain_values(statistic, values, [&](const auto& of_rows, const auto& data) {
    return bootstrap(of_rows, data, how, options);
  });
}

/// The bootstrap of a model's intercept and coefficients.
template <Task T, GivesCoefficients<T> E>
BootstrapEstimate bootstrap_coefficients(const E& estimator, const Dataset<T>& data,
                                         const Bootstrap& how = interval_draws,
                                         const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    const Plan draws = detail::draws_alone(how, data, data.weighted_rows(data.all_rows()));
    return detail::run_bootstrap(detail::replicator_of_coefficients(estimator, data, draws.base(),
                                                                    Demand::of(draws), executor),
                                 draws, how, data, options);
  });
}

}  // namespace foldwise
