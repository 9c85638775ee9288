#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/evaluate/compare.hpp"
#include "foldwise/evaluate/search.hpp"
#include "foldwise/report/inference_text.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/catch.hpp"
#include "support/fixed_rules.hpp"

namespace comparison_test {

using namespace support;
using fw::Index;
using Places = fw::List<Index>;

/// 100 rows, of which Threshold on column 0, 1 and 2 gets the first 40, 10 and 12 wrong.
fw::Dataset<fw::Classification> three_columns() {
  const Index wrong[] = {40, 10, 12};
  fw::Matrix x(100, 3);
  fw::IntVector y(100);
  for (Index i = 0; i < 100; ++i) {
    y[i] = static_cast<int>(i % 2);
    for (Index j = 0; j < 3; ++j) x(i, j) = (y[i] == 1) == (i >= wrong[j]) ? 1 : -1;
  }
  return fw::classification(x, y);
}

TEST_CASE("Holm's adjustment steps down, never falls, and skips what is undefined") {
  const auto p = fw::detail::holm({0.04, 0.01, fw::detail::not_a_number, 0.03, 0.9});
  CHECK_THAT(p[1], WithinRel(0.04));
  CHECK_THAT(p[3], WithinRel(0.09));
  CHECK_THAT(p[0], WithinRel(0.09));
  CHECK_THAT(p[4], WithinRel(0.9));
  CHECK(fw::detail::is_nan(p[2]));
  CHECK(fw::detail::holm({0.6, 0.7}) == fw::List<double>{1, 1});
}

TEST_CASE("compare ranks, pairs the rows, and says who is level with the best") {
  const auto found =
      fw::compare(Threshold{0}, Threshold{1}, Threshold{2}, three_columns(), fw::LeaveOneOut{});
  CHECK(found.ranking() == Places{1, 2, 0});
  CHECK(found.tied_with_best() == Places{2});
  CHECK(found.worse_than_best() == Places{0});
  CHECK(found.verdict() ==
        "threshold:1 has the best accuracy. threshold:2 cannot be told from it. threshold:0 is "
        "worse.");

  // 30 of 100 rows differ: the variance is 2 * 0.21 / 99, and the three intervals have t = 2.4353.
  const fw::Difference& pair = found.pair(1, 0);
  CHECK((pair.a == 0 && pair.b == 1));
  CHECK_THAT(pair.difference, WithinRel(-0.3, 1e-12));
  CHECK_THAT(pair.interval.high, WithinAbs(-0.3 + 2.4353 * std::sqrt(0.42 / 99), 1e-4));
  CHECK_THAT(pair.unadjusted_p,
             WithinRel(fw::detail::student_tails(0.3 / std::sqrt(0.42 / 99), 99.0), 1e-9));
  CHECK_THAT(pair.p, WithinRel(3 * pair.unadjusted_p, 1e-12));
  CHECK(found.pair(1, 2).interval.contains(0));
  CHECK_THROWS_WITH(found.pair(1, 1), mentions("no pair of 1 and 1"));

  CHECK_THAT(printed(found),
             mentions("-0.02000") && mentions("-0.4586 to -0.1414") && mentions(found.verdict()));
}

TEST_CASE("a model that fails or lacks a score takes no part") {
  const fw::List<fw::AnyEstimator<fw::Classification>> models{Broken{}, Threshold{0}, Threshold{1}};
  const auto found = fw::compare(models, three_columns(), fw::KFold{}, fw::F1{});
  CHECK(found.ranking() == Places{2, 1});
  CHECK(fw::detail::is_nan(found.pair(0, 2).p));
  CHECK_THAT(found.pair(0, 2).interval.why, mentions("broken: failed on split 0: no fit today"));
  CHECK(found.pair(1, 2).p == found.pair(1, 2).unadjusted_p);
  CHECK_THAT(found.verdict(), mentions("threshold:0 is worse. broken could not be compared."));
  CHECK(fw::Comparison(found.runs(), fw::Scorer(fw::Hinge{})).verdict() ==
        "No model has a score for hinge.");

  const fw::Scorer accuracy(fw::Accuracy{});
  CHECK_THAT(fw::corrected_score(found.runs(), accuracy).estimate, WithinAbs(0.9, 0.01));
  CHECK_THAT(fw::corrected_score({found.runs()[0]}, accuracy).why, mentions("no fit today"));
}

TEST_CASE("equal models do not differ") {
  const auto same = fw::compare(Threshold{}, Threshold{}, three_columns());
  CHECK(same.pairs()[0].p == 1);
  CHECK(same.pairs()[0].interval.width() > 0);
  CHECK_THAT(same.verdict(), mentions("threshold:0 #2 cannot be told"));
  const auto lines = fw::compare(fw::Polynomial{}, fw::Polynomial{.ridge = 1e-9}, noisy_curve());
  CHECK(lines.pairs()[0].p == 1);
  CHECK(lines.pairs()[0].interval.contains(0));
}

TEST_CASE("a lower loss ranks first") {
  const auto found =
      fw::compare(fw::Polynomial{.degree = 0}, fw::Polynomial{.degree = 2}, noisy_curve());
  CHECK(found.ranking() == Places{1, 0});
  CHECK(found.pairs()[0].interval.low > 0);
}

TEST_CASE("runs must share their splits") {
  const auto data = three_columns();
  const fw::Run run = fw::cross_validate(Threshold{}, data);
  const fw::Scorer accuracy(fw::Accuracy{});
  CHECK(fw::Comparison({run, fw::cross_validate(Threshold{1}, data)}, accuracy).ranking()[0] == 1);
  const fw::Run other = fw::cross_validate(Threshold{1}, data, fw::KFold{.seed = 1});
  CHECK_THROWS_WITH(fw::Comparison({run, other}, accuracy), mentions("different splits"));
  CHECK_THROWS_WITH(fw::corrected_score({run, other}, accuracy), mentions("different splits"));
  CHECK_THROWS_WITH(fw::Comparison({}, accuracy), mentions("no runs"));
  CHECK(fw::Comparison({run}, accuracy).pairs().empty());
  CHECK_THROWS_WITH(fw::corrected_score({run}, accuracy, {.draws = 1}), mentions("draws = 1"));
}

TEST_CASE("the correction takes away the luck of the winner, for set metrics and groups too") {
  const auto data = fw::classification(normal_matrix(100, 60, 1), three_columns().y());
  const fw::Grid noise{Threshold{},
                       fw::vary("column", &Threshold::column, fw::detail::sequence(60))};
  const auto search = fw::search(noise, data);
  const fw::Interval auc = search.corrected_score(fw::Auc{});
  CHECK(auc.estimate < search.best(fw::Auc{}).score - 0.05);
  CHECK(auc.contains(0.5));

  // Were rows drawn in place of groups, each would be scored beside its own copies.
  const auto five =
      fw::detail::map(fw::detail::sequence<fw::Row>(500), [](fw::Row i) { return i / 5; });
  const auto copies = data.subset(five);
  const auto grouped = fw::classification(copies.x(), copies.y()).with_groups(five);
  CHECK_THAT(fw::search(noise, grouped).corrected_score(fw::Accuracy{}).estimate,
             WithinAbs(search.corrected_score(fw::Accuracy{}).estimate, 0.015));
}

TEST_CASE("a clear winner keeps its score") {
  const fw::Grid degrees{fw::Polynomial{}, fw::vary("degree", &fw::Polynomial::degree, {0, 2})};
  const auto search = fw::search(degrees, noisy_curve());
  const double best = search[1].score(fw::Mse{}).pooled;
  CHECK_THAT(search.corrected_score(fw::Mse{}).estimate, WithinRel(best, 0.02));
}

}  // namespace comparison_test
