#include "foldwise/evaluate/jackknife.hpp"

#include "fixtures/criteria.hpp"
#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/report/resampling_text.hpp"
#include "support/compare.hpp"
#include "support/probes.hpp"
#include "support/statistics.hpp"
#include "support/waves.hpp"

namespace jackknife_test {

using namespace support;
using statistics::mean, statistics::mean_target, statistics::Numbers, statistics::ratio;

/// How far the replicates are from plain fits on each deletion's rows.
double from_refits(const auto& estimator, const Numbers& data, const fw::Jackknife& how = {}) {
  const auto result = fw::jackknife_coefficients(estimator, data, how);
  fw::Matrix refits(result.plan().size(), result.size());
  for (fw::Index i = 0; i < refits.rows(); ++i)
    refits.row(i) = estimator.fit(data.subset(result.plan().train(i))).parameters().transpose();
  return difference(result.replicates(), refits);
}

TEST_CASE("the jackknife of a mean and a variance is as in the textbook", "[jackknife]") {
  const fw::Vector values = numbers({1, 2, 4, 9});
  const auto result = fw::jackknife(mean, values);
  CHECK(difference(result.pseudo_values(), values) < 1e-14);
  CHECK(difference(result.influence(), numbers({-3, -2, 0, 5})) < 1e-14);
  CHECK_THAT(result.bias()[0], WithinAbs(0, 1e-14));
  CHECK_THAT(result.standard_error()[0], WithinRel(std::sqrt(38.0 / 3 / 4), 1e-14));
  CHECK(result.most_influential(0) == 3);

  const auto variance = [](const fw::Vector& v) { return (v.array() - v.mean()).square().mean(); };
  CHECK_THAT(fw::jackknife(variance, std::vector{1, 2, 4, 9}).corrected()[0],
             WithinRel(38.0 / 3, 1e-14));
}

TEST_CASE("a statistic may be a vector, of the rows of a matrix", "[jackknife]") {
  const fw::Matrix x = waves().x();
  const auto result =
      fw::jackknife([](const fw::Matrix& rows) { return rows.colwise().mean(); }, x);
  CHECK(difference(result.pseudo_values(), x) < 1e-12);
  CHECK(result.names()[5] == "statistic[5]");
}

TEST_CASE("influence and standard errors equal R's", "[jackknife]") {
  CHECK(difference(fw::jackknife(ratio, waves()).influence(),
                   by_rows(fixtures::r::ratio_influence)) < 1e-9);
  const auto line = fw::jackknife_coefficients(fw::Polynomial{}, waves());
  CHECK(difference(line.influence().row(7).transpose() / 39,
                   by_rows(fixtures::r::line_dfbeta_row_7), 1e-9) < 1e-9);
  CHECK(line.names()[0] == "intercept");
  CHECK(line.names()[6] == "x5");

  const auto classes = wave_classes(2);
  const auto logistic = fw::jackknife_coefficients(
      fw::Logistic{1e9}, fw::classification(classes.x().leftCols(3), classes.y()));
  CHECK(difference(logistic.standard_error(), by_rows(fixtures::r::logistic_jackknife_errors)) <
        1e-5);
  CHECK(fw::jackknife_coefficients(fw::Logistic{}, wave_classes()).names()[8] == "1: x0");
}

TEST_CASE("groups, blocks and copies are deleted whole, and weightless rows never", "[jackknife]") {
  const auto data = fw::regression(fw::Vector::Zero(6), numbers({1, 3, 4, 6, 10, 12}));
  const auto grouped = fw::jackknife(mean_target, data.with_groups(integers({0, 0, 1, 1, 2, 2})));
  CHECK(difference(grouped.pseudo_values(), numbers({2, 5, 11})) < 1e-14);
  CHECK_THAT(grouped.standard_error()[0], WithinRel(std::sqrt(7.0), 1e-14));
  CHECK(difference(fw::jackknife(mean_target, data.subset(fw::Sample{0, 0, 2, 2})).pseudo_values(),
                   numbers({1, 4})) < 1e-14);
  CHECK(difference(fw::jackknife(mean_target, data.with_weights(numbers({2, 0, 2, 0, 2, 0})))
                       .pseudo_values(),
                   numbers({1, 4, 10})) < 1e-14);
  const auto blocks = fw::jackknife(mean_target, data, {.blocks = 2});
  REQUIRE(blocks.plan().size() == 2);
  CHECK_THAT(blocks.pseudo_values()(0),
             WithinRel(mean_target(data.subset(blocks.plan().test(0))), 1e-14));
}

TEST_CASE("a polynomial's formula for deletions equals refits", "[jackknife]") {
  const fw::Polynomial polynomial =
      GENERATE(fw::Polynomial{0}, fw::Polynomial{1}, fw::Polynomial{2}, fw::Polynomial{2, 3});
  const auto data = noisy_curve({.rows = 41});
  fw::Matrix x = data.x();
  fw::Vector y = data.y();
  fw::Vector weights = fw::Vector::Ones(41);
  fw::Jackknife how;
  SECTION("plain") {}
  SECTION("weights") { weights = fw::Vector::LinSpaced(41, 0, 5); }
  SECTION("blocks") { how.blocks = 7; }
  SECTION("a row of leverage 1") { x.col(1) = fw::Vector::Unit(41, 5); }
  SECTION("a far row") { x(5, 1) = 1e4; }
  SECTION("a far target") { y[5] = 1e12; }
  SECTION("dependent columns") { x.col(1) = 2 * x.col(0); }
  SECTION("nearly dependent columns") { x.col(1) = x.col(0) + 0.03 * x.col(1); }
  SECTION("a constant column") { x.col(1).setConstant(0.1); }
  SECTION("calendar years") { x.col(1).array() += 2000; }
  const auto changed = fw::regression(x, y).with_weights(weights);
  INFO(polynomial.name());
  CHECK(from_refits(polynomial, changed, how) < 1e-8);
  CHECK(from_refits(fw::Pipeline{fw::Standardize{}, polynomial}, changed, how) < 1e-8);
}

TEST_CASE("a search is repeated for each deletion", "[jackknife]") {
  const fw::Grid ridges{fw::Polynomial{},
                        fw::vary("ridge", &fw::Polynomial::ridge, {0.1, 0.3, 0.5, 1, 2})};
  const fw::Tuned tuned{ridges, fw::LeaveOneOut{}, fw::Mse{}};
  const auto data = waves(15);
  CHECK(from_refits(tuned, data) < 1e-8);
  const auto fixed = fw::jackknife_coefficients(ridges[tuned.fit(data).choice().candidate], data);
  const fw::AnyEstimator<fw::Regression> erased = tuned;
  CHECK(difference(fw::jackknife_coefficients(erased, data).replicates(), fixed.replicates()) >
        1e-3);
}

TEST_CASE("coefficients are found behind pipelines and in a user's model", "[jackknife]") {
  struct Level {
    struct Model {
      double value;
      fw::Vector predict(const fw::Matrix& x) const {
        return fw::Vector::Constant(x.rows(), value);
      }
      double coefficients() const { return value; }
    };
    Model fit(const fw::Matrix&, const fw::Vector& y) const { return {y.mean()}; }
  };
  static_assert(!fw::GivesCoefficients<OwnNearest, fw::Regression>);
  const auto data = waves();
  CHECK(difference(fw::jackknife_coefficients(Level{}, data).pseudo_values(), data.y()) < 1e-12);
  const fw::AnyEstimator<fw::Regression> erased = fw::Pipeline{fw::Impute{}, fw::Polynomial{}};
  CHECK(difference(fw::jackknife_coefficients(erased, data).replicates(),
                   fw::jackknife_coefficients(fw::Polynomial{}, data).replicates()) < 1e-10);
  CHECK_THROWS_WITH(
      fw::jackknife_coefficients(fw::AnyEstimator<fw::Regression>(OwnNearest{}), data),
      mentions("has no coefficients"));
}

TEST_CASE("the jackknife gives the same bits on any number of threads", "[jackknife]") {
  const auto data = noisy_curve({.rows = 20'000});
  const auto influence = [&](int threads) {
    return fw::jackknife_coefficients(fw::Polynomial{}, data, {}, {.threads = threads}).influence();
  };
  CHECK(bool{influence(1) == influence(3)});
}

TEST_CASE("a jackknife that says nothing is flagged", "[jackknife]") {
  const auto result = fw::jackknife(statistics::median, numbers({1, 2, 3, 3, 3, 4, 5}));
  CHECK(result.standard_error()[0] == 0);
  CHECK_THAT(printed(result), mentions("7 deletions") && mentions("the same after every deletion"));

  const auto inverse =
      fw::jackknife([](const fw::Vector& v) { return 1 / v.sum(); }, numbers({0, 0, 1}));
  CHECK(std::isnan(inverse.standard_error()[0]));
  CHECK_THAT(inverse.notes().at(0), mentions("not finite"));
}

TEST_CASE("the jackknife refuses what it cannot do", "[jackknife][bad input]") {
  const fw::Vector values = numbers({1, 2, 3});
  CHECK_THROWS_WITH(fw::jackknife(mean, numbers({1})), mentions("at least 2 rows"));
  CHECK_THROWS_WITH(fw::jackknife([](const fw::Vector& v) { return v; }, values),
                    mentions("the parts must not depend on the rows"));
  const auto needs_three = [](const fw::Vector& v) {
    if (v.maxCoeff() < 3) throw std::runtime_error("no three");
    return 0.0;
  };
  CHECK_THROWS_WITH(fw::jackknife(needs_three, values), mentions("deletion 2: no three"));
}

}  // namespace jackknife_test
