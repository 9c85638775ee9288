#include "problem.hpp"

#include <algorithm>
#include <iostream>
#include <optional>
#include <utility>

#include "foldwise/preprocess/usual_pipeline.hpp"
#include "foldwise/report/text.hpp"
#include "progress_bar.hpp"
#include "resamplers.hpp"

namespace cli {
namespace {

List<Scorer> known_metrics(const Schema& schema, const std::string& positive_name) {
  const std::optional<int> positive = positive_label(schema, positive_name);
  if (schema.classes() == 0) return {Scorer(Mse{}), Scorer(Rmse{}), Scorer(Mae{}), Scorer(R2{})};
  return {Scorer(Accuracy{}),       Scorer(BalancedAccuracy{}), Scorer(Precision{positive}),
          Scorer(Recall{positive}), Scorer(F1{positive}),       Scorer(Mcc{}),
          Scorer(Auc{positive}),    Scorer(LogLoss{}),          Scorer(Brier{}),
          Scorer(Hinge{})};
}

template <Task T>
void choose_metrics(Problem<T>& problem) {
  const List<Scorer> known = known_metrics(problem.data.schema(), problem.arguments.positive);
  for (const std::string& name : problem.arguments.metrics) {
    const auto found = std::ranges::find(known, name, &Scorer::name);
    if (found != known.end()) {
      problem.metrics.push_back(*found);
      continue;
    }
    require(criterion_named(name).has_value(), "there is no metric '", name, "' for ",
            problem.data.classes() > 0 ? "classes" : "a numeric target", "; choose from ",
            join(map(known, [](const Scorer& metric) { return metric.name(); }), ", "),
            ", bic, aic, mdl");
    problem.criteria.push_back(name);
  }
  if (problem.metrics.empty()) problem.metrics.push_back(known[0]);
}

/// A resampler whose refusals say which option to change.
struct OptionResampler {
  std::string option;
  AnyResampler resampler;

  Plan plan(const Data& data, const Sample& sample) const {
    try {
      return resampler.plan(data, sample);
    } catch (const InvalidArgument& error) {
      refuse(option, ": ", error.what());
    }
  }
};

template <Task T>
Problem<T> make_problem(const Arguments& arguments, const Table& table) {
  Roles roles = arguments.roles;
  for (const std::string& written : {arguments.resample, arguments.inner}) {
    if (const std::string name = fold_column(written); !name.empty()) roles.ignore.push_back(name);
  }
  TableData<T> made = to_dataset<T>(table, roles);
  List<std::string> notes = table.notes();
  notes.append(made.notes);
  notes.append(preprocessing_notes(made.data));
  const auto column = [&](const std::string& name) {
    return column_values(table, name, made.rows);
  };
  const auto resampler = [&](const std::string& option, const std::string& spec) {
    return OptionResampler{text(option, " ", spec), make_resampler(spec, arguments.seed, column)};
  };
  Problem<T> problem{arguments,
                     made.data,
                     map(made.rows, [&](Index row) { return table.line(row); }),
                     notes,
                     resampler("--resample", arguments.resample),
                     resampler("--inner", arguments.inner),
                     {},
                     {},
                     {.threads = arguments.threads}};
  if (ProgressBar::on_terminal()) problem.options.progress = ProgressBar();
  choose_metrics(problem);
  return problem;
}

}  // namespace

std::optional<int> positive_label(const Schema& schema, const std::string& name) {
  if (name.empty()) return std::nullopt;
  require(schema.classes() > 0, "--positive names a class, but the target is numeric");
  const auto found = std::ranges::find(schema.class_names, name);
  require(found != schema.class_names.end(), "--positive: there is no class '", name,
          "'; the classes are ", join(schema.class_names, ", "));
  return schema.labels[found - schema.class_names.begin()];
}

template <Task T>
void Problem<T>::print_json(const Json& fields, double elapsed) const {
  Json json{{"rows", data.rows()},
            {"seconds", elapsed},
            {"task", data.classes() > 0 ? "classification" : "regression"}};
  json.update(fields);
  List<std::string> all_notes = notes;
  if (fields.contains("notes")) all_notes.append(fields["notes"].get<std::vector<std::string>>());
  json["notes"] = json_strings(all_notes);
  std::cout << json.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

template <Task T>
void Problem<T>::print_heading() const {
  std::cout << detail::printable(
                   text(arguments.file, ": ", data.rows(), " rows, ", data.columns(),
                        data.columns() == 1 ? " feature; " : " features; ",
                        data.classes() > 0 ? "classification" : "regression", " of ",
                        data.schema().target,
                        data.classes() > 0 ? text(" (", data.classes(), " classes)") : ""))
            << '\n';
  detail::print_notes(std::cout, notes);
  std::cout << '\n';
}

template struct Problem<Regression>;
template struct Problem<Classification>;

void run_action(const Arguments& arguments, const Action& action) {
  std::optional<Table> table = read_csv(arguments.file, arguments.csv);
  const auto run = [&]<Task T>(const std::function<void(const Problem<T>&)>& act) {
    Problem<T> problem = make_problem<T>(arguments, *table);
    table.reset();
    problem.started = std::chrono::steady_clock::now();
    act(problem);
  };
  if (arguments.task.empty() ? suggests_classes(*table, arguments.roles.target)
                             : arguments.task == "classification") {
    run(action.classification);
  } else {
    run(action.regression);
  }
}

}  // namespace cli
