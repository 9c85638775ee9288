#include "foldwise/evaluate/permutation_test.hpp"

#include <iostream>
#include <memory>

#include "commands.hpp"
#include "foldwise/report/inference_text.hpp"
#include "models.hpp"

namespace cli {
namespace {

Json permutation_json(const PermutationTest& test) {
  Json json{{"model", test.model},
            {"metric", test.metric},
            {"score", json_number(test.score)},
            {"p", test.p()},
            {"by_chance", json_numbers(test.by_chance)},
            {"scheme", test.scheme}};
  if (test.undefined > 0) json["why_undefined"] = test.why_undefined;
  return json;
}

template <Task T>
void test_against_chance(const Problem<T>& problem, Index count) {
  require(count >= 1, "--permutations is ", count, ", but it must be at least 1");
  const auto models = make_models(problem);
  const auto tests = map(models, [&](const AnyEstimator<T>& model) {
    return permutation_test(model, problem.data, problem.resampler, problem.metrics[0],
                            {count, problem.arguments.seed}, problem.options);
  });
  const auto adjusted =
      detail::holm(map(tests, [](const PermutationTest& test) { return test.p(); }));
  if (problem.arguments.json) {
    Json results = Json::array();
    for (Index i = 0; i < tests.size(); ++i) {
      results.push_back(permutation_json(tests[i]));
      results.back()["adjusted_p"] = adjusted[i];
    }
    return problem.print_json({{"results", results}});
  }
  problem.print_heading();
  for (Index i = 0; i < tests.size(); ++i) {
    std::cout << tests[i];
    if (tests.size() == 1) continue;
    std::cout << text("  p = ", detail::rounded(adjusted[i], 2), " allowing for ", tests.size(),
                      " models\n");
  }
}

}  // namespace

Command permutation_test_command() {
  const auto count = std::make_shared<Index>(Shuffles{}.count);
  return {"permutation-test",
          "Test whether each model, with its tuning, does better than chance on the first metric",
          "wine.csv --target cultivar --model knn:k=1,5,15",
          [count](const auto& problem) { test_against_chance(problem, *count); },
          {{"--permutations", "How often to shuffle the targets", count.get()}}};
}

}  // namespace cli
