#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "foldwise/core/any_estimator.hpp"
#include "foldwise/evaluate/assessment.hpp"
#include "foldwise/evaluate/grid.hpp"

namespace cli {

/// The files that `evaluate` and `tune` may be asked for, beside what they print.
struct Files {
  std::string report;
  std::string predictions;
  std::string predict;
  std::string output;

  std::vector<Option> options() {
    return {
        {"--report", "Write an HTML report to this file", &report},
        {"--predictions", "Write the held-out predictions to this CSV file", &predictions},
        {"--predict", "Refit the best model on all rows, and predict this table's", &predict},
        {"--output", "Write those predictions to this CSV file, and do not print them", &output}};
  }

  /// Refuses what can be seen to fail, before any time is spent on fitting.
  void check(const Arguments& arguments) const;
};

/// The table of --predict, in the columns of the training data.
struct NewRows {
  Matrix x;
  List<Index> lines;
  Predictions predictions = {};

  static std::optional<NewRows> read(const Files& files, const Arguments& arguments,
                                     const Schema& schema);

  /// Fits `estimator` on all rows and predicts these. Returns what a reader should know.
  template <Task T>
  List<std::string> predict(const AnyEstimator<T>& estimator, const Problem<T>& problem);

  Json json(const Schema& schema) const;
  void print(const Schema& schema) const;
};

inline bool any_search(const List<Run>& runs) {
  return std::ranges::any_of(runs, [](const Run& run) { return !run.choices().empty(); });
}

template <Task T>
void write_report(const std::string& path, const Assessment& all,
                  const List<AnyEstimator<T>>& models, const List<Grid<AnyEstimator<T>>>& grids,
                  const Problem<T>& problem);

}  // namespace cli
