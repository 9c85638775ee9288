#include <memory>

#include "commands.hpp"
#include "foldwise/report/curves_text.hpp"
#include "models.hpp"
#include "print_each.hpp"

namespace cli {
namespace {

struct LearningSettings {
  std::string sizes;
  Index points = Sizes{}.points;
};

template <Task T>
void show_learning_curves(const LearningSettings& settings, const Problem<T>& problem) {
  Sizes sizes{.points = settings.points, .seed = problem.arguments.seed};
  if (!settings.sizes.empty()) sizes.rows = listed<Index>("--sizes", settings.sizes);
  const auto models = make_models(problem);
  const auto curves = map(problem.metrics, [&](const Scorer& metric) {
    return learning_curve(models, problem.data, metric, problem.resampler, sizes, problem.options);
  });
  const double seconds = problem.seconds();
  if (!problem.arguments.json) return print_texts(curves, problem);
  Json results = Json::array();
  for (Index model = 0; model < models.size(); ++model) {
    for (const LearningCurve& curve : curves) {
      Json& line =
          results.emplace_back(Json{{"model", curve.lines[model].name}, {"metric", curve.metric}});
      for (Index i = 0; i < curve.rows.size(); ++i) {
        line["points"].push_back(
            with_scores({{"rows", curve.rows[i]}}, curve.lines[model].points[i], problem.detail()));
      }
    }
  }
  problem.print_json({{"results", results}}, seconds);
}

}  // namespace

Command learning_curve_command() {
  const auto settings = std::make_shared<LearningSettings>();
  return {"learning-curve",
          "Score each model against the number of training rows",
          "breast_cancer.csv --target diagnosis --model logistic --model tree",
          [settings](const auto& problem) { show_learning_curves(*settings, problem); },
          {{"--sizes", "Training sizes, ascending, such as 20,50,100", &settings->sizes},
           {"--points", "Without --sizes, how many to spread up to every row", &settings->points}}};
}

}  // namespace cli
