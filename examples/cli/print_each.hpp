#pragma once

#include <iostream>

#include "foldwise/evaluate/curve_scores.hpp"
#include "problem.hpp"

namespace cli {

/// A summary of scores that are never pooled.
inline Json unpooled_json(const Summary& summary, Detail detail) {
  Json json = to_json(summary, detail);
  json.erase("pooled");
  return json;
}

/// Adds the scores of a curve's point to its fields.
inline Json with_scores(Json json, const CurvePoint& point, Detail detail) {
  json["training"] = unpooled_json(point.training, detail);
  json["held_out"] = to_json(point.held_out, detail);
  if (point.failure)
    json["failure"] = {{"split", point.failure->split}, {"reason", point.failure->reason}};
  return json;
}

template <class Result, Task T>
void print_texts(const List<Result>& results, const Problem<T>& problem) {
  problem.print_heading();
  for (Index i = 0; i < results.size(); ++i) std::cout << (i > 0 ? "\n" : "") << results[i];
}

/// Prints results one after another, or as the `results` of one JSON object.
template <class Result, Task T>
void print_each(const List<Result>& results, Json (*json_of)(const Result&, Detail),
                const Problem<T>& problem) {
  if (!problem.arguments.json) return print_texts(results, problem);
  const double seconds = problem.seconds();
  Json all = Json::array();
  for (const Result& result : results) all.push_back(json_of(result, problem.detail()));
  problem.print_json({{"results", all}}, seconds);
}

}  // namespace cli
