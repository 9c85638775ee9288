#include <cmath>
#include <tuple>
#include <vector>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace tuned_test {
using namespace support;

using Labels = fw::List<std::string>;

fw::Grid<fw::Knn> neighbours(std::initializer_list<fw::Index> ks) {
  return fw::Grid{fw::Knn{}, fw::vary("k", &fw::Knn::k, ks)};
}

template <class M>
auto tuned_by(const fw::Grid<fw::Knn>& grid, const fw::AnyResampler& inner, const M& metric) {
  return fw::Tuned{grid, inner, fw::Scorer(metric)};
}

TEST_CASE("a grid lists every combination, the last axis fastest", "[tuning]") {
  const fw::Grid grid{fw::Pipeline{fw::Standardize{}, fw::Knn{}},
                      fw::vary("k", &fw::Knn::k, std::vector{1, 5}),
                      fw::vary("vote", &fw::Knn::vote, {fw::Vote::uniform, fw::Vote::distance})};
  CHECK(grid.labels() ==
        Labels{"k=1:vote=uniform", "k=1:vote=distance", "k=5:vote=uniform", "k=5:vote=distance"});
  CHECK(grid[1].rest.k == 1);
  CHECK(grid[1].rest.vote == fw::Vote::distance);
  const auto set_log_c = [](fw::Svm& svm, int power) { svm.c = std::pow(10, power); };
  const fw::Grid by_setter{fw::Svm{}, fw::vary("log_c", set_log_c, {0, 2})};
  CHECK(by_setter.labels() == Labels{"log_c=0", "log_c=2"});
  CHECK(by_setter[1].c == 100);
}

TEST_CASE("a grid refuses an axis that is empty, too large or not there", "[tuning][bad input]") {
  CHECK_THROWS_WITH(neighbours({}), mentions("'k' has no values"));
  CHECK_THROWS_WITH(fw::Grid(fw::Tree{}, fw::vary("k", &fw::Knn::k, {1})), mentions("field 'k'"));
  const auto wide = fw::vary("k", &fw::Knn::k, std::vector<int>(1001, 1));
  CHECK_THROWS_WITH(fw::Grid(fw::Knn{}, wide, wide), mentions("1002001 candidates"));
}

TEST_CASE("a candidate that fails is reported and cannot win", "[tuning]") {
  // On evenly spaced x a row's two neighbours tie and share the one place, so that k = 1 is exact
  // but at the ends. A slight bend breaks the ties.
  const auto [bend, one_neighbour, winner] =
      GENERATE(std::tuple{0.0, 1.0 / 3, "k=1"}, std::tuple{1e-3, 1.0, "k=2"});
  const auto data = fw::regression(counting(6) + bend * counting(6).cwiseAbs2(), counting(6));
  const auto found = fw::search(neighbours({6, 1, 2}), data, fw::LeaveOneOut{});
  REQUIRE(found[0].failure());
  CHECK(std::isnan(found[0].score(fw::Mse{}).mean));
  CHECK_THROWS_WITH(found[0].predicted(), mentions("k=6 failed on split 0"));
  CHECK_THAT(found[1].score(fw::Mse{}).mean, WithinRel(one_neighbour, 1e-14));
  CHECK_THAT(found[2].score(fw::Mse{}).mean, WithinRel(0.75, 1e-14));
  const auto tuned = tuned_by(neighbours({6, 1, 2}), fw::LeaveOneOut{}, fw::Mse{});
  for (const fw::Choice& choice : {found.best(fw::Mse{}), tuned.fit(data).choice()}) {
    CHECK(choice.label == winner);
    REQUIRE(choice.failures.size() == 1);
    CHECK_THAT(choice.failures[0], mentions("k=6 failed") && mentions("5 training rows"));
  }
}

TEST_CASE("a search in which no candidate has a score is refused", "[tuning]") {
  const auto data = fw::regression(counting(6), counting(6));
  const auto grid = neighbours({5, 1, 2});
  CHECK_THROWS_WITH(fw::search(grid, data, fw::LeaveOneOut{}).best(fw::R2{}),
                    mentions("no candidate has a score for r2") && mentions("same target"));
  CHECK_THROWS_WITH(tuned_by(grid, fw::LeaveOneOut{}, fw::R2{}).fit(data),
                    mentions("no candidate has a score for r2"));
  CHECK_THROWS_WITH(tuned_by(neighbours({7, 8}), fw::LeaveOneOut{}, fw::Mse{}).fit(data),
                    mentions("k = 7"));
}

TEST_CASE("equal infinite scores decide no search", "[tuning]") {
  const auto data = fw::classification(counting(8), integers({0, 1, 0, 1, 0, 1, 0, 1}));
  const auto fit = [&](const fw::Grid<fw::Knn>& grid) {
    return tuned_by(grid, fw::LeaveOneOut{}, fw::LogLoss{}).fit(data);
  };
  CHECK_THROWS_WITH(fit(neighbours({1, 2})), mentions("infinite"));
  CHECK(fit(neighbours({1, 5, 2})).choice().label == "k=5");
}

TEST_CASE("the best mean wins in the metric's direction, and the first of equals", "[tuning]") {
  const auto data = noisy_curve();
  const auto found = fw::search(neighbours({60, 4, 1, 4}), data, fw::KFold{.folds = 5});
  const auto error = [](const fw::Vector& y, const fw::Vector& p) { return (y - p).norm(); };
  CHECK(found.best(fw::Mse{}).candidate == 1);
  CHECK(found.best(fw::R2{}).candidate == 1);
  CHECK(found.best(fw::Metric{"error", fw::Better::lower, error}).candidate == 1);
  CHECK(found.best(fw::Metric{"error", fw::Better::higher, error}).candidate == 0);
  CHECK(found.best(fw::Mse{}).score == found[1].score(fw::Mse{}).mean);
}

