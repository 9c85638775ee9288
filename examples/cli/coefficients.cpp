#include <iostream>
#include <memory>

#include "commands.hpp"
#include "draws.hpp"
#include "foldwise/evaluate/bootstrap.hpp"
#include "foldwise/report/resampling_text.hpp"
#include "models.hpp"

namespace cli {
namespace {

Json estimate_json(const auto& result, Index j) {
  return {{"name", result.names()[j]},
          {"estimate", json_number(result.estimate()[j])},
          {"bias", json_number(result.bias()[j])},
          {"standard_error", json_number(result.standard_error()[j])}};
}

/// `lines` has the line of the file for each row.
Json jackknife_json(const JackknifeEstimate& result, const List<Index>& lines, Detail detail) {
  Json json{{"method", "jackknife"}, {"deletions", result.plan().size()}};
  const auto lines_of = [&](Index deletion) -> std::vector<Index> {
    return map(result.plan().test(deletion), [&](Row row) { return lines[row]; });
  };
  const bool full = detail == Detail::full;
  const Matrix influence = full ? result.influence() : Matrix();
  const Matrix pseudo_values = full ? result.pseudo_values() : Matrix();
  for (Index j = 0; j < result.size(); ++j) {
    Json part = estimate_json(result, j);
    part["most_influential_lines"] = lines_of(result.most_influential(j));
    if (full) part["influence"] = json_numbers(influence.col(j));
    if (full) part["pseudo_values"] = json_numbers(pseudo_values.col(j));
    json["coefficients"].push_back(part);
  }
  for (Index i = 0; full && i < result.plan().size(); ++i)
    json["deleted_lines"].push_back(lines_of(i));
  json["notes"] = json_strings(result.notes());
  return json;
}

Json bootstrap_json(const BootstrapEstimate& result, double level) {
  Json json{{"method", "bootstrap"}, {"draws", result.draws()}, {"level", level}};
  const auto ends = [](const BootstrapInterval& interval) {
    return json_numbers(List<double>{interval.low, interval.high});
  };
  for (Index j = 0; j < result.size(); ++j) {
    Json part = estimate_json(result, j);
    const BootstrapInterval bca = result.bca(level, j);
    part["percentile"] = ends(result.percentile(level, j));
    part["bca"] = bca.method == "BCa" ? ends(bca) : Json();
    json["coefficients"].push_back(part);
  }
  json["notes"] = json_strings(result.notes(level));
  return json;
}

/// Prints compute(model) for each model: by print(result), or as the fields json_of(result).
template <Task T>
void show_each_model(const Problem<T>& problem, const auto& compute, const auto& print,
                     const auto& json_of) {
  List<std::string> specs = problem.arguments.models;
  if (specs.empty()) specs = {problem.data.classes() > 0 ? "logistic:c=1" : "polynomial:degree=1"};
  const auto results =
      map(specs, [&](const std::string& spec) { return compute(make_model(spec, problem)); });
  const double seconds = problem.seconds();
  if (!problem.arguments.json) problem.print_heading();
  Json all = Json::array();
  for (Index i = 0; i < specs.size(); ++i) {
    if (problem.arguments.json) {
      all.push_back({{"model", specs[i]}});
      all.back().update(json_of(results[i]));
    } else {
      std::cout << (i > 0 ? "\n" : "") << detail::printable(specs[i]) << ", ";
      print(results[i]);
    }
  }
  if (problem.arguments.json) problem.print_json({{"results", all}}, seconds);
}

template <Task T>
void show_coefficients(double level, const Problem<T>& problem) {
  require(level > 0 && level < 1, "--level is ", level, ", but it must be between 0 and 1");
  Spec spec = resampling_spec(problem.arguments, "jackknife");
  if (spec.name() == "bootstrap") {
    const Bootstrap how = read_draws(spec, interval_draws, problem.arguments);
    return show_each_model(
        problem,
        [&](const auto& model) {
          return bootstrap_coefficients(model, problem.data, how, problem.options);
        },
        [&](const auto& result) { detail::print_bootstrap(std::cout, result, level); },
        [&](const auto& result) { return bootstrap_json(result, level); });
  }
  require(spec.name() == "jackknife", "coefficients: --resample is '", spec.written(),
          "', but it must be jackknife or bootstrap");
  Jackknife how{.seed = problem.arguments.seed};
  spec.read("blocks", how.blocks);
  const auto line = [&](Row row) { return text("line ", problem.lines[row]); };
  show_each_model(
      problem,
      [&](const auto& model) {
        return jackknife_coefficients(model, problem.data, how, problem.options);
      },
      [&](const auto& result) { detail::print_jackknife(std::cout, result, line); },
      [&](const auto& result) { return jackknife_json(result, problem.lines, problem.detail()); });
}

}  // namespace

Command coefficients_command() {
  const auto level = std::make_shared<double>(0.95);
  return {"coefficients",
          "Measure how sure a model's coefficients are, by --resample jackknife (the default) or "
          "bootstrap",
          "diabetes.csv --target progression --resample bootstrap",
          [level](const auto& problem) { show_coefficients(*level, problem); },
          {{"--level", "The coverage of the bootstrap's intervals", level.get()}}};
}

}  // namespace cli
