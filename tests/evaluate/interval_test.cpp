#include "foldwise/estimators/baseline.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/evaluate/calibrated_interval.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/report/inference_text.hpp"
#include "foldwise/resample/any_resampler.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "foldwise/resample/holdout.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "foldwise/resample/time_split.hpp"
#include "support/catch.hpp"
#include "support/fixed_rules.hpp"
#include "support/variants.hpp"

namespace interval_test {

using namespace support;
using fw::Index;

/// 100 rows, of which Threshold gets the first `wrong` wrong.
fw::Dataset<fw::Classification> with_errors(Index wrong) {
  fw::Matrix x(100, 1);
  fw::IntVector y(100);
  for (Index i = 0; i < 100; ++i) {
    y[i] = static_cast<int>(i % 2);
    x(i, 0) = (y[i] == 1) == (i >= wrong) ? 1 : -1;
  }
  return fw::classification(x, y);
}

TEST_CASE("an accuracy's interval is Wilson's on the deflated number of rows") {
  // 99 / 1.5 = 66 trials, and t = 1.984217 on 99 degrees of freedom.
  const auto interval =
      fw::cross_validate(Threshold{}, with_errors(20), fw::LeaveOneOut{}).interval(fw::Accuracy{});
  CHECK_THAT(interval.estimate, WithinRel(0.8, 1e-12));
  CHECK_THAT(interval.low, WithinAbs(0.686712, 1e-5));
  CHECK_THAT(interval.high, WithinAbs(0.879511, 1e-5));
  CHECK(interval.target == "the accuracy on new rows of threshold:0 fitted on all 100 rows");
  CHECK_THAT(printed(interval),
             mentions("0.8000 (95% interval 0.6867 to 0.8795) for the accuracy"));
}

TEST_CASE("an interval is for new groups only if the splits keep groups apart") {
  const auto target = [](const fw::Vector& groups, const fw::AnyResampler& resampler) {
    return fw::cross_validate(Threshold{}, with_errors(20).with_groups(groups), resampler)
        .interval(fw::Accuracy{})
        .target;
  };
  const fw::Vector recurring = tabulate(100, [](int i) { return i % 20; });
  const fw::TimeSplit in_time{.horizon = 10};
  CHECK_THAT(target(recurring, fw::KFold{}), mentions("new groups"));
  CHECK_THAT(target(recurring, fw::Bootstrap{.draws = 3}), mentions("new groups"));
  CHECK_THAT(target(recurring, in_time), mentions("new rows"));
  CHECK_THAT(target(tabulate(100, [](int i) { return i / 5; }), in_time), mentions("new groups"));
}

TEST_CASE("a perfect score has an interval of some width, inside the range") {
  const auto cv = fw::cross_validate(Threshold{}, with_errors(0));
  for (const fw::Interval& interval :
       {cv.interval(fw::Accuracy{}), cv.interval(fw::F1{}), cv.interval(fw::Auc{}),
        cv.interval(fw::Mcc{}),
        fw::calibrated_interval(Threshold{}, with_errors(0), fw::Accuracy{}, {.repeats = 2})}) {
    CHECK_THAT(interval.high, WithinAbs(1, 1e-12));
    CHECK(interval.high <= 1);
    CHECK(interval.low < 0.97);
    CHECK(interval.low > 0.7);
  }
}

TEST_CASE("every metric has an interval under every resampler") {
  const fw::List<fw::AnyResampler> resamplers{
      fw::KFold{},    fw::KFold{.repeats = 3},   fw::LeaveOneOut{},
      fw::Holdout{},  fw::Subsample{.draws = 3}, fw::Bootstrap{.draws = 5},
      fw::TimeSplit{}};
  const auto check = [](const fw::Run& run, const fw::Scorer& metric) {
    INFO(run.plan().name() << ", " << metric.name());
    const fw::Interval interval = run.interval(metric);
    if (metric.name() == "auc" && run.plan().single_rows()) {
      CHECK_FALSE(interval.defined());
      CHECK_THAT(interval.why, mentions("stratified folds"));
      return;
    }
    CHECK_THAT(interval.estimate, WithinRel(run.score(metric).pooled, 1e-12));
    CHECK(metric.info().lowest <= interval.low);
    CHECK(interval.low < interval.estimate);
    CHECK(interval.estimate < interval.high);
    CHECK(interval.high <= metric.info().highest);
    CHECK(run.interval(metric, 0.8).width() < interval.width());
  };
  for (const auto& resampler : resamplers) {
    using fw::Scorer;
    const auto numbers = fw::cross_validate(fw::Polynomial{}, noisy_curve(), resampler);
    for (const Scorer& metric :
         {Scorer(fw::Mse{}), Scorer(fw::Rmse{}), Scorer(fw::Mae{}), Scorer(fw::R2{})}) {
      check(numbers, metric);
    }
    const auto classes = fw::cross_validate(Threshold{}, noisy_classes(), resampler);
    for (const Scorer& metric :
         {Scorer(fw::Accuracy{}), Scorer(fw::BalancedAccuracy{}), Scorer(fw::Precision{}),
          Scorer(fw::Recall{}), Scorer(fw::F1{}), Scorer(fw::Mcc{}), Scorer(fw::Auc{}),
          Scorer(fw::LogLoss{}), Scorer(fw::Brier{})}) {
      check(classes, metric);
    }
  }
}

TEST_CASE("rescoring blocks finds the spread that the rows' own values give") {
  // 40 rows are left out one at a time, 400 in blocks, and blocks of 4000 are scored alone.
  const Index rows = GENERATE(40, 400, 4000);
  const auto cv = fw::cross_validate(fw::Polynomial{}, noisy_curve({.rows = rows}));
  const auto variance = [&](const fw::Scorer& metric) {
    return fw::detail::variance_of(cv.influence(cv.influences(metric)).units);
  };
  const auto mae = [](const fw::Vector& y, const fw::Vector& p) {
    return (y - p).cwiseAbs().mean();
  };
  CHECK_THAT(variance(fw::scorer_for<fw::Regression>(mae)),
             WithinRel(variance(fw::Scorer(fw::Mae{})), rows == 40 ? 1e-9 : 0.4));
}

TEST_CASE("intervals follow the target's units, and the RMSE's is the root of the MSE's") {
  const auto data = noisy_curve();
  const double unit = GENERATE(1e-9, 1e9);
  const auto scaled = fw::regression(data.x(), data.y() * unit);
  const auto mse = fw::cross_validate(fw::Polynomial{}, data).interval(fw::Mse{});
  const auto rmse = fw::cross_validate(fw::Polynomial{}, scaled).interval(fw::Rmse{});
  CHECK_THAT(rmse.low, WithinRel(unit * std::sqrt(mse.low), 1e-7));
  CHECK_THAT(rmse.high, WithinRel(unit * std::sqrt(mse.high), 1e-7));
  const auto dear_mse = fw::calibrated_interval(fw::Polynomial{}, data, fw::Mse{}, {.repeats = 2});
  const auto dear = fw::calibrated_interval(fw::Polynomial{}, scaled, fw::Rmse{}, {.repeats = 2});
  CHECK_THAT(dear.low, WithinRel(unit * std::sqrt(dear_mse.low), 1e-7));
}

TEST_CASE("copies, groups of equal rows, repeats and weightless rows add no certainty") {
  const auto data = with_errors(20);
  const auto width = [](const auto& rows, const auto& resampler) {
    return fw::cross_validate(Threshold{}, rows, resampler).interval(fw::Accuracy{}).width();
  };
  const double plain = width(data, fw::LeaveOneOut{});
  const auto thrice =
      fw::detail::map(fw::detail::sequence<fw::Row>(300), [](fw::Row i) { return i / 3; });
  const auto copies = data.subset(thrice);
  const auto strangers = fw::classification(copies.x(), copies.y());
  CHECK_THAT(width(copies, fw::LeaveOneOut{}), WithinRel(plain, 1e-9));
  CHECK_THAT(width(strangers.with_groups(thrice), fw::LeaveOneOut{}), WithinRel(plain, 1e-9));
  CHECK_THAT(width(data, fw::KFold{.repeats = 10}), WithinRel(plain, 1e-9));
  const auto one_in_three =
      fw::detail::map(fw::detail::sequence(300), [](Index i) { return i % 3 == 0 ? 7.0 : 0.0; });
  CHECK_THAT(width(strangers.with_weights(one_in_three), fw::LeaveOneOut{}),
             WithinRel(plain, 1e-9));
  CHECK(width(strangers, fw::LeaveOneOut{}) < 0.6 * plain);

  const auto dear_width = [](const auto& rows) {
    return fw::calibrated_interval(Threshold{}, rows, fw::Accuracy{}).width();
  };
  CHECK(dear_width(strangers.with_groups(thrice)) > 1.4 * dear_width(strangers));
  CHECK(dear_width(strangers.with_weights(one_in_three)) > 1.4 * dear_width(strangers));
}

TEST_CASE("splits that differ more than their rows explain widen the interval") {
  const auto data = with_errors(20);  // The errors all come early.
  const auto runs = fw::cross_validate(Threshold{}, data, fw::KFold{.folds = 5, .shuffle = false});
  const auto mixed = fw::cross_validate(Threshold{}, data, fw::KFold{.folds = 5});
  CHECK(runs.interval(fw::Accuracy{}).width() > 3 * mixed.interval(fw::Accuracy{}).width());
}

TEST_CASE("an interval that does not exist says why") {
  const auto flat = fw::regression(normal_matrix(30, 1, 1), fw::Vector::Constant(30, 0.1));
  const auto exact = fw::cross_validate(Zero{}, flat);
  CHECK_FALSE(exact.interval(fw::Mse{}).defined());
  CHECK_THAT(exact.interval(fw::Mse{}).why, mentions("no spread"));
  CHECK_THAT(exact.interval(fw::R2{}).why, mentions("same target"));
  CHECK_THAT(fw::calibrated_interval(Zero{}, flat, fw::Mse{}).why, mentions("no spread"));

  const auto one_row = fw::cross_validate(Zero{}, noisy_curve(), fw::Holdout{0.001});
  CHECK_THAT(one_row.interval(fw::Mse{}).why, mentions("only one row"));

  fw::IntVector y = fw::IntVector::Zero(30);
  y[0] = 1;
  const auto lone = fw::cross_validate(fw::Baseline{}, fw::classification(flat.x(), y));
  CHECK_THAT(lone.interval(fw::LogLoss{}).why, mentions("infinite"));
  CHECK_THAT(lone.interval(fw::Recall{}).why, mentions("too few rows"));
  CHECK_THROWS_WITH(lone.interval(fw::Accuracy{}, 95), mentions("level = 95"));
  CHECK_THROWS_WITH(lone.interval(fw::Hinge{}), mentions("needs margins"));
}

}  // namespace interval_test
