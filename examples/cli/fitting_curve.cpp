#include <algorithm>
#include <memory>

#include "commands.hpp"
#include "foldwise/report/curves_text.hpp"
#include "print_each.hpp"
#include "selections.hpp"

namespace cli {
namespace {

Json fitting_json(const FittingCurve& curve, Detail detail) {
  Json json{{"model", curve.model},
            {"metric", curve.metric},
            {"field", curve.field},
            {"best", curve.best},
            {"within_one_error", curve.within_one_error}};
  for (const FittingCurve::Point& point : curve.points) {
    Json& own = json["points"].emplace_back(
        with_scores({{"label", point.label}, {"value", json_number(point.value)}}, point, detail));
    if (!curve.has_criteria()) continue;
    own["bic"] = json_number(point.bic);
    own["aic"] = json_number(point.aic);
    own["mdl"] = json_number(point.mdl);
  }
  return json;
}

/// A model's usual measure of complexity from simple to complex, or nothing if it has none.
std::string usual_field(const std::string& model, const Data& data) {
  List<Index> counts{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};
  std::erase_if(counts, [&](Index count) { return count > 1 && 3 * count > data.rows(); });
  if (model == "tree") return ":max_leaves=" + join(counts, ",");
  if (model == "knn") return ":k=" + join(List<Index>(counts.rbegin(), counts.rend()), ",");
  if (model == "logistic" || model == "svm") return ":c=0.001,0.01,0.1,1,10,100";
  if (model == "lookup") {
    return ":max_rows=" +
           join(map(detail::sequence(5), [&](Index i) { return i * data.rows() / 4; }), ",");
  }
  if (model != "polynomial") return "";
  const Index columns = data.columns();
  const Index highest = columns == 1    ? 8
                        : columns <= 3  ? 5
                        : columns <= 10 ? 3
                        : columns <= 40 ? 2
                                        : 1;
  return ":degree=" + join(detail::sequence(highest + 1), ",");
}

struct FittingSettings {
  std::string features;
  std::string direction = "forward";
};

template <Task T>
Grid<AnyEstimator<T>> grid_of_features(const std::string& spec, const FittingSettings& settings,
                                       const Problem<T>& problem) {
  AnySelection<T> selection = make_selection(spec, settings.direction, problem);
  const std::string name = selection.name();
  List<AnyEstimator<T>> candidates;
  List<std::string> labels;
  for (const Index features : listed<Index>("--features", settings.features)) {
    require(features >= 1, "--features has ", features, ", but each must be at least 1");
    selection.features = features;
    candidates.push_back(selection);
    labels.push_back(text("features=", features));
  }
  return {name, candidates, labels};
}

template <Task T>
void show_fitting_curves(const FittingSettings& settings, const Problem<T>& problem) {
  List<std::string> specs = specs_or_linear(problem);
  const bool by_features = !settings.features.empty();
  if (problem.arguments.models.empty() && !by_features)
    specs.append(List<std::string>{"tree", "knn"});
  List<FittingCurve> curves;
  for (const std::string& spec : specs) {
    const auto grid = by_features ? grid_of_features(spec, settings, problem)
                                  : make_grid(spec + usual_field(spec, problem.data), problem);
    for (const Scorer& metric : problem.metrics) {
      curves.push_back(
          fitting_curve(grid, problem.data, metric, problem.resampler, problem.options));
      if (!by_features) curves.back().model = spec;
    }
  }
  print_each(curves, fitting_json, problem);
}

}  // namespace

Command fitting_curve_command() {
  const auto settings = std::make_shared<FittingSettings>();
  return {
      "fitting-curve",
      "Show training and held-out scores against a model's complexity",
      "diabetes.csv --target progression --model tree:max_leaves=2,4,8,16,32",
      [settings](const auto& problem) { show_fitting_curves(*settings, problem); },
      {{"--features", "Vary the number of selected columns, such as 1,2,4,8", &settings->features},
       {"--direction", "Of that selection: forward or backward", &settings->direction}}};
}

}  // namespace cli