TEST_CASE("the one-standard-error rule takes the first candidate within reach of the best") {
  // The best has the mean 2 and the deviation √(4/3), so its standard error is 0.577.
  const auto pick = [](double sign, fw::Rule rule) {
    const fw::List<fw::detail::Trial> trials{{sign * numbers({2.6, 2.6, 2.6, 2.6})},
                                             {sign * numbers({2.55, 2.55, 2.55, 2.55})},
                                             {sign * numbers({1, 3, 1, 3})}};
    return fw::detail::choose(trials, {"a", "b", "c"}, sign, rule, "loss").label;
  };
  for (const double sign : {1.0, -1.0}) {
    CHECK(pick(sign, fw::Rule::best) == "c");
    CHECK(pick(sign, fw::Rule::one_standard_error) == "b");
  }
}

TEST_CASE("nested cross-validation is a search and a refit on each training set", "[tuning]") {
  const auto data = noisy_curve().with_weights(uneven_weights(103));
  const auto grid = neighbours({1, 2, 3, 5, 8});
  const fw::AnyResampler inner = GENERATE(as<fw::AnyResampler>{}, fw::KFold{4}, fw::Holdout{});
  const auto nested = fw::cross_validate(tuned_by(grid, inner, fw::Mae{}), data, fw::KFold{6},
                                         {.training_scores = true, .keep_models = true});
  REQUIRE(nested.choices().size() == 6);
  for (fw::Index split = 0; split < 6; ++split) {
    const auto train = data.subset(nested.plan().train(split));
    const fw::Matrix test = data.subset(nested.plan().test(split)).x();
    const fw::Choice best = fw::search(grid, train, inner).best(fw::Mae{});
    CHECK(nested.choices()[split].label == best.label);
    CHECK(nested.models()[split].choice().label == best.label);
    CHECK_THAT(nested.choices()[split].score, WithinRel(best.score, 1e-12));
    CHECK(difference(nested.predicted().segment(nested.plan().offset(split), test.rows()),
                     grid[best.candidate].fit(train).predict(test)) <= direct);
  }
}

TEST_CASE("copies of a row stay on one side of every inner split", "[tuning]") {
  const auto data = fw::classification(counting(7), integers({0, 1, 0, 1, 0, 1, 0}));
  const fw::Splits doubled{{{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}, {6}}};
  const auto search = tuned<fw::Classification>({fw::Knn{1}}, fw::LeaveOneOut{});
  for (const auto& path : {search, behind(OwnScaler{}, search)}) {
    const fw::Run run = run_all(path, data, doubled)[0];
    REQUIRE(run.choices().size() == 1);
    CHECK(run.choices()[0].score == 0);
  }
  const auto copied = data.subset(doubled.plan(data, data.all_rows()).train(0));
  CHECK(tuned_by(neighbours({1}), fw::LeaveOneOut{}, fw::Accuracy{}).fit(copied).choice().score ==
        0);
}

TEST_CASE("groups reach the inner splits", "[tuning]") {
  const fw::Vector x = tabulate(16, [](int i) { return i / 2; });
  const auto data = fw::classification(x, tabulate(16, [](int i) { return i / 2 % 2; }).cast<int>())
                        .with_groups(x);
  const auto search = tuned<fw::Classification>({fw::Knn{1}}, fw::LeaveOneGroupOut{});
  for (const auto& path : {search, behind(OwnScaler{}, search)}) {
    const fw::Run run = run_all(path, data, fw::LeaveOneGroupOut{})[0];
    REQUIRE(run.choices().size() == 8);
    CHECK(run.choices()[0].score == 0);
  }
}

TEST_CASE("times reach the inner splits", "[tuning]") {
  // Time runs against the rows. The outer split trains on y = 16, 8 and 4, and tests y = 1.
  const auto data =
      fw::regression(counting(4), numbers({1, 4, 8, 16})).with_times(numbers({4, 3, 2, 1}));
  const fw::TimeSplit last{.splits = 1, .horizon = 1};
  const fw::Run run = run_all(tuned<fw::Regression>({fw::Baseline{}}, last), data, last)[0];
  CHECK(run.choices()[0].score == (12 - 4) * (12 - 4));
}

TEST_CASE("scores gathered in batches equal those of one pass", "[tuning]") {
  // 600 candidates leave room for the predictions of about 1,700 rows at a time.
  const auto data = noisy_curve({.rows = 101, .columns = 1});
  const fw::Grid grid{fw::Polynomial{}, fw::vary("ridge", &fw::Polynomial::ridge, counting(600))};
  const fw::AnyResampler inner = fw::KFold{.folds = 2, .repeats = 20};
  const fw::Choice choice = fw::Tuned{grid, inner, fw::Mse{}}.fit(data).choice();
  const fw::Choice best = fw::search(grid, data, inner).best(fw::Mse{});
  CHECK(choice.candidate == best.candidate);
  CHECK_THAT(choice.score, WithinRel(best.score, 1e-12));
}

TEST_CASE("a nested search finds nothing in noise", "[tuning]") {
  const auto data = fw::classification(normal_matrix(400, 3, 8),
                                       tabulate(400, [](int i) { return i % 2; }).cast<int>());
  const auto nested =
      fw::cross_validate(tuned_by(neighbours({1, 3, 9, 27}), fw::KFold{5}, fw::Accuracy{}), data,
                         fw::Bootstrap{.draws = 5});
  CHECK_THAT(nested.score(fw::Accuracy{}).mean, WithinAbs(0.5, 0.06));
  for (const fw::Choice& choice : nested.choices()) CHECK(choice.score < 0.65);
}

}  // namespace tuned_test
