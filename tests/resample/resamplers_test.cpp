#include <algorithm>
#include <cmath>
#include <set>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace resamplers_test {
using namespace support;

using Samples = fw::List<fw::Sample>;

fw::Plan plan_of(const fw::AnyResampler& resampler, const fw::Data& data) {
  return resampler.plan(data, data.all_rows());
}

Samples tests_of(const fw::Plan& plan) {
  return fw::detail::map(fw::detail::sequence(plan.size()),
                         [&](fw::Index split) { return plan[split].test; });
}

fw::Sample run_of(fw::Row first, fw::Row last) {
  return fw::detail::sequence<fw::Row>(last - first + 1, first);
}

fw::Dataset<fw::Regression> line(fw::Index rows) {
  return fw::regression(counting(rows), counting(rows));
}

/// How far apart the splits are in their counts of test rows for which `counts` holds.
fw::Index imbalance(const fw::Plan& plan, const auto& counts) {
  const auto [least, most] = std::ranges::minmax(fw::detail::map(
      tests_of(plan), [&](const fw::Sample& test) { return std::ranges::count_if(test, counts); }));
  return most - least;
}

TEST_CASE("every resampler keeps to its sample, and a row or group to one side", "[resample]") {
  for (const auto& variant : variants(noisy_classes({.rows = 61, .classes = 3}))) {
    const auto& data = variant.second;
    const fw::Sample drawn = plan_of(fw::Bootstrap{.seed = 4}, data).train(0);
    for (const auto& kind : resamplers(61)) {
      const bool in_time = kind.first == "expanding" || kind.first == "sliding";
      for (const fw::Sample& sample : {data.all_rows(), drawn}) {
        CAPTURE(variant.first, kind.first, sample == drawn);
        const fw::Plan plan = kind.second.plan(data, sample);
        REQUIRE(plan.size() > 0);
        CHECK(tests_of(plan) == tests_of(kind.second.plan(data, sample)));
        const auto key = [&](fw::Row row) { return in_time ? data.origin(row) : data.group(row); };
        for (fw::Index i = 0; i < plan.size(); ++i) {
          const fw::Split split = plan[i];
          std::set<fw::Row> trained;
          for (const fw::Row row : split.train) trained.insert(key(row));
          REQUIRE((std::ranges::is_sorted(split.train) && std::ranges::is_sorted(split.test)));
          CHECK((!split.train.empty() && !split.test.empty()));
          CHECK(std::ranges::includes(sample, split.test));
          CHECK(std::ranges::includes(sample, fw::detail::sorted_distinct(split.train)));
          CHECK(std::ranges::none_of(split.test,
                                     [&](fw::Row row) { return trained.contains(key(row)); }));
        }
      }
    }
  }
}

TEST_CASE("each repeat of KFold is a new partition, even in size and in classes", "[resample]") {
  const auto data = noisy_classes({.classes = 4});
  const fw::Index folds = GENERATE(2, 10, 40);
  const fw::Plan plan = plan_of(fw::KFold{.folds = folds, .repeats = 3}, data);
  REQUIRE(plan.size() == 3 * folds);
  for (fw::Index repeat = 0; repeat < 3; ++repeat) {
    fw::Sample tested = plan.test_rows().slice(plan.offset(repeat * folds), data.rows()).copy();
    std::sort(tested.begin(), tested.end());
    CHECK(tested == data.all_rows());
  }
  CHECK(plan[0].test != plan[folds].test);
  CHECK(plan[0].train.size() + plan[0].test.size() == data.rows());
  CHECK(imbalance(plan, [](fw::Row) { return true; }) <= 1);
  for (int k = 0; k < 4; ++k) {
    CHECK(imbalance(plan, [&](fw::Row row) { return data.class_of(row) == k; }) <= 1);
  }
}

