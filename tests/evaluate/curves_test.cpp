#include "fixtures/composites.hpp"
#include "foldwise/ensemble/ensemble.hpp"
#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/estimators/lookup_table.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/preprocess/keep_columns.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/report/curves_text.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/compare.hpp"
#include "support/probes.hpp"
#include "support/waves.hpp"

namespace curves_test {

using namespace support;

auto neighbours(const fw::List<fw::Index>& ks) {
  return fw::Grid{fw::Knn{}, fw::vary("k", &fw::Knn::k, ks)};
}

TEST_CASE("a learning curve's subsets hold every class of sorted data") {
  fw::Matrix x(20, 1);
  fw::IntVector y(20);
  for (int i = 0; i < 20; ++i) {
    y[i] = i / 10;
    x(i, 0) = 100 * y[i] + i % 10;
  }
  const auto curve = fw::learning_curve(fw::Tree{}, fw::classification(x, y), fw::Accuracy{},
                                        fw::KFold{.folds = 5}, {.rows = {4, 8, 16}});
  CHECK(curve.rows == fw::List<double>{4, 8, 16});
  REQUIRE(curve.lines[0].points.size() == 3);
  for (const auto& point : curve.lines[0].points) CHECK(point.held_out.mean == 1);
}

TEST_CASE(
    "a learning curve's subsets are nested, apart from the test rows, and alike for all models") {
  const bool grouped = GENERATE(false, true);
  const auto threes = fw::detail::map(fw::detail::sequence(36), [](fw::Index i) { return i / 3; });
  const auto data = grouped ? waves(36).with_groups(threes) : waves(36);
  const fw::KFold folds{.folds = 3};
  const fw::List<Spy> spies{Spy{}, Spy{}};
  const auto curve =
      fw::learning_curve(spies, data, fw::Mse{}, folds, {.rows = {4, 11}}, {.threads = 1});
  CHECK(curve.rows == (grouped ? fw::List<double>{6, 12} : fw::List<double>{4, 11}));
  const auto& fits = spies[0].log->fits;
  CHECK(fits == spies[1].log->fits);
  REQUIRE(fits.size() == 6);
  const fw::Plan plan = folds.plan(data, data.all_rows());
  for (std::size_t split = 0; split < 3; ++split) {
    CHECK(std::ranges::includes(fits[3 + split], fits[split]));
    CHECK(std::ranges::includes(plan.train(static_cast<fw::Index>(split)), fits[3 + split]));
    // The spy predicts 0, so its training score is the mean square of the subset's targets.
    CHECK_THAT(curve.lines[0].points[0].training.splits[static_cast<fw::Index>(split)],
               WithinRel(data.subset(fits[split]).y().cwiseAbs2().mean(), 1e-12));
  }
}

TEST_CASE("a learning curve ends at cross-validation, and reports sizes that are too small") {
  const auto data = noisy_curve().with_weights(normal_matrix(103, 1, 9).cwiseAbs());
  const fw::Members<fw::Regression> models{fw::Polynomial{}, fw::Knn{.k = 12}};
  const auto curve = fw::learning_curve(models, data, fw::Mse{});
  REQUIRE(curve.rows.size() == 8);
  CHECK(curve.rows.front() == 10);
  CHECK_THAT(curve.rows.back(), WithinRel(92.7, 1e-12));
  for (fw::Index i = 0; i < 2; ++i) {
    const auto cv = fw::cross_validate(models[i], data, fw::KFold{}, {.training_scores = true});
    const fw::CurvePoint& last = curve.lines[i].points.back();
    CHECK(difference(last.held_out.splits, cv.score(fw::Mse{}).splits) < 1e-9);
    CHECK(difference(last.training.splits, cv.training_score(fw::Mse{}).splits) < 1e-9);
    CHECK_THAT(last.held_out.pooled, WithinRel(cv.score(fw::Mse{}).pooled, 1e-9));
  }
  CHECK(std::isnan(curve.lines[1].points[0].held_out.mean));
  CHECK_THAT(printed(curve), mentions("note: knn:k=12 at 10 rows failed on split 0: Knn: k = 12"));

  const auto threaded =
      fw::learning_curve(models, data, fw::Mse{}, fw::KFold{}, {}, {.threads = 3});
  const auto alone = fw::learning_curve(models, data, fw::Mse{}, fw::KFold{}, {}, {.threads = 1});
  CHECK(threaded.lines[0].points[3].held_out.splits == alone.lines[0].points[3].held_out.splits);
}

TEST_CASE("a learning curve refuses sizes that it cannot have") {
  const auto with = [](const fw::Sizes& sizes, fw::Index k = 1) {
    return fw::learning_curve(fw::Knn{.k = k}, waves(), fw::Mse{}, fw::KFold{}, sizes);
  };
  CHECK_THROWS_WITH(with({.rows = {37}}),
                    mentions("a size is 37, but the smallest training set allows 1 to 36"));
  CHECK_THROWS_WITH(with({.rows = {0}}), mentions("a size is 0"));
  CHECK_THROWS_WITH(with({.rows = {9, 5}}), mentions("must ascend"));
  CHECK_THROWS_WITH(with({.points = 1}), mentions("points = 1"));
  CHECK_THROWS_WITH(with({}, 99), mentions("knn:k=99 failed at every size"));
}

TEST_CASE("a fitting curve agrees with scikit-learn's validation curve") {
  const auto curve = fw::fitting_curve(neighbours({15, 4, 2}), waves(), fw::Mse{}, wave_folds());
  const fw::Matrix training = by_rows(sklearn_composites::curve_training, 4).transpose();
  const fw::Matrix held_out = by_rows(sklearn_composites::curve_held_out, 4).transpose();
  REQUIRE(curve.points.size() == 3);
  for (fw::Index i = 0; i < 3; ++i) {
    CHECK(difference(curve.points[i].training.splits, training.col(i)) < 1e-9);
    CHECK(difference(curve.points[i].held_out.splits, held_out.col(i)) < 1e-9);
  }
  CHECK(held_out.col(curve.best).sum() == held_out.colwise().sum().minCoeff());
  CHECK(curve.field == "k");
  CHECK(curve.points[0].value == 15);
  CHECK_FALSE(curve.has_criteria());
}

TEST_CASE("a fitting curve is the same in several batches as in one") {
  // 100 splits of 100 rows for 100 candidates is more than one batch holds.
  const auto data = waves(100);
  const fw::Grid grid{fw::LookupTable{}, fw::vary("max_rows", &fw::LookupTable::max_rows,
                                                  fw::detail::sequence<fw::Index>(100))};
  const auto curve = fw::fitting_curve(grid, data, fw::Mse{}, fw::LeaveOneOut{}, {.threads = 3});
  const auto cv = fw::cross_validate(grid[99], data, fw::LeaveOneOut{}, {.training_scores = true});
  CHECK(difference(curve.points[99].held_out.splits, cv.score(fw::Mse{}).splits) < 1e-12);
  CHECK(difference(curve.points[99].training.splits, cv.training_score(fw::Mse{}).splits) < 1e-12);
}

TEST_CASE("a curve too large to pool still scores every split") {
  const auto data = noisy_curve();
  const fw::Plan plan = fw::KFold{}.plan(data, data.all_rows());
  const fw::Knn knn;
  const auto prepared = fw::Prepared::of(fw::Span(&knn, 1), fw::Job<fw::Regression>{data});
  const fw::Scorer mse(fw::Mse{});
  fw::detail::CurveScores scores(prepared, data, plan, mse, 1'000'000);
  scores.add(0, plan);
  const fw::Summary held_out = scores.points()[0].held_out;
  CHECK(held_out.splits.isApprox(fw::cross_validate(knn, data).score(mse).splits, 1e-12));
  CHECK(std::isnan(held_out.pooled));
  CHECK_THAT(held_out.why_no_pooled, mentions("too many"));
}

TEST_CASE("a fitting curve shows the criteria of fits on all rows") {
  const auto data = noisy_curve({.columns = 1});
  const fw::Grid grid{fw::Polynomial{},
                      fw::vary("degree", &fw::Polynomial::degree, {0, 1, 2, 3, 4})};
  const auto curve = fw::fitting_curve(grid, data, fw::R2{});
  for (fw::Index i = 0; i < grid.size(); ++i) {
    CHECK_THAT(curve.points[i].bic, WithinRel(fw::Bic{}(grid[i].fit(data), data), 1e-9));
    CHECK_THAT(curve.points[i].aic, WithinRel(fw::Aic{}(grid[i].fit(data), data), 1e-9));
    CHECK_THAT(curve.points[i].mdl, WithinRel(fw::Mdl{}(grid[i].fit(data), data), 1e-9));
  }
  CHECK(curve.lowest(&fw::FittingCurve::Point::bic) == 2);
  CHECK(curve.within_one_error == 2);
  CHECK_THAT(printed(curve), mentions("r2 of polynomial by degree, 10-fold") && mentions("bic") &&
                                 mentions("first within one standard error: degree=2"));
}

TEST_CASE("a fitting curve takes mixed candidates, and one that fails cannot be best") {
  const fw::Members<fw::Regression> mixed{fw::Knn{.k = 99}, OwnNearest{}, fw::Polynomial{}};
  const auto curve =
      fw::fitting_curve(fw::Grid("mixed", mixed, {"wide", "own", "line"}), waves(), fw::Mse{});
  CHECK(curve.field == "candidate");
  CHECK(curve.points[0].failure);
  CHECK(curve.points[1].training.mean == 0);
  CHECK(std::isnan(curve.points[1].bic));
  CHECK(std::isfinite(curve.points[2].bic));
  CHECK(curve.best == 2);
  CHECK_THROWS_WITH(fw::fitting_curve(neighbours({99}), waves(), fw::Mse{}),
                    mentions("no candidate has a score"));
}

TEST_CASE("a fitting curve finds the one field that varies") {
  const fw::Grid grid{fw::Knn{}, fw::vary("k", &fw::Knn::k, {1, 3}),
                      fw::vary("vote", &fw::Knn::vote, {fw::Vote::distance})};
  const auto curve = fw::fitting_curve(grid, waves(), fw::Mse{});
  CHECK(curve.field == "k");
  CHECK(curve.points[1].label == "3");
}

TEST_CASE("KeepColumns gives a curve over the number of features") {
  const auto data = waves();
  const fw::Pipeline line{fw::KeepColumns{.keep = {2, 0, 5}}, fw::Polynomial{}};
  const auto curve = fw::fitting_curve(
      fw::Grid{line, fw::vary("count", &fw::KeepColumns::count, {1, 2, 3})}, data, fw::Mse{});
  fw::Matrix two(40, 2);
  two << data.x().col(2), data.x().col(0);
  const auto narrow = fw::regression(two, data.y());
  CHECK(difference(curve.points[1].held_out.splits,
                   fw::cross_validate(fw::Polynomial{}, narrow).score(fw::Mse{}).splits) < 1e-9);
  CHECK_THAT(curve.points[1].bic, WithinRel(fw::Bic{}(fw::Polynomial{}.fit(narrow), narrow), 1e-9));
  CHECK_THROWS_WITH((fw::KeepColumns{.keep = {6}}.fit(data)),
                    mentions("keep has 6, but the columns are 0 to 5"));
  CHECK_THROWS_WITH((fw::KeepColumns{.keep = {1, 1}}.fit(data)), mentions("twice"));
  CHECK_THROWS_WITH((fw::KeepColumns{.count = 7}.fit(data)),
                    mentions("count = 7, but it must be 1 to 6"));
}

TEST_CASE("Tuned follows the one-standard-error rule") {
  const auto data = noisy_curve();
  const auto grid = neighbours({40, 30, 20, 14, 10, 7, 5, 3, 1});
  const auto curve = fw::fitting_curve(grid, data, fw::Mse{});
  const fw::Summary& best = curve.points[curve.best].held_out;
  fw::Index first = 0;
  while (curve.points[first].held_out.mean > best.mean + best.sigma / std::sqrt(10)) ++first;
  REQUIRE(first < curve.best);
  CHECK(curve.within_one_error == first);
  CHECK(fw::Tuned{grid, fw::KFold{}, fw::Mse{}, fw::Rule::one_standard_error}
            .fit(data)
            .choice()
            .candidate == first);
  CHECK_THROWS_WITH(
      (fw::Tuned{grid, fw::Holdout{}, fw::Mse{}, fw::Rule::one_standard_error}.fit(data)),
      mentions("at least 2 scored splits"));
}

}  // namespace curves_test
