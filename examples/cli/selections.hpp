#pragma once

#include <string>

#include "foldwise/evaluate/selection.hpp"
#include "models.hpp"

namespace cli {

/// Judges as the first --metric says: by a criterion, or by a metric on the --inner splits.
template <Task T>
struct FirstMetric {
  const Problem<T>* problem = nullptr;

  template <Task, class>
  static constexpr bool suits = true;

  friend Judge make_judge(const FirstMetric& by, const Dataset<T>& data) {
    const Problem<T>& problem = *by.problem;
    if (problem.by_criterion()) return make_judge(problem.criterion(0), data);
    return make_judge(Resampled<AnyResampler, Scorer>{problem.inner, problem.metrics[0]}, data);
  }
};

template <Task T>
using AnySelection = SequentialSelection<AnyEstimator<T>, FirstMetric<T>>;

/// The specs of --model or, without any, the linear model of the task.
template <Task T>
List<std::string> specs_or_linear(const Problem<T>& problem) {
  if (!problem.arguments.models.empty()) return problem.arguments.models;
  return {std::same_as<T, Regression> ? "polynomial" : "logistic"};
}

template <Task T>
AnySelection<T> make_selection(const std::string& spec, const std::string& direction,
                               const Problem<T>& problem) {
  require(direction == "forward" || direction == "backward", "--direction is '", direction,
          "', but it must be forward or backward");
  return {direction == "forward" ? Direction::forward : Direction::backward,
          make_model(spec, problem),
          {&problem}};
}

}  // namespace cli