TEST_CASE("KFold stratifies a numeric target on request", "[resample]") {
  const auto data = line(103);
  const fw::Plan plan = plan_of(fw::KFold{.folds = 5, .stratify = fw::Stratify::always}, data);
  for (const fw::Row below : {7, 50, 91}) {
    CHECK(imbalance(plan, [&](fw::Row row) { return row < below; }) <= 1);
  }
  CHECK(imbalance(plan_of(fw::KFold{.folds = 5}, data), [](fw::Row row) { return row < 50; }) > 1);
}

TEST_CASE("grouped folds are stratified and differ between repeats", "[resample]") {
  const auto data =
      fw::classification(counting(120), tabulate(120, [](int i) { return i < 30; }).cast<int>())
          .with_groups(groups_of_three(120));
  const fw::Plan plan = plan_of(fw::KFold{.folds = 5, .repeats = 2}, data);
  CHECK(imbalance(plan, [](fw::Row row) { return row < 30; }) == 0);
  CHECK(imbalance(plan, [](fw::Row) { return true; }) == 0);
  const Samples tests = tests_of(plan);
  CHECK(std::ranges::count(tests, tests[0]) == 1);
}

TEST_CASE("sorted rows are shuffled unless contiguous folds are asked for", "[resample]") {
  const auto data = fw::regression(tabulate(30, [](int i) { return 100 * (i / 10) + i % 10; }),
                                   tabulate(30, [](int i) { return i / 10; }));
  const auto mse = [&](const fw::KFold& folds) {
    return fw::cross_validate(fw::Knn{.k = 1}, data, folds).score(fw::Mse{}).mean;
  };
  CHECK(mse({.folds = 3}) == 0);
  CHECK(mse({.folds = 3, .shuffle = false}) == 1);
}

TEST_CASE("a stratified grouped split leaves no fold empty", "[resample]") {
  const auto data = fw::classification(counting(10), integers({2, 2, 0, 1, 0, 1, 2, 0, 1, 0}))
                        .with_groups(integers({0, 1, 1, 2, 2, 2, 2, 3, 3, 3}));
  Samples tests = tests_of(plan_of(fw::KFold{.folds = 4, .seed = GENERATE(0U, 1U, 2U, 3U)}, data));
  std::sort(tests.begin(), tests.end(), std::ranges::lexicographical_compare);
  CHECK(tests == Samples{{0}, {1, 2}, run_of(3, 6), run_of(7, 9)});
  CHECK(tests_of(plan_of(fw::LeaveOneGroupOut{}, data)) == tests);
  CHECK_THROWS_WITH(plan_of(fw::KFold{.folds = 5}, data),
                    mentions("folds = 5") && mentions("4 groups"));
}

TEST_CASE("one seed gives one plan on every platform", "[resample]") {
  CHECK(tests_of(plan_of(fw::KFold{.folds = 3, .seed = 1}, line(10))) ==
        Samples{{0, 2, 4, 5}, {6, 7, 9}, {1, 3, 8}});
  CHECK(plan_of(fw::Bootstrap{.draws = 1, .seed = 1}, line(10))[0].train ==
        fw::Sample{0, 1, 1, 2, 3, 3, 4, 4, 7, 8});
  CHECK(plan_of(fw::Holdout{.test_fraction = 0.3, .seed = 1}, line(10))[0].test ==
        fw::Sample{1, 2, 4});
}

TEST_CASE("holdouts test their fraction of each class", "[resample]") {
  const auto data =
      fw::classification(counting(100), tabulate(100, [](int i) { return i < 20; }).cast<int>());
  const Samples tests = tests_of(plan_of(fw::Subsample{.draws = 6}, data));
  REQUIRE(tests.size() == 6);
  for (const fw::Sample& test : tests) {
    CHECK(data.class_weights(test) == fw::List<double>{20, 5});
    CHECK(std::ranges::count(tests, test) == 1);
  }
  CHECK(plan_of(fw::Holdout{0.001}, line(5))[0].test.size() == 1);
  CHECK(plan_of(fw::Holdout{0.999}, line(5))[0].train.size() == 1);
}

