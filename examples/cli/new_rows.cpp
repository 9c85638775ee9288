#include "new_rows.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "foldwise/preprocess/impute.hpp"
#include "foldwise/report/text_table.hpp"

namespace cli {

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

template List<std::string> NewRows::predict(const AnyEstimator<Regression>&,
                                            const Problem<Regression>&);
template List<std::string> NewRows::predict(const AnyEstimator<Classification>&,
                                            const Problem<Classification>&);

}  // namespace cli
