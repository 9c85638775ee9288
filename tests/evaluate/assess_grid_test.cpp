#include "foldwise/evaluate/assess_grid.hpp"

#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/evaluate/search.hpp"
#include "foldwise/score/usual_metrics.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace assess_grid_test {

using namespace support;

TEST_CASE("a search in batches finds what one that keeps all predictions does") {
  const auto data = noisy_curve();
  const fw::Grid grid{fw::Knn{}, fw::vary("k", &fw::Knn::k, {1, 500, 3, 6, 40})};
  const fw::KFold folds{.repeats = 2};
  const fw::List<fw::Scorer> metrics{fw::Scorer(fw::Mse{}), fw::Scorer(fw::R2{})};
  const fw::Assessment whole = fw::assess(grid, data, folds, metrics);
  fw::List<fw::Progress> reports;
  const fw::Assessment batched = fw::detail::assess_in_batches(
      grid, data, folds.plan(data, data.all_rows()), 2, metrics, {.search = true}, fw::Executor(),
      {.progress = [&](fw::Progress progress) { reports.push_back(progress); }});

  REQUIRE(batched.runs.size() == 5);
  CHECK(batched.best == fw::search(grid, data, folds).best(fw::Mse{}).candidate);
  CHECK(batched.runs[1].failure().has_value());
  for (const fw::Index i : {0, 2, 3, 4}) {
    CHECK(batched.summaries[i][1].splits.isApprox(whole.summaries[i][1].splits, 1e-12));
  }
  CHECK_THAT(batched.expected->estimate, WithinRel(whole.expected->estimate, 1e-12));
  CHECK_THAT(batched.expected->high, WithinRel(whole.expected->high, 1e-12));
  CHECK(batched.winner().predictions().values.isApprox(whole.winner().predictions().values));
  CHECK_THROWS_WITH(batched.runs[4].predictions(), mentions("only the winner's"));

  CHECK(std::ranges::is_sorted(reports, {}, &fw::Progress::done));
  CHECK(reports.back().done == reports.front().total);
}

}  // namespace assess_grid_test