TEST_CASE("every beginning of a stratified order has its share of each class", "[resample]") {
  namespace in = fw::detail;
  const fw::IntVector labels = tabulate(200, [](int i) {
                                 return i < 120 ? 0 : i < 194 ? 1 : 2;
                               }).cast<int>();
  const auto data = fw::classification(fw::Matrix::Zero(200, 1), labels);
  const in::Strata strata(data, data.all_rows(), fw::Stratify::classes, 1);
  fw::Random random(1);
  const auto order = in::stratified_order({data, data.all_rows()}, strata, random);
  REQUIRE(std::ranges::is_permutation(order, data.all_rows()));
  fw::Vector seen = fw::Vector::Zero(3);
  for (const fw::Row row : order) {
    ++seen[labels[row]];
    CHECK((seen - seen.sum() * numbers({0.6, 0.37, 0.03})).cwiseAbs().maxCoeff() < 1.5);
    if (seen.sum() == 3) CHECK(seen.minCoeff() == 1);
  }
}

TEST_CASE("a bootstrap draws n rows and tests the others", "[resample]") {
  const fw::Plan plan = plan_of(fw::Bootstrap{}, line(50));
  REQUIRE(plan.size() == 200);
  for (fw::Index split = 0; split < plan.size(); ++split) {
    REQUIRE(plan.train(split).size() == 50);
    REQUIRE(fw::detail::sorted_distinct(plan.train(split)).size() + plan.test(split).size() == 50);
  }
  CHECK_THAT(static_cast<double>(plan.test_rows().size()) / 10'000,
             WithinAbs(std::pow(0.98, 50), 0.01));
}

TEST_CASE("a draw that leaves no row out is counted and not scored", "[resample]") {
  const auto cv = fw::cross_validate(fw::Baseline{}, line(4), fw::Bootstrap{.draws = 2560});
  const fw::Summary mse = cv.score(fw::Mse{});
  CHECK(mse.undefined == std::ranges::count(tests_of(cv.plan()), fw::Sample{}));
  CHECK_THAT(static_cast<double>(mse.undefined), WithinAbs(240, 45));  // 24 in 256, to 3 sigma.
  CHECK_THAT(mse.why_undefined, mentions("no held-out row"));
  double sum = 0;
  for (const double score : mse.splits) sum += std::isnan(score) ? 0 : score;
  CHECK_THAT(mse.mean, WithinRel(sum / static_cast<double>(2560 - mse.undefined), 1e-12));
}

TEMPLATE_TEST_CASE("every estimator passes over a split with no test row", "[resample]",
                   fw::Regression, fw::Classification) {
  const auto data = noisy<TestType>({.rows = 30});
  const fw::Split usual{run_of(0, 19), run_of(20, 29)};
  const fw::Split empty{run_of(0, 29), {}};
  for (const auto& family : families<TestType>()) {
    INFO(family.name);
    check_same(run_all(family.scaled, data, fw::Splits{empty, usual, empty}),
               run_all(family.scaled, data, fw::Splits{usual}), family.tolerance);
  }
}

TEST_CASE("leave-one-out on a million rows stores each row once", "[resample]") {
  const fw::Plan plan = plan_of(fw::LeaveOneOut{}, line(1'000'000));
  CHECK(plan.size() == 1'000'000);
  CHECK(plan.test_rows().size() == 1'000'000);
  CHECK(plan.train(5)[5] == 6);
}

TEST_CASE("no split in time cuts through a timestamp", "[resample]") {
  const auto data = line(12).with_times(groups_of_three(12).array() + 1);
  const fw::Plan plan = plan_of(fw::TimeSplit{.splits = 2}, data);
  CHECK(tests_of(plan) == Samples{run_of(6, 8), run_of(9, 11)});
  CHECK(plan.train(0) == run_of(0, 5));
  CHECK(plan.train(1) == run_of(0, 8));
}

