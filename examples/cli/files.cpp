#include "files.hpp"

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "foldwise/io/write_file.hpp"
#include "foldwise/preprocess/impute.hpp"
#include "foldwise/report/html.hpp"

namespace cli {

void Files::check(const Arguments& arguments) const {
  namespace fs = std::filesystem;
  require(output.empty() || !predict.empty(),
          "--output takes the predictions of --predict, which is not given; for the held-out ones, "
          "use --predictions");
  require(report.empty() || !arguments.brief,
          "--report shows the intervals that --brief leaves out; give one of the two");
  List<std::string> taken{arguments.file, predict};
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  for (const std::string& path : {report, predictions, output}) {
    if (path.empty() || fs::is_other(path, ignored)) continue;
    const fs::path folder = fs::absolute(path).parent_path();
    require(fs::is_directory(folder, ignored), "cannot write '", path, "': there is no folder '",
            folder.string(), "'");
    require(!fs::is_directory(path, ignored), "cannot write '", path, "': it is a folder");
    for (const std::string& other : taken) {
      require(other.empty() || resolved(path) != resolved(other), "cannot write '", path,
              "': this command already reads or writes that file; choose another name");
    }
    taken.push_back(path);
  }
}

std::optional<NewRows> NewRows::read(const Files& files, const Arguments& arguments,
                                     const Schema& schema) {
  if (files.predict.empty()) return std::nullopt;
  CsvOptions options = arguments.csv;
  options.text_columns.clear();  // The schema says which are text, and the target may be absent.
  try {
    const Table table = read_csv(files.predict, options);
    return NewRows{features_for(table, schema),
                   map(detail::sequence(table.rows()), [&](Index row) { return table.line(row); })};
  } catch (const InvalidArgument& error) {
    refuse("--predict ", files.predict, ": ", error.what());
  }
}

template <Task T>
List<std::string> NewRows::predict(const AnyEstimator<T>& estimator, const Problem<T>& problem) {
  const AnyModel<T> model = fit(estimator, problem.data, problem.options);
  List<std::string> notes{text("The new rows are predicted by ", estimator.name(),
                               ", refitted on all ", problem.data.rows(), " rows.")};
  List<std::string> incomplete;
  for (Index j = 0; j < x.cols(); ++j) {
    if (const Index gaps = std::ranges::count_if(x.col(j), detail::is_nan); gaps > 0)
      incomplete.push_back(text(model.schema().features[j].name, " (", gaps, ")"));
  }
  if (!incomplete.empty()) {
    notes.push_back(text("The new rows have gaps or unseen categories in ", join(incomplete, ", "),
                         "; a number is taken to be the mean, and a category to be none."));
  }
  // A model of a complete table has no Impute of its own.
  predictions =
      model.predictions(model.takes_missing() ? x : Impute{}.fit(problem.data).transform(x));
  return notes;
}

Json NewRows::json(const Schema& schema) const {
  Json all = Json::array();
  for (Index row = 0; row < lines.size(); ++row) {
    const double value = predictions.values[row];
    Json& own = all.emplace_back(Json{
        {"line", lines[row]},
        {"predicted", schema.classes() > 0 ? Json(schema.class_names[static_cast<Index>(value)])
                                           : json_number(value)}});
    for (Index k = 0; k < predictions.probabilities.cols(); ++k)
      own["probabilities"][schema.class_names[k]] = json_number(predictions.probabilities(row, k));
  }
  return all;
}

void NewRows::print(const Schema& schema) const {
  List<std::string> header{"line", "predicted"};
  for (Index k = 0; k < predictions.probabilities.cols(); ++k)
    header.push_back(text("p(", schema.class_names[k], ")"));
  detail::TextTable table(header, schema.classes() > 0 ? 2 : 1);
  for (Index row = 0; row < lines.size(); ++row) {
    const double value = predictions.values[row];
    List<std::string> cells{text(lines[row]), schema.classes() > 0
                                                  ? schema.class_names[static_cast<Index>(value)]
                                                  : detail::rounded(value, 6)};
    for (Index k = 0; k < predictions.probabilities.cols(); ++k)
      cells.push_back(text(std::lround(100 * predictions.probabilities(row, k)), "%"));
    table.add(cells);
  }
  std::cout << '\n' << table;
}

template <Task T>
void write_report(const std::string& path, const Assessment& all,
                  const List<AnyEstimator<T>>& models, const List<Grid<AnyEstimator<T>>>& grids,
                  const Problem<T>& problem) {
  const Arguments& arguments = problem.arguments;
  Report report =
      detail::illustrate(all, models, grids, problem.data,
                         {.seed = arguments.seed, .resampler = problem.resampler}, problem.options);
  report.title += " from " + std::filesystem::path(arguments.file).filename().string();
  report.notes.insert(report.notes.begin(), problem.notes.begin(), problem.notes.end());
  report.settings.insert(report.settings.begin(), {"command", arguments.command_line});
  if (any_search(all.runs)) {
    report.settings.push_back(
        {"chosen by", problem.by_criterion()
                          ? problem.criteria[0]
                          : text(all.metrics[0].name(), " on ", arguments.inner)});
  }
  report.settings.push_back(
      {"scaling", arguments.no_scale ? "none" : "standardized inside each split"});
  report.positive = positive_label(problem.data.schema(), arguments.positive);
  write_file(path, to_html(report));
}

template List<std::string> NewRows::predict(const AnyEstimator<Regression>&,
                                            const Problem<Regression>&);
template List<std::string> NewRows::predict(const AnyEstimator<Classification>&,
                                            const Problem<Classification>&);
template void write_report(const std::string&, const Assessment&,
                           const List<AnyEstimator<Regression>>&,
                           const List<Grid<AnyEstimator<Regression>>>&, const Problem<Regression>&);
template void write_report(const std::string&, const Assessment&,
                           const List<AnyEstimator<Classification>>&,
                           const List<Grid<AnyEstimator<Classification>>>&,
                           const Problem<Classification>&);

}  // namespace cli
