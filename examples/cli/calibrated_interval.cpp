#include "foldwise/evaluate/calibrated_interval.hpp"

#include <iostream>
#include <memory>

#include "commands.hpp"
#include "foldwise/report/inference_text.hpp"
#include "models.hpp"

namespace cli {
namespace {

template <Task T>
void calibrate_intervals(const Problem<T>& problem, Calibration settings) {
  require(problem.arguments.resample == Arguments{}.resample, "--resample is ",
          problem.arguments.resample,
          ", but calibrated-interval makes its own folds; set them with --folds and --repeats");
  settings.seed = problem.arguments.seed;
  const auto models = make_models(problem);
  const Scorer& metric = problem.metrics[0];
  const auto intervals = map(models, [&](const AnyEstimator<T>& model) {
    return calibrated_interval(model, problem.data, metric, settings, problem.options);
  });

  Json results = Json::array();
  detail::TextTable table(
      {"model", metric.name(), detail::level_text(settings.level) + " interval"});
  List<std::string> notes;
  for (Index i = 0; i < models.size(); ++i) {
    const Interval& interval = intervals[i];
    results.push_back(
        {{"model", models[i].name()},
         {"metric", metric.name()},
         {"estimate", json_number(interval.estimate)},
         {"interval",
          interval.defined() ? json_numbers(List<double>{interval.low, interval.high}) : Json()},
         {"target", interval.target}});
    table.add({models[i].name(), detail::rounded(interval.estimate), detail::ends_text(interval)});
    if (interval.defined()) continue;
    results.back()["why_no_interval"] = interval.why;
    notes.push_back(text(models[i].name(), ": ", interval.why));
  }
  if (problem.arguments.json) {
    return problem.print_json({{"level", settings.level}, {"results", results}});
  }
  problem.print_heading();
  std::cout << table
            << text("These are for ",
                    detail::printable(detail::score_target(metric, "each model", problem.data,
                                                           problem.data.has_groups())),
                    ", from ", settings.fits(), " fits each.\n");
  detail::print_notes(std::cout, notes);
}

}  // namespace

Command calibrated_interval_command() {
  const auto settings = std::make_shared<Calibration>();
  return {"calibrated-interval",
          "Spend many more fits on a narrower interval for each model's first metric",
          "diabetes.csv --target progression --model polynomial",
          [settings](const auto& problem) { calibrate_intervals(problem, *settings); },
          {{"--folds", "Folds per repeat, at least 3", &settings->folds},
           {"--repeats", "How often to draw the folds", &settings->repeats},
           {"--level", "The confidence level", &settings->level}}};
}

}  // namespace cli
