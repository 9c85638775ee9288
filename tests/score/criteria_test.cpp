#include "foldwise/score/criteria.hpp"

#include "fixtures/criteria.hpp"
#include "foldwise/core/any_estimator.hpp"
#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/report/criteria_text.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "support/compare.hpp"
#include "support/probes.hpp"
#include "support/waves.hpp"

namespace criteria_test {

using namespace support;
namespace r = fixtures::r;
using Numbers = fw::Dataset<fw::Regression>;
using Classes = fw::Dataset<fw::Classification>;

fw::Evidence evidence_of(const auto& estimator, const auto& data) {
  return fw::fit(estimator, data).evidence(data);
}

fw::Vector bic_aic(const auto& estimator, const auto& data) {
  const auto model = estimator.fit(data);
  return numbers({fw::Bic{}(model, data), fw::Aic{}(model, data)});
}

fw::Vector figures(const fw::Evidence& evidence) {
  return numbers(
      {evidence.rows, evidence.log_likelihood, evidence.parameters, evidence.code_length});
}

Classes first_columns(int classes, fw::Index columns) {
  const auto data = wave_classes(classes);
  return fw::classification(data.x().leftCols(columns), data.y());
}

fw::Grid<fw::Polynomial> degrees(fw::Index most) {
  return fw::Grid{fw::Polynomial{}, fw::vary("degree", &fw::Polynomial::degree,
                                             fw::detail::sequence<fw::Index>(most, 1))};
}

/// A user's estimator whose model has a likelihood.
struct Level {
  struct Model {
    double value;
    fw::Vector predict(const fw::Matrix& x) const { return fw::Vector::Constant(x.rows(), value); }
    fw::Evidence evidence(const Numbers& training) const {
      return fw::normal_evidence(training, predict(training.x()), 1);
    }
  };
  double shrink = 1;
  Model fit(const fw::Matrix&, const fw::Vector& y) const { return {shrink * y.mean()}; }
};

static_assert(fw::Estimator<fw::Tuned<Level, fw::Bic>, fw::Regression>);
static_assert(!fw::GivesEvidence<OwnNearest, fw::Regression>);
static_assert(!fw::GivesEvidence<fw::Svm, fw::Classification>);
static_assert(!fw::GivesEvidence<fw::Pipeline<fw::Impute, fw::Knn>, fw::Regression>);
static_assert(!std::invocable<fw::Bic, fw::ModelOf<fw::Knn, fw::Regression>, Numbers>);

TEST_CASE("BIC and AIC equal R's", "[criteria]") {
  const auto data = waves();
  CHECK(difference(bic_aic(fw::Polynomial{1}, data), by_rows(r::line_bic_aic)) < 1e-9);
  CHECK(difference(bic_aic(fw::Polynomial{2}, data), by_rows(r::quadratic_bic_aic)) < 1e-9);
  const auto weights = fw::detail::map(data.all_rows(), [](int row) { return 1 + (row + 1) % 3; });
  CHECK(difference(bic_aic(fw::Polynomial{1}, data.with_weights(weights)),
                   by_rows(r::weighted_line_bic_aic)) < 1e-9);
  CHECK(difference(bic_aic(fw::Logistic{1e9}, first_columns(2, 3)), by_rows(r::logistic_bic_aic)) <
        1e-6);
  CHECK(difference(bic_aic(fw::Logistic{1e9}, first_columns(3, 3)),
                   by_rows(r::multinomial_bic_aic)) < 1e-6);
}

TEST_CASE("the code lengths are those of the mixtures that define them", "[criteria]") {
  const fw::Vector gmdl = fw::search_by_criterion(degrees(2), waves()).scores(fw::Mdl{});
  CHECK(difference(gmdl, by_rows(r::gmdl_line_quadratic)) < 1e-9);
  // Laplace's error is of the order of 1 / rows, and R's is that of its draws.
  const int classes = GENERATE(2, 3);
  CHECK_THAT(evidence_of(fw::Logistic{2}, first_columns(classes, 1)).code_length,
             WithinAbs(by_rows(r::mixture_two_three)(classes - 2), 0.1));
}

TEST_CASE("gMDL codes a fit that explains nothing as the mean alone", "[criteria]") {
  const auto data = fw::regression(numbers({1, 2, 3, 4}), numbers({1, 3, 3, 1}));
  CHECK_THAT(evidence_of(fw::Polynomial{1}, data).code_length, WithinRel(std::log(4.0) / 2, 1e-12));
}

TEST_CASE("an exact fit is flagged, and the fewest parameters win", "[criteria]") {
  const fw::Vector x = fw::Vector::LinSpaced(10, 0, 9);
  const auto [slope, offset] = GENERATE(std::pair{2.0, 1.0}, std::pair{0.5, 2.0},
                                        std::pair{0.1, 1.7e9}, std::pair{1e-9, 0.0});
  const auto search = fw::search_by_criterion(
      degrees(5), fw::regression(x, fw::Vector(slope * x.array() + offset)));
  for (const auto* name : {"bic", "aic", "mdl"}) {
    const fw::Vector scores = search.scores(fw::criterion_named(name).value());
    for (fw::Index i = 1; i < 5; ++i) CHECK(scores[i] > scores[i - 1]);
  }
  for (fw::Index i = 0; i < 5; ++i) CHECK(search[i].evidence.exact);
  CHECK(search.best(fw::Bic{}).label == "degree=1");
  CHECK_FALSE(evidence_of(fw::Polynomial{}, waves()).exact);
}

TEST_CASE("rows of zero weight are not counted", "[criteria]") {
  const auto data = fw::regression(numbers({1, 2, 3, 4, 5, 6}), numbers({1, 3, 2, 5, 4, 50}))
                        .with_weights(numbers({1, 1, 1, 1, 1, 0}));
  CHECK_THAT(bic_aic(fw::Polynomial{}, data)[0], WithinAbs(17.375179, 1e-6));

  const auto classes = first_columns(3, 2);
  fw::Vector weights = fw::Vector::Ones(40);
  weights.tail(5).setZero();
  const auto kept = classes.subset(fw::detail::sequence<fw::Row>(35));
  CHECK(difference(figures(evidence_of(fw::Logistic{}, classes.with_weights(weights))),
                   figures(evidence_of(fw::Logistic{}, kept))) < 1e-5);
  // Only the weights' ratios matter, once c has made up for their size.
  CHECK(difference(figures(evidence_of(fw::Logistic{0.1}, classes.with_weights(10 * weights))),
                   figures(evidence_of(fw::Logistic{}, kept))) < 1e-5);
  CHECK(
      difference(figures(evidence_of(fw::Tree{.max_depth = 2}, classes.with_weights(10 * weights))),
                 figures(evidence_of(fw::Tree{.max_depth = 2}, kept))) < 1e-12);
}

TEST_CASE("a model with a parameter per distinct row has no score", "[criteria]") {
  const auto four = fw::regression(numbers({1, 2, 3, 4}), numbers({1, 3, 2, 5}));
  const auto data = GENERATE(false, true) ? four : four.subset(fw::Sample{0, 0, 1, 1, 2, 2, 3, 3});
  const auto search = fw::search_by_criterion(degrees(4), data);
  CHECK_FALSE(search[1].evidence.saturated);
  CHECK(std::isnan(search.scores(fw::Bic{})[2]));
  CHECK(std::isnan(search.scores(fw::Mdl{})[3]));
  CHECK(search.best(fw::Bic{}).candidate < 2);
  CHECK_THROWS_WITH((fw::Tuned{fw::Grid{fw::Polynomial{3}}, fw::Bic{}}.fit(data)),
                    mentions("a parameter per row"));
}

TEST_CASE("a tree that memorises tied targets does not win", "[criteria]") {
  const auto curve = noisy_curve({.rows = 200});
  const auto data = fw::regression(curve.x(), fw::Vector((4 * curve.y()).array().round()));
  const fw::Grid grid{fw::Tree{}, fw::vary("max_depth", &fw::Tree::max_depth, {3, 100})};
  const auto search = fw::search_by_criterion(grid, data);
  REQUIRE(search[1].evidence.exact);
  CHECK(search.best(fw::Bic{}).candidate == 0);
  CHECK(search.best(fw::Aic{}).candidate == 0);
}

TEST_CASE("a ridge's degrees of freedom are the trace of its hat matrix", "[criteria]") {
  const auto [columns, degree] = GENERATE(std::pair{2, 3}, std::pair{250, 1}, std::pair{20, 2});
  const auto data =
      noisy_curve({.rows = 15, .columns = columns}).with_weights(fw::Vector::LinSpaced(15, 0.5, 3));
  const auto check = [&](const auto& estimator) {
    double trace = 0;
    for (fw::Index i = 0; i < 15; ++i) {
      const auto unit =
          fw::regression(data.x(), fw::Vector::Unit(15, i)).with_weights(data.weights());
      trace += estimator.fit(unit).predict(data.x())[i];
    }
    CHECK_THAT(evidence_of(estimator, data).parameters, WithinRel(trace + 1, 1e-8));
  };
  check(fw::Polynomial{degree, 30});
  check(fw::Pipeline{fw::Standardize{}, fw::Polynomial{degree, 30}});
}

TEST_CASE("dependent and constant columns add no parameter", "[criteria]") {
  const auto data = waves();
  fw::Matrix x(40, 8);
  x << data.x(), 2 * data.x().col(0), fw::Vector::Constant(40, 0.1);
  CHECK(difference(bic_aic(fw::Polynomial{}, fw::regression(x, data.y())),
                   by_rows(r::line_bic_aic)) < 1e-9);

  // Enough constant columns also take the route for more columns than rows.
  const auto classes = first_columns(GENERATE(2, 3), 3);
  fw::Matrix padded = fw::Matrix::Constant(40, GENERATE(4, 50), 0.1);
  padded.leftCols(3) = classes.x();
  CHECK(difference(figures(evidence_of(fw::Logistic{}, fw::classification(padded, classes.y()))),
                   figures(evidence_of(fw::Logistic{}, classes))) < 1e-5);
}

TEST_CASE("a logistic penalty's degrees of freedom follow from the information", "[criteria]") {
  const auto data = first_columns(2, 1);
  const auto model = fw::Logistic{0.3}.fit(data);
  const fw::Vector share = model.probabilities(data.x()).col(1);
  const fw::Vector variance = share.array() * (1 - share.array());
  const double centre = variance.dot(data.x().col(0)) / variance.sum();
  const double information = (variance.array() * (data.x().array() - centre).square()).sum();
  CHECK_THAT(model.evidence(data).parameters,
             WithinRel(1 + information / (information + 1 / 0.3), 1e-10));
}

TEST_CASE("logistic evidence ignores an untrained class, and units behind Standardize",
          "[criteria]") {
  const auto data = first_columns(3, 2);
  fw::Sample rows = data.all_rows();
  std::erase_if(rows, [&](fw::Row row) { return data.class_of(row) == 1; });
  const auto lacking = data.subset(rows);
  const fw::Pipeline scaled{fw::Standardize{}, fw::Logistic{}};
  const auto two = fw::classification(fw::Matrix(1e-9 * (lacking.x().array() + 5)), lacking.y());
  CHECK(difference(figures(evidence_of(scaled, lacking)), figures(evidence_of(scaled, two))) <
        1e-5);
}

TEST_CASE("a tree's evidence is as worked by hand", "[criteria]") {
  const fw::Vector x = numbers({1, 2, 3, 4, 5, 6});
  const fw::Tree stump{.max_depth = 1};
  // Three nodes, one of five cuts, then labels 0 0 0 at 1/2 3/4 5/6, and 1 1 0 at 1/2 3/4 1/6.
  const double shape = std::log(8.0 * 5);
  CHECK(difference(figures(evidence_of(stump, fw::classification(x, integers({0, 0, 0, 1, 1, 0})))),
                   numbers({6, std::log(4.0 / 27), 3, shape + std::log(48.0 / 15 * 16)})) < 1e-12);
  // The residuals' squares sum to 4, and the fit explains 54.
  const double gmdl = 3 * std::log(0.8) + std::log(54 / 0.8) / 2 + std::log(6.0);
  CHECK(difference(figures(evidence_of(stump, fw::regression(x, numbers({1, 2, 3, 7, 8, 9})))),
                   numbers({6, -3 * (std::log(2 * std::numbers::pi * 4 / 6) + 1), 4,
                            shape + gmdl})) < 1e-12);
  CHECK(evidence_of(fw::Tree{.prune = fw::Prune::reduced_error}, wave_classes()).rows == 40);
}

TEST_CASE("Tuned by a criterion sees only each split's training rows", "[criteria]") {
  const auto data = noisy_curve({.rows = 31, .columns = 1});
  const fw::Tuned tuned{degrees(5), fw::Aic{}};
  const auto run = fw::cross_validate(tuned, data, fw::Bootstrap{.draws = 12}, {.threads = 3});
  fw::List<fw::Index> chosen;
  for (fw::Index split = 0; split < 12; ++split) {
    const auto training = data.subset(run.plan().train(split));
    const auto scores = fw::detail::map(tuned.grid.candidates(), [&](const auto& candidate) {
      return bic_aic(candidate, training)[1];
    });
    chosen.push_back(std::ranges::min_element(scores) - scores.begin());
    CHECK(run.choices()[split].candidate == chosen.back());
    CHECK_THAT(run.choices()[split].score, WithinRel(scores[chosen.back()], 1e-9));
  }
  CHECK(fw::detail::sorted_distinct(chosen).size() > 1);
  CHECK(run.score(fw::Mse{}).splits ==
        fw::cross_validate(tuned, data, fw::Bootstrap{.draws = 12}, {.threads = 1})
            .score(fw::Mse{})
            .splits);
}

TEST_CASE("evidence passes through pipelines, erased types and a user's model", "[criteria]") {
  const auto data = waves();
  fw::Matrix gappy = data.x();
  gappy(3, 1) = std::nan("");
  fw::Matrix filled = data.x();
  filled(3, 1) = (filled.col(1).sum() - filled(3, 1)) / 39;
  CHECK(difference(bic_aic(fw::Pipeline{fw::Impute{}, fw::Polynomial{1, 2}},
                           fw::regression(gappy, data.y())),
                   bic_aic(fw::Polynomial{1, 2}, fw::regression(filled, data.y()))) < 1e-10);

  using Any = fw::AnyEstimator<fw::Regression>;
  const fw::Grid<Any> grid("all", {fw::Polynomial{0}, Level{}, OwnNearest{}, fw::Polynomial{}},
                           {"mean", "level", "nearest", "line"});
  const auto search = fw::search_by_criterion(grid, data);
  CHECK(difference(figures(search[1].evidence), figures(search[0].evidence)) < 1e-12);
  const fw::Choice choice = search.best(fw::AnyCriterion(fw::Mdl{}));
  CHECK(choice.label == "line");
  REQUIRE(choice.failures.size() == 1);
  CHECK_THAT(choice.failures[0], mentions("no likelihood"));
  CHECK_FALSE(fw::criterion_named("mse"));

  CHECK_THAT(printed(search) + printed(search[3].evidence),
             mentions("bic chooses line") && mentions("nearest: this model has no likelihood") &&
                 mentions(fw::detail::rounded(r::line_bic_aic[0], 6)));
}

}  // namespace criteria_test
