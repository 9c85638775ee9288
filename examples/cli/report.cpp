#include "report.hpp"

#include <filesystem>

#include "foldwise/io/write_file.hpp"
#include "foldwise/report/html.hpp"

namespace cli {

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

template void write_report(const std::string&, const Assessment&,
                           const List<AnyEstimator<Regression>>&,
                           const List<Grid<AnyEstimator<Regression>>>&, const Problem<Regression>&);
template void write_report(const std::string&, const Assessment&,
                           const List<AnyEstimator<Classification>>&,
                           const List<Grid<AnyEstimator<Classification>>>&,
                           const Problem<Classification>&);

}  // namespace cli
