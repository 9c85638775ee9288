#include "foldwise/evaluate/calibrated_interval.hpp"

#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/score/usual_metrics.hpp"
#include "support/catch.hpp"
#include "support/fixed_rules.hpp"

namespace calibrated_interval_test {

using namespace support;
using fw::Index;

/// Checks against plain fits, and returns the measured variance over the naive one.
double check_calibration(std::uint64_t seed) {
  const auto data = noisy_curve({.rows = 43, .seed = seed});
  const fw::Polynomial model{};
  const fw::Plan plan = fw::KFold{.folds = 4, .repeats = 3}.plan(data, data.all_rows());
  const auto losses = [&](const fw::Sample& train, fw::Span<fw::Row> test) {
    const auto rows = data.subset(test);
    return fw::detail::to_list(
        (model.fit(data.subset(train)).predict(rows.x()) - rows.y()).cwiseAbs2());
  };
  const auto spread = [](const fw::List<double>& values) {
    return fw::detail::spread_of(fw::Span<double>(values));
  };
  double outer = 0, inner = 0, naive = 0, miss = 0;
  for (Index first = 0; first < 12; first += 4) {
    fw::List<double> all;
    for (Index aside = first; aside < first + 4; ++aside) {
      fw::List<double> inside;
      for (Index fold = first; fold < first + 4; ++fold) {
        if (fold == aside) continue;
        fw::Sample train;
        std::ranges::set_difference(plan.train(aside), plan.test(fold), std::back_inserter(train));
        inside.append(losses(train, plan.test(fold)));
      }
      const auto own = losses(plan.train(aside), plan.test(aside));
      all.append(own);
      inner += spread(inside).mean / 12;
      miss += (std::pow(spread(inside).mean - spread(own).mean, 2) -
               std::pow(spread(own).standard_error(), 2)) /
              12;
    }
    outer += spread(all).mean / 3;
    naive += std::pow(spread(all).standard_error(), 2) / 3;
  }
  const double variance = std::clamp(0.75 * miss, naive, 4 * naive);
  const double estimate = outer - (inner - outer) / 2;
  const auto interval = fw::calibrated_interval(model, data, fw::Mse{}, {.folds = 4, .repeats = 3});
  CHECK_THAT(interval.estimate, WithinRel(estimate, 1e-8));
  CHECK_THAT(std::log(interval.high / estimate),
             WithinRel(2.018082 * std::sqrt(variance) / estimate, 1e-6));
  return 0.75 * miss / naive;
}

TEST_CASE("the calibrated interval equals cross-validating inside each fold") {
  const auto ratios = fw::detail::map(fw::detail::sequence<std::uint64_t>(12), check_calibration);
  // The variance is held from below, left as measured, and held from above.
  CHECK(std::ranges::min(ratios) < 1);
  CHECK(std::ranges::any_of(ratios, [](double ratio) { return ratio > 1 && ratio < 4; }));
  CHECK(std::ranges::max(ratios) > 4);
}

TEST_CASE("the calibrated interval checks its settings, and ignores the thread count") {
  const auto data = noisy_curve();
  const auto with = [&](fw::Calibration settings, int threads = 1) {
    return fw::calibrated_interval(fw::Polynomial{}, data, fw::Mse{}, settings,
                                   {.threads = threads});
  };
  CHECK(with({.repeats = 3}, 1).low == with({.repeats = 3}, 3).low);
  CHECK(with({.repeats = 3}).low != with({.repeats = 3, .seed = 1}).low);
  CHECK_THROWS_WITH(fw::calibrated_interval(fw::Polynomial{}, data.with_times(data.y()), fw::Mse{}),
                    mentions("has times"));
  CHECK_THROWS_WITH(with({.folds = 2}), mentions("folds = 2"));
  CHECK_THROWS_WITH(with({.folds = 52}), mentions("half of the 103 rows"));
  CHECK_THROWS_WITH(with({.repeats = 0}), mentions("repeats = 0"));
  CHECK_THROWS_WITH(fw::calibrated_interval(fw::Polynomial{}, data, fw::R2{}),
                    mentions("not a mean over rows"));
  CHECK_THROWS_WITH(fw::calibrated_interval(Broken{}, noisy_classes(), fw::Accuracy{}),
                    mentions("no fit today"));
}

}  // namespace calibrated_interval_test
