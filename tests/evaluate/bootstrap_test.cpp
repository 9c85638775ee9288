#include "foldwise/evaluate/bootstrap.hpp"

#include "fixtures/criteria.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/report/resampling_text.hpp"
#include "support/compare.hpp"
#include "support/waves.hpp"

namespace bootstrap_test {

using namespace support;
using Numbers = fw::Dataset<fw::Regression>;

double mean(const fw::Vector& values) { return values.mean(); }
double mean_target(const Numbers& rows) { return rows.y().mean(); }
double ratio(const Numbers& rows) {
  return rows.y().array().exp().sum() / rows.x().col(0).array().exp().sum();
}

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
  const auto median = [](const fw::Vector& values) {
    auto list = fw::detail::to_list(values);
    return fw::detail::quantile(list, 0.5);
  };
  const auto result = fw::bootstrap(median, numbers({1, 2, 3, 3, 3, 4, 5}), {.draws = 10'000});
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

TEST_CASE("the .632 estimates follow their definitions", "[bootstrap error]") {
  const auto data = waves().with_weights(fw::Vector::LinSpaced(40, 1, 3));
  const fw::Bootstrap how{.draws = 60, .seed = 2};
  const fw::Plan plan = how.plan(data, data.all_rows());
  const fw::Vector shares = data.weights() / data.weights().sum();
  const auto predicted = [&](const fw::Sample& rows) {
    return fw::Polynomial{}.fit(data.subset(rows)).predict(data.x());
  };
  fw::Vector sums = fw::Vector::Zero(40);
  fw::Vector counts = sums;
  for (fw::Index draw = 0; draw < 60; ++draw) {
    const fw::Vector losses = (predicted(plan.train(draw)) - data.y()).cwiseAbs2();
    for (const fw::Row row : plan.test(draw)) {
      sums[row] += losses[row];
      ++counts[row];
    }
  }
  const fw::Vector fitted = predicted(data.all_rows());
  const double apparent = shares.dot((fitted - data.y()).cwiseAbs2());
  const double out_of_bag = shares.dot(sums.cwiseQuotient(counts));
  const double gamma = shares.dot(fitted.cwiseAbs2() + data.y().cwiseAbs2()) -
                       2 * shares.dot(fitted) * shares.dot(data.y());
  const double weight = 0.632 / (1 - 0.368 * (out_of_bag - apparent) / (gamma - apparent));
  const fw::Vector expected =
      numbers({apparent, out_of_bag, gamma, 0.368 * apparent + 0.632 * out_of_bag,
               (1 - weight) * apparent + weight * out_of_bag});
  const auto figures = [&](auto metric, int threads) {
    const auto error =
        fw::bootstrap_error(fw::Polynomial{}, data, metric, how, {.threads = threads});
    return numbers({error.apparent, error.out_of_bag, error.no_information, error.point632,
                    error.point632_plus});
  };
  CHECK(difference(figures(fw::Mse{}, 1), expected) < 1e-10);
  CHECK(difference(figures(fw::Rmse{}, 1), expected.cwiseSqrt()) < 1e-10);
  CHECK(figures(fw::Mse{}, 1) == figures(fw::Mse{}, 3));
}

TEST_CASE(".632+ is not fooled by a memoriser, as .632 is", "[bootstrap error]") {
  const auto data = fw::classification(
      normal_matrix(400, 2, 1),
      fw::detail::map(fw::detail::sequence<int>(400), [](int i) { return i % 2; }));
  const auto check = [&](auto metric) {
    const auto error = fw::bootstrap_error(fw::Tree{}, data, metric, {.draws = 40});
    CHECK(error.apparent == 1);
    CHECK_THAT(error.no_information, WithinAbs(0.5, 0.01));
    CHECK_THAT(error.point632, WithinAbs(0.684, 0.04));
    CHECK_THAT(error.point632_plus, WithinAbs(0.5, 0.05));
  };
  check(fw::Accuracy{});
  check(fw::Auc{});
  CHECK(fw::bootstrap_error(fw::Tree{}, data, fw::LogLoss{}, {.draws = 5}).point632_plus ==
        HUGE_VAL);
}

TEST_CASE("past the no-information score, the overfitting rate stops at 1", "[bootstrap error]") {
  fw::BootstrapError error{.apparent = 0.1, .out_of_bag = 0.6, .no_information = 0.5};
  fw::detail::blend(error, 1);
  CHECK(error.overfitting == 1);
  CHECK_THAT(error.point632_plus, WithinRel(0.632 * 0.6 + 0.368 * 0.5, 1e-14));
}

TEST_CASE("merging close targets hardly moves the no-information score", "[bootstrap error]") {
  const fw::Vector y = (2 * normal_matrix(6000, 1, 1)).array().exp();
  const auto error =
      fw::bootstrap_error(fw::Polynomial{0}, fw::regression(y, y), fw::Mse{}, {.draws = 2});
  CHECK_THAT(error.no_information, WithinRel((y.array() - y.mean()).square().mean(), 1e-5));
}

TEST_CASE("draws that leave no row out are counted, and still make intervals",
          "[bootstrap error]") {
  const auto data = fw::regression(numbers({0, 1, 2, 3}), numbers({1, 2, 4, 8}));
  const fw::Bootstrap how{.draws = 2560};
  const fw::Plan plan = how.plan(data, data.all_rows());
  const auto result = fw::bootstrap(mean_target, data, how);
  fw::Index empty = 0;
  for (fw::Index draw = 0; draw < how.draws; ++draw) {
    if (!plan.test(draw).empty()) continue;
    ++empty;
    CHECK(result.replicates()(draw) == 3.75);
  }
  CHECK(std::abs(empty - 240) < 45);  // 24 in 256, to three deviations.
  CHECK(result.undefined() == 0);
  const auto error = fw::bootstrap_error(fw::Polynomial{0}, data, fw::Mse{}, how);
  CHECK(error.undefined == empty);
  CHECK(error.out_of_bag > error.apparent);
  CHECK_THAT(printed(error),
             mentions(".632+") && mentions(fw::detail::text(empty, " of 2560 draws have no mse")));
}

TEST_CASE("rows that were never out of bag are not scored", "[bootstrap error]") {
  const auto data = waves();
  const fw::Bootstrap how{.draws = 1};
  const auto error = fw::bootstrap_error(OwnNearest{}, data, fw::Mse{}, how);
  const auto run = fw::cross_validate(OwnNearest{}, data, how);
  CHECK_THAT(error.out_of_bag, WithinRel(run.score(fw::Mse{}).pooled, 1e-12));
  CHECK_THAT(error.notes().at(0), mentions(fw::detail::text(run.rows_covered(), " of 40 rows")));
}

}  // namespace bootstrap_test
