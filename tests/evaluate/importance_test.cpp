#include "foldwise/evaluate/importance.hpp"

#include "fixtures/composites.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/report/selection_text.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/compare.hpp"
#include "support/probes.hpp"
#include "support/waves.hpp"

namespace importance_test {

using namespace support;

TEST_CASE("importance agrees with scikit-learn, and with the mean over all shuffles") {
  const auto data = waves();
  const fw::Split halves{fw::detail::sequence<fw::Row>(20), fw::detail::sequence<fw::Row>(20, 20)};
  const auto result =
      fw::importance(fw::Polynomial{}, data, fw::Mse{}, fw::Splits{halves}, {.repeats = 4000});
  const auto line = fw::Polynomial{}.fit(data.subset(halves.train));
  const auto test = data.subset(halves.test);
  const fw::Vector errors = line.predict(test.x()) - test.y();
  CHECK_THAT(result.held_out.mean, WithinRel(errors.squaredNorm() / 20, 1e-9));
  for (fw::Index j = 0; j < 6; ++j) {
    double exact = -errors.squaredNorm() / 20;
    for (fw::Index i = 0; i < 20; ++i) {
      for (const double lent : test.x().col(j))
        exact +=
            fw::detail::square(errors[i] + line.coefficients()[j] * (lent - test.x()(i, j))) / 400;
    }
    // Four standard errors of a mean of 4000 shuffles, each deviating by about (β² + |β|) / 3.
    const double beta = std::abs(line.coefficients()[j]);
    const double noise = 4 * (beta * beta + beta) / 3 / std::sqrt(4000);
    CHECK_THAT(result.columns[j].loss.mean, WithinAbs(exact, noise));
    CHECK_THAT(result.columns[j].loss.mean,
               WithinAbs(by_rows(sklearn_composites::importance)(j), noise * std::sqrt(2)));
  }
}

TEST_CASE("importance counts the splits that use a column, and one that none uses has none") {
  const auto data = wave_classes(2).with_names({"strong", "b", "c", "d", "e", "f"});
  const auto result =
      fw::importance(fw::Tree{.max_depth = 1}, data, fw::Accuracy{}, fw::KFold{.folds = 4});
  CHECK(result.ranking()[0] == 0);
  CHECK(result.columns[0].chosen == 4);
  CHECK(result.columns[0].loss.mean > 0.1);
  CHECK(result.columns[1].chosen == 0);
  CHECK(result.columns[1].loss.splits == fw::Vector::Zero(4));
  CHECK_THAT(printed(result), mentions("strong") && mentions("4 of 4"));
}

TEST_CASE("importance sees a column that is constant within each held-out part") {
  const auto data = waves(70);  // More splits than one batch holds.
  const auto result =
      fw::importance(OwnNearest{}, data, fw::Mse{}, fw::LeaveOneOut{}, {}, {.threads = 3});
  CHECK(result.ranking()[0] == 0);
  CHECK(result.columns[0].loss.mean > 1);
  CHECK(result.held_out.splits ==
        fw::cross_validate(OwnNearest{}, data, fw::LeaveOneOut{}).score(fw::Mse{}).splits);
  CHECK(result.columns[0].loss.splits ==
        fw::importance(OwnNearest{}, data, fw::Mse{}, fw::LeaveOneOut{}, {}, {.threads = 1})
            .columns[0]
            .loss.splits);

  const fw::Summary undefined =
      fw::importance(OwnNearest{}, data, fw::R2{}, fw::LeaveOneOut{}).columns[0].loss;
  CHECK(undefined.undefined == 70);
  CHECK_THAT(undefined.why_undefined, mentions("same target"));
}

TEST_CASE("a row of zero weight lends no value to a shuffle") {
  fw::Matrix x = waves().x();
  x(7, 0) = 1e9;
  fw::Vector weights = fw::Vector::Ones(40);
  weights[7] = 0;
  const auto data = fw::regression(x, waves().y()).with_weights(weights);
  CHECK(fw::importance(fw::Polynomial{}, data, fw::Mse{}).columns[0].loss.mean < 10);
  CHECK_THROWS_WITH(fw::importance(fw::Polynomial{}, data, fw::Mse{}, fw::KFold{}, {.repeats = 0}),
                    mentions("repeats = 0"));
}

}  // namespace importance_test
