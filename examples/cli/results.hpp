#pragma once

#include <iostream>
#include <string>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/evaluate/run.hpp"
#include "problem.hpp"

namespace cli {

/// Refuses a metric that a model cannot give, before any time is spent on fitting.
template <Task T>
void check_metrics(const List<AnyEstimator<T>>& models, const Problem<T>& problem) {
  for (const AnyEstimator<T>& model : models) {
    for (const Scorer& metric : problem.metrics)
      metric.require_outputs(model.outputs(T{}), model.name());
  }
}

template <Task T>
List<Run> run_models(const List<AnyEstimator<T>>& models, const Problem<T>& problem) {
  check_metrics(models, problem);
  const auto names = map(models, [](const AnyEstimator<T>& model) { return model.name(); });
  return detail::run_candidates(Span<AnyEstimator<T>>(models), names, problem.data,
                                problem.resampler, problem.options);
}

}  // namespace cli
