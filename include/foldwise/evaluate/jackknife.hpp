#pragma once

#include <optional>
#include <utility>

#include "foldwise/evaluate/replicates.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "foldwise/score/jackknife_estimate.hpp"

namespace foldwise {
namespace detail {

inline JackknifeEstimate run_jackknife(const Replicator& replicator, Plan plan,
                                       ProgressMeter& meter) {
  const Index parts = replicator.estimate().values.size();
  std::optional<Deletions> deletions;
  if (replicator.shortcut && plan.single_rows()) deletions = replicator.shortcut(plan.test_rows());
  if (!deletions) deletions = {Matrix(plan.size(), parts), sequence(plan.size())};
  replicator.fill(plan, deletions->unsafe, deletions->changes, meter, "deletion");
  meter.finish();
  return {replicator.estimate(), std::move(plan), std::move(deletions->changes),
          std::move(deletions->unsafe)};
}

}  // namespace detail

/// Computes statistic(dataset) again without each row, group or block in turn. Rows of zero weight
/// take no part. Threads call `statistic` at once.
template <Task T, StatisticOf<Dataset<T>> S>
JackknifeEstimate jackknife(const S& statistic, const Dataset<T>& data, const Jackknife& how = {},
                            const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    const Sample sample = data.weighted_rows(data.all_rows());
    Plan plan = how.plan(data, sample);
    detail::ProgressMeter meter(options, plan.size());
    return detail::run_jackknife(detail::replicator_of_statistic(statistic, data, sample, executor),
                                 std::move(plan), meter);
  });
}

/// The same for a statistic of a vector, or of a matrix with a row per case.
template <PerRow X, StatisticOf<typename detail::PlainValues<X>::type> S>
JackknifeEstimate jackknife(const S& statistic, const X& values, const Jackknife& how = {},
                            const Options& options = {}) {
  return detail::on_plain_values(statistic, values, [&](const auto& of_rows, const auto& data) {
    return jackknife(of_rows, data, how, options);
  });
}

/// The jackknife of a model's intercept and coefficients. The refits share their work, and a
/// polynomial needs none to delete single rows.
template <Task T, GivesCoefficients<T> E>
JackknifeEstimate jackknife_coefficients(const E& estimator, const Dataset<T>& data,
                                         const Jackknife& how = {}, const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    const Sample sample = data.weighted_rows(data.all_rows());
    Plan plan = how.plan(data, sample);
    detail::ProgressMeter meter(options, plan.size());
    const auto replicator =
        detail::replicator_of_coefficients(estimator, data, sample, Demand::of(plan), executor);
    return detail::run_jackknife(replicator, std::move(plan), meter);
  });
}

}  // namespace foldwise
