#include "foldwise/evaluate/bootstrap_error.hpp"

#include <iostream>

#include "commands.hpp"
#include "draws.hpp"
#include "foldwise/report/resampling_text.hpp"
#include "models.hpp"

namespace cli {
namespace {

Json bootstrap_error_json(const BootstrapError& error) {
  return {{"apparent", json_number(error.apparent)},
          {"out_of_bag", json_number(error.out_of_bag)},
          {"point632", json_number(error.point632)},
          {"point632_plus", json_number(error.point632_plus)},
          {"no_information", json_number(error.no_information)},
          {"overfitting", json_number(error.overfitting)},
          {"undefined", error.undefined},
          {"rows_covered", error.rows_covered}};
}

template <Task T>
void show_bootstrap_error(const Problem<T>& problem) {
  const Spec spec = resampling_spec(problem.arguments, "bootstrap");
  require(spec.name() == "bootstrap", "bootstrap-error: --resample is '", spec.written(),
          "', but it must be bootstrap; use evaluate for other splits");
  const Bootstrap how = read_draws(spec, {}, problem.arguments);
  const auto models = make_models(problem);
  const List<BootstrapError> errors = detail::bootstrap_errors(
      Span<AnyEstimator<T>>(models), problem.data, problem.metrics, how, problem.options);
  if (!problem.arguments.json) {
    problem.print_heading();
    return detail::print_bootstrap_errors(std::cout, errors);
  }
  const double seconds = problem.seconds();
  Json all = Json::array();
  for (Index i = 0; i < errors.size(); ++i) {
    if (i % problem.metrics.size() == 0) all.push_back({{"model", errors[i].model}});
    all.back()["metrics"][errors[i].metric] = bootstrap_error_json(errors[i]);
  }
  problem.print_json({{"draws", how.draws}, {"results", all}}, seconds);
}

}  // namespace

Command bootstrap_error_command() {
  return {"bootstrap-error",
          "Estimate scores on new rows by the bootstrap: out-of-bag, .632 and .632+",
          "wine.csv --target cultivar --model knn:k=1 --model tree",
          [](const auto& problem) { show_bootstrap_error(problem); }};
}

}  // namespace cli
