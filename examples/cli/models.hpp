#pragma once

#include <string>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/evaluate/grid.hpp"
#include "foldwise/preprocess/usual_pipeline.hpp"
#include "problem.hpp"

namespace cli {

/// The model of a spec with one value per field, in its pipeline, named by the spec.
template <Task T>
AnyEstimator<T> make_candidate(Spec spec, Preprocessing preprocessing);

/// A candidate per combination of a spec's listed values.
template <Task T>
Grid<AnyEstimator<T>> make_grid(const std::string& written, const Problem<T>& problem) {
  const List<Spec> specs = Spec(written).combinations();
  const auto preprocessing = Preprocessing::of(problem.data, !problem.arguments.no_scale);
  return {written,
          map(specs, [&](const Spec& spec) { return make_candidate<T>(spec, preprocessing); }),
          map(specs, [](const Spec& spec) { return spec.written(); })};
}

/// One estimator for a spec: with listed values, it chooses among them inside its training rows.
template <Task T>
AnyEstimator<T> make_model(const std::string& written, const Problem<T>& problem);

/// The specs of --model or, without any, of each model that suits the problem over a default grid.
template <Task T>
List<std::string> model_specs(const Problem<T>& problem);

/// Refuses a metric that a model cannot give, before any time is spent on fitting.
template <Task T>
void check_metrics(const List<AnyEstimator<T>>& models, const Problem<T>& problem) {
  for (const AnyEstimator<T>& model : models) {
    for (const Scorer& metric : problem.metrics)
      metric.require_outputs(model.outputs(T{}), model.name());
  }
}

/// A model for each of those specs, all of which can give the metrics.
template <Task T>
List<AnyEstimator<T>> make_models(const Problem<T>& problem) {
  auto models =
      map(model_specs(problem), [&](const std::string& spec) { return make_model(spec, problem); });
  check_metrics(models, problem);
  return models;
}

}  // namespace cli
