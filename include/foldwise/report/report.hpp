#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/evaluate/assessment.hpp"
#include "foldwise/evaluate/fitting_curve.hpp"
#include "foldwise/evaluate/importance.hpp"
#include "foldwise/evaluate/learning_curve.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/resample/any_resampler.hpp"
#include "foldwise/score/usual_metrics.hpp"

namespace foldwise {

/// What a report shows, as plain values. Add to it or take from it before calling to_html.
struct Report {
  struct Setting {
    std::string name;
    std::string value = {};
  };

  Assessment assessment;
  std::string title = {};
  List<std::string> notes = {};      ///< What was done to the data, and why a plot is missing.
  List<Setting> settings = {};       ///< What reproduces it.
  std::optional<int> positive = {};  ///< The label whose ROC curve is drawn.
  std::optional<LearningCurve> learning = {};  ///< Of the best two models.
  std::optional<FittingCurve> fitting = {};    ///< Of the best model, if it was tuned.
  std::optional<Importance> importance = {};   ///< To the best model.
};

/// How a report tests its models.
struct Protocol {
  std::uint64_t seed = 0;  ///< Of the default resamplers, and of every other random choice.
  AnyResampler resampler = KFold{.seed = seed};
  AnyResampler inner = KFold{.folds = 5, .seed = seed};  ///< Chooses within each grid.
  List<Scorer> metrics = {};  ///< The first tunes and ranks. None means accuracy or mse.
};

namespace detail {

/// Such as "tuned knn", for a grid named "knn:k=1,5".
inline std::string tuned_name(const std::string& grid) {
  return "tuned " + grid.substr(0, grid.find(':'));
}

/// The candidate that a run stands for: the one that its searches chose most often, or itself.
inline std::string usual_choice(const Run& run) {
  const auto labels = map(run.choices(), [](const Choice& choice) { return choice.label; });
  std::map<std::string, Index> wins;
  for (const std::string& label : labels) ++wins[label];
  return labels.empty()
             ? run.name()
             : std::ranges::max(labels, {}, [&](const std::string& label) { return wins[label]; });
}

/// The candidates that differ from `label` in their last field alone: a line through a grid of
/// several fields, which a curve can show.
template <class E>
Grid<E> line_through(const Grid<E>& grid, const std::string& label) {
  const std::string start = label.substr(0, label.rfind(':') + 1);
  List<Index> kept = sequence(grid.size());
  std::erase_if(kept, [&](Index i) { return !grid.labels()[i].starts_with(start); });
  if (kept.size() < 2 || start.empty()) return grid;
  const std::string name = grid.name().substr(0, grid.name().find(':'));
  return {(start.starts_with(name) ? "" : name + ":") + start.substr(0, start.size() - 1),
          map(kept, [&](Index i) { return grid[i]; }),
          map(kept, [&](Index i) { return grid.labels()[i]; })};
}

/// A plot that the data cannot give costs the report that plot alone.
template <std::invocable Make>
void try_plot(std::string_view plot, List<std::string>& notes, const Make& make) {
  try {
    make();
  } catch (const InvalidArgument& error) {
    notes.push_back(text("There is no ", plot, ": ", error.what()));
  } catch (const FitError& error) {
    notes.push_back(text("There is no ", plot, ": ", error.what()));
  }
}

/// Makes the further fits that the plots need. There is a model for each run, and `grids` are
/// those that the models choose from or, in a search, belong to.
template <Task T>
Report illustrate(const Assessment& all, const List<AnyEstimator<T>>& models,
                  const List<Grid<AnyEstimator<T>>>& grids, const Dataset<T>& data,
                  const Protocol& protocol, const Options& options) {
  const Run& winner = all.winner();
  const Index best = all.best.value_or(0);
  const Scorer& metric = all.metrics[0];
  Report report{all, "Predicting " + data.schema().target};
  report.settings = {{"seed", text(protocol.seed)}, {"splits", winner.plan().name()}};
  for (Index i = 0; i < grids.size(); ++i) {
    if (grids[i].size() == 1) continue;
    const bool spelt_out = grids[i].name().find(',') != std::string::npos;
    report.settings.push_back(
        {"candidates", spelt_out ? grids[i].name() : join(grids[i].labels(), ", ")});
  }
  // An error that ends one process reaches the others as a FitError, which must end them too.
  const auto add_plot = [&](std::string_view plot, FunctionRef<void()> make) {
    Executor(options).agree([&] { try_plot(plot, report.notes, make); });
  };
  add_plot("learning curve", [&] {
    List<AnyEstimator<T>> leaders{models[best]};
    if (all.comparison && all.comparison->ranking().size() > 1)
      leaders.push_back(models[all.comparison->ranking()[1]]);
    report.learning = learning_curve(leaders, data, metric, protocol.resampler,
                                     {.points = 6, .seed = protocol.seed}, options);
  });
  add_plot("fitting curve", [&] {
    const std::string label = usual_choice(winner);
    const auto grid = !all.scope.search ? grids.begin() + std::min(best, grids.size())
                                        : std::ranges::find_if(grids, [&](const auto& each) {
                                            return std::ranges::count(each.labels(), label) > 0;
                                          });
    if (grid == grids.end() || grid->size() == 1) return;
    report.fitting =
        fitting_curve(line_through(*grid, label), data, metric, protocol.resampler, options);
  });
  add_plot("plot of importance", [&] {
    report.importance = importance(models[best], data, metric, protocol.resampler,
                                   {.seed = protocol.seed}, options);
  });
  return report;
}

}  // namespace detail

/// Tunes each grid inside every split, compares the results, and makes the plots of the best.
/// A model that fails is reported and cannot win; one that lacks what a metric needs is left out.
template <Task T>
Report make_report(List<Grid<AnyEstimator<T>>> grids, const Dataset<T>& data,
                   const Protocol& protocol = {}, const Options& options = {}) {
  using namespace detail;
  List<Scorer> metrics = protocol.metrics;
  if (metrics.empty()) metrics = {usual_metrics(data.classes(), {})[0]};
  std::erase_if(grids, [&](const Grid<AnyEstimator<T>>& grid) {
    return !std::ranges::all_of(
        metrics, [&](const Scorer& metric) { return metric.can_score(grid[0].outputs(T{})); });
  });
  require(!grids.empty(), "make_report: no model gives what all of the metrics need");
  const auto models = map(grids, [&](const Grid<AnyEstimator<T>>& grid) -> AnyEstimator<T> {
    if (grid.size() == 1) return grid[0];
    return {Tuned{grid, protocol.inner, metrics[0]}, tuned_name(grid.name())};
  });
  const List<Run> runs = run_candidates(Span<AnyEstimator<T>>(models),
                                        map(models, [](const auto& model) { return model.name(); }),
                                        data, protocol.resampler, options);
  Report report = illustrate(assess(runs, metrics, {.seed = protocol.seed}, options), models, grids,
                             data, protocol, options);
  if (std::ranges::any_of(grids, [](const auto& grid) { return grid.size() > 1; })) {
    const auto name_inner = [&](const Executor&) {
      return protocol.inner.plan(data, data.all_rows()).name();
    };
    report.settings.push_back({"inner splits", with_executor(options, name_inner)});
  }
  return report;
}

}  // namespace foldwise
