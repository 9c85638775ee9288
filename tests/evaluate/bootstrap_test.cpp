#include "foldwise/evaluate/bootstrap.hpp"

#include "fixtures/criteria.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/report/resampling_text.hpp"
#include "support/compare.hpp"
#include "support/statistics.hpp"
#include "support/waves.hpp"

namespace bootstrap_test {

using namespace support;
using statistics::mean, statistics::mean_target, statistics::Numbers, statistics::ratio;

TEST_CASE("from the same replicates, the intervals equal R's", "[bootstrap]") {
  const auto skew = fw::jackknife(ratio, waves());
  fw::Matrix replicates(500, 1);
  for (int i = 0; i < 500; ++i)
    replicates(i) =
        skew.estimate()[0] * std::exp(0.2 * fw::detail::normal_quantile((i + 0.5) / 500) - 0.03);
  const fw::BootstrapEstimate result({skew.names(), skew.estimate()}, replicates,
                                     numbers({skew.acceleration(0)}));
  std::vector<double> ends;
  for (const double level : {0.95, 0.8}) {
    for (const auto& interval : {result.percentile(level), result.bca(level)})
      ends.insert(ends.end(), {interval.low, interval.high});
  }
  CHECK(difference(by_rows(ends), by_rows(fixtures::r::percentile_bca_95_80)) < 1e-9);
  CHECK(result.bca().method == "BCa");
  CHECK_THAT(result.bca(0.9999).note, mentions("use more draws"));
}

TEST_CASE("from its own draws, the bootstrap agrees with R to sampling error", "[bootstrap]") {
  const auto result = fw::bootstrap(ratio, waves(), {.draws = 20'000});
  const auto percentile = result.percentile();
  const auto bca = result.bca();
  CHECK(difference(numbers({result.standard_error()[0], percentile.low, percentile.high, bca.low,
                            bca.high}),
                   by_rows(fixtures::r::drawn_error_percentile_bca), 0) < 0.015);
}

TEST_CASE("without an acceleration the interval is the percentile one, by name", "[bootstrap]") {
  const double value = GENERATE(7.0, 0.1);
  const auto flat = fw::bootstrap(mean, fw::Vector::Constant(10, value), {.draws = 100}).bca();
  CHECK(flat.method == "percentile");
  CHECK(flat.low == flat.high);
  CHECK_THAT(flat.low, WithinRel(value, 1e-15));
}

TEST_CASE("the bootstrap of a tied median", "[bootstrap]") {
  const auto result =
      fw::bootstrap(statistics::median, numbers({1, 2, 3, 3, 3, 4, 5}), {.draws = 10'000});
  CHECK(result.bca().low == 2);
  CHECK(result.bca().high == 4);
  CHECK(result.bca().method == "percentile");
  CHECK_THAT(result.standard_error()[0], WithinRel(0.526733, 0.03));
  CHECK_THAT(printed(result) + printed(result.bca()), mentions("95% BCa") &&
                                                          mentions("no acceleration") &&
                                                          mentions("2.000 to 4.000 (percentile)"));
}

TEST_CASE("the bootstrap draws whole groups", "[bootstrap]") {
  const auto single = waves(20);
  const auto groups =
      fw::detail::map(fw::detail::sequence<fw::Row>(100), [](fw::Row i) { return i / 5; });
  const auto repeated =
      fw::regression(fw::Vector::Zero(100), single.subset(groups).y()).with_groups(groups);
  const auto grouped = fw::bootstrap(mean_target, repeated, {.draws = 300});
  const auto expected = fw::bootstrap(mean_target, single, {.draws = 300});
  CHECK(difference(grouped.replicates(), expected.replicates()) < 1e-12);
  CHECK_THAT(grouped.bca().low, WithinAbs(expected.bca().low, 1e-10));
}

TEST_CASE("coefficients are bootstrapped as by plain fits, on any number of threads",
          "[bootstrap]") {
  const auto data = waves().with_weights(fw::Vector::LinSpaced(40, 0, 2));
  const fw::Bootstrap how{.draws = 300, .seed = 4};
  const auto shared = fw::bootstrap_coefficients(fw::Polynomial{}, data, how, {.threads = 3});
  const auto plain = fw::bootstrap(
      [](const Numbers& rows) { return fw::Polynomial{}.fit(rows).parameters(); }, data, how);
  CHECK(difference(shared.replicates(), plain.replicates()) < 1e-9);
  CHECK_THAT(shared.bca(0.9, 3).high, WithinAbs(plain.bca(0.9, 3).high, 1e-8));
  CHECK(shared.replicates() ==
        fw::bootstrap_coefficients(fw::Polynomial{}, data, how, {.threads = 1}).replicates());
}

TEST_CASE("on many rows, blocks give the acceleration", "[bootstrap]") {
  const fw::Vector skewed = (1.5 * normal_matrix(3000, 1, 1)).array().exp();
  const auto result = fw::bootstrap(mean, skewed, {.draws = 400});
  const fw::BootstrapEstimate exact({result.names(), result.estimate()}, result.replicates(),
                                    numbers({fw::jackknife(mean, skewed).acceleration(0)}));
  CHECK_THAT(result.bca(0.8).high,
             WithinAbs(exact.bca(0.8).high, 0.03 * result.standard_error()[0]));
}

TEST_CASE("undefined draws are counted, and bad settings refused", "[bootstrap][bad input]") {
  const auto result = fw::bootstrap([](const fw::Vector& v) { return 1 / v.sum(); },
                                    numbers({0, 0, 1}), {.draws = 100});
  CHECK(result.undefined() == result.replicates().array().isInf().count());
  CHECK(result.undefined() > 0);
  CHECK(result.percentile(0.8).high == 1);
  CHECK_THAT(result.notes().at(0), mentions("of 100 draws"));
  CHECK_THROWS_WITH(result.bca(95.0), mentions("level = 95"));
  CHECK_THROWS_WITH(result.percentile(0.9, 1), mentions("no part 1"));
  CHECK_THROWS_WITH(fw::bootstrap(mean, numbers({1, 2}), {.draws = 1}), mentions("draws = 1"));
}

}  // namespace bootstrap_test