TEST_CASE("a window slides behind its gap, whatever the order of the rows", "[resample]") {
  const fw::TimeSplit sliding{.splits = 2, .gap = 1, .window = 3, .horizon = 2};
  const fw::Plan forward = plan_of(sliding, line(10));
  CHECK(tests_of(forward) == Samples{{6, 7}, {8, 9}});
  CHECK(forward.train(0) == run_of(2, 4));
  CHECK(forward.train(1) == run_of(4, 6));
  const fw::Plan backward = plan_of(sliding, line(10).with_times(-counting(10)));
  CHECK(tests_of(backward) == Samples{{2, 3}, {0, 1}});
  CHECK(backward.train(1) == run_of(3, 5));
}

TEST_CASE("a user's splits are kept as given", "[resample]") {
  const fw::Plan plan = plan_of(fw::Splits{{{3, 0, 3}, {2, 1}}}, line(5));
  CHECK(plan[0].train == fw::Sample{0, 3, 3});
  CHECK(plan[0].test == fw::Sample{1, 2});
  const fw::FoldColumn column(integers({9, -1, 9, 4, -1}));
  CHECK(tests_of(plan_of(column, line(5))) == Samples{{1, 4}, {3}, {0, 2}});
  CHECK(tests_of(column.plan(line(5), {0, 1, 2})) == Samples{{1}, {0, 2}});
}

TEST_CASE("resamplers refuse bad settings, naming the value", "[resample][bad input]") {
  const auto refuses = [](const fw::AnyResampler& resampler, const fw::Data& data,
                          const std::string& words) {
    CHECK_THROWS_AS(plan_of(resampler, data), fw::InvalidArgument);
    CHECK_THROWS_WITH(plan_of(resampler, data), mentions(words));
  };
  const auto data = line(6);
  const auto grouped = data.with_groups(groups_of_three(6));
  refuses(fw::KFold{.folds = 7}, data, "folds = 7, but 6 rows allow 2 to 6");
  refuses(fw::KFold{.folds = 1}, data, "folds = 1");
  refuses(fw::KFold{.folds = 2, .repeats = 0}, data, "repeats = 0");
  refuses(fw::KFold{.folds = 2, .repeats = 2, .shuffle = false}, data, "repeats = 2");
  refuses(fw::Holdout{1}, data, "test_fraction = 1");
  refuses(fw::Holdout{NAN}, data, "test_fraction = nan");
  refuses(fw::Subsample{0}, data, "draws = 0");
  refuses(fw::Bootstrap{-1}, data, "draws = -1");
  refuses(fw::LeaveOneOut{}, line(1), "at least 2 rows");
  refuses(fw::Bootstrap{}, line(3).with_groups(groups_of_three(3)), "at least 2 groups");
  refuses(fw::LeaveOneGroupOut{}, data, "with_groups");
  refuses(fw::TimeSplit{.splits = 6}, data, "splits = 6");
  refuses(fw::TimeSplit{.splits = fw::unlimited}, data, "fewer splits");
  refuses(fw::TimeSplit{.splits = 1, .gap = 3}, data, "gap = 3");
  refuses(fw::TimeSplit{.window = 0}, data, "window = 0");
  refuses(fw::Splits{{{0, 1}, {6}}}, data, "row 6");
  refuses(fw::Splits{{{0, 1}, {1}}}, data, "tests row 1 but trains on it too");
  refuses(fw::Splits{{{0, 1}, {2}}}, grouped, "its group");
  refuses(fw::Splits{fw::Split{{}, {2}}}, data, "no training rows");
  refuses(fw::FoldColumn(counting(5)), data, "5 values");
  refuses(fw::FoldColumn(fw::Vector::Ones(6)), data, "one value");
  refuses(fw::FoldColumn(counting(6)), grouped, "its group");
}

}  // namespace resamplers_test
