#include <memory>

#include "commands.hpp"
#include "findings.hpp"
#include "foldwise/evaluate/assess_grid.hpp"
#include "models.hpp"

namespace cli {
namespace {

template <Task T>
void tune(const Files& files, const Problem<T>& problem) {
  require(
      !problem.by_criterion() || (files.report.empty() && files.predictions.empty()),
      "--report and --predictions show held-out rows, but a criterion chooses on all rows; give "
      "the same options to evaluate");
  Findings<T> found(problem, files);
  for (const std::string& spec : model_specs(problem)) {
    found.grids.push_back(make_grid(spec, problem));
    found.models.append(found.grids.back().candidates());
  }
  if (!problem.criteria.empty()) {
    const CriterionSearch& search = found.weigh();
    if (problem.by_criterion()) found.chosen = search.best(problem.criterion(0)).candidate;
  }
  const bool only_criteria =
      found.chosen && problem.criteria.size() == std::ssize(problem.arguments.metrics);
  if (only_criteria) return found.deliver({});

  check_metrics(found.models, problem);
  Assessment& all = found.assessment.emplace(
      assess(found.as_grid(), problem.data, problem.resampler, problem.metrics,
             {.detail = problem.detail(), .seed = problem.arguments.seed}, problem.options));
  const Run winner = all.winner();
  if (found.chosen) {  // Then the resampled scores are only there to be read.
    all.best.reset();
    all.expected.reset();
  }
  found.deliver({winner});
}

}  // namespace

Command tune_command() {
  const auto files = std::make_shared<Files>();
  return {"tune", "Score each listed value of a model's fields, and choose one",
          "wine.csv --target cultivar --model knn:k=1,5,15",
          [files](const auto& problem) { tune(*files, problem); }, files->options()};
}

}  // namespace cli
