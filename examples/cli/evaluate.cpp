#include <memory>

#include "commands.hpp"
#include "ensembles.hpp"
#include "findings.hpp"
#include "models.hpp"

namespace cli {
namespace {

struct EvaluateSettings {
  Files files;
  std::vector<std::string> ensembles;
};

template <Task T>
List<Run> run_models(const List<AnyEstimator<T>>& models, const Problem<T>& problem) {
  check_metrics(models, problem);
  const auto names = map(models, [](const AnyEstimator<T>& model) { return model.name(); });
  return detail::run_candidates(Span<AnyEstimator<T>>(models), names, problem.data,
                                problem.resampler, problem.options);
}

template <Task T>
void evaluate(const EvaluateSettings& settings, const Problem<T>& problem) {
  Findings<T> found(problem, settings.files);
  const bool named = !problem.arguments.models.empty();
  List<AnyEstimator<T>> members;
  for (const std::string& spec : model_specs(problem)) {
    if (!settings.files.report.empty()) found.grids.push_back(make_grid(spec, problem));
    found.models.push_back(make_model(spec, problem));
    if (named || spec != "baseline") members.push_back(found.models.back());
  }
  const Index first_asked_for = named ? 0 : found.models.size();
  for (const std::string& spec : settings.ensembles)
    found.models.push_back(make_ensemble(spec, members, problem));

  const List<Run> runs = run_models(found.models, problem);
  for (Index i = first_asked_for; i < runs.size(); ++i) runs[i].require_success();
  if (std::ranges::all_of(runs, [](const Run& run) { return run.failure().has_value(); }))
    runs[0].require_success();
  found.assessment = assess(runs, problem.metrics,
                            {problem.detail(), false, problem.arguments.seed}, problem.options);
  // A first criterion has done its work inside the splits.
  if (problem.criteria.size() > (problem.by_criterion() ? 1 : 0)) found.weigh();
  found.deliver(runs);
}

}  // namespace

Command evaluate_command() {
  const auto settings = std::make_shared<EvaluateSettings>();
  std::vector<Option> options = settings->files.options();
  options.push_back({"--ensemble", ensemble_help, &settings->ensembles});
  return {"evaluate", "Estimate how well each model will do, with its tuning inside every split",
          "penguins.csv --target species --report penguins.html",
          [settings](const auto& problem) { evaluate(*settings, problem); }, options};
}

}  // namespace cli
