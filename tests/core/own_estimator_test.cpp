#include <cmath>
#include <memory>
#include <vector>

#include "foldwise/estimators/from_functions.hpp"
#include "support/compare.hpp"
#include "support/families.hpp"

namespace own_estimator_test {
using namespace support;

/// Predicts the sum of the training targets, so that each copy of a row shows.
struct Total {
  struct Model {
    double value = 0;
    fw::Vector predict(const fw::Matrix& x) const { return fw::Vector::Constant(x.rows(), value); }
  };
  Model fit(const fw::Matrix& /*x*/, const fw::Vector& y) const { return {y.sum()}; }
};

struct WeightedTotal {
  Total::Model fit(const fw::Matrix& /*x*/, const fw::Vector& y, const fw::Vector& weights) const {
    return {y.dot(weights)};
  }
};

TEST_CASE("a user's estimator gets copies as rows, and weights or an error", "[own estimator]") {
  const auto data = fw::regression(counting(3), numbers({1, 10, 100}));
  const auto weighted = data.with_weights(numbers({2, 3, 4}));
  const fw::Splits twice{{{0, 1, 1}, {2}}};
  CHECK(fw::cross_validate(Total{}, data, twice).predicted()[0] == 21);
  CHECK(fw::cross_validate(WeightedTotal{}, data, twice).predicted()[0] == 21);
  CHECK(fw::cross_validate(WeightedTotal{}, weighted, twice).predicted()[0] == 62);
  CHECK_THROWS_WITH(fw::cross_validate(Total{}, weighted, twice), mentions("fit(x, y, w)"));
  CHECK(fw::cross_validate(Total{}, data, twice, {.keep_models = true}).models()[0].value == 21);
}

/// Gives the same answer for every row, right or wrong.
struct Parrot {
  int answer = 0;
  fw::Vector shares = numbers({1, 0, 0});
  fw::Index extra_rows = 0;
  std::shared_ptr<fw::IntVector> seen = std::make_shared<fw::IntVector>();

  Parrot fit(const fw::Matrix& /*x*/, const fw::IntVector& y) const {
    *seen = y;
    return *this;
  }
  fw::IntVector predict(const fw::Matrix& x) const {
    return fw::IntVector::Constant(x.rows() + extra_rows, answer);
  }
  fw::Matrix probabilities(const fw::Matrix& x) const {
    return shares.transpose().replicate(x.rows(), 1);
  }
};

auto parrot_run(const Parrot& parrot) {
  return fw::cross_validate(parrot, fw::classification(counting(3), integers({70, -5, 8})),
                            fw::Splits{{{0, 1}, {2}}});
}

TEST_CASE("a user's classifier sees classes from 0, and may skip those it never saw",
          "[own estimator]") {
  const Parrot parrot{2, numbers({0.25, 0.75})};
  const auto cv = parrot_run(parrot);
  CHECK(*parrot.seen == integers({2, 0}));
  CHECK(cv.predicted()[0] == 70);
  CHECK(difference(cv.predictions().probabilities, numbers({0.25, 0, 0.75}).transpose()) == 0);
  CHECK_THROWS_WITH(cv.score(fw::Hinge{}), mentions("needs margins"));
}

TEST_CASE("a user's model that answers out of range fails its split", "[own estimator]") {
  CHECK_THROWS_AS(parrot_run({.answer = 3}), fw::FitError);
  CHECK_THROWS_WITH(parrot_run({.answer = -1}), mentions("split 0") && mentions("class -1"));
  CHECK_THROWS_WITH(parrot_run({.extra_rows = 1}), mentions("2 rows for 1"));
  CHECK_THROWS_WITH(parrot_run({.shares = numbers({1, 0, 0, 0})}), mentions("4 columns"));
  CHECK_THROWS_WITH(parrot_run({.shares = numbers({NAN, 0, 0})}), mentions("NaN"));
  CHECK_THROWS_WITH(parrot_run({.shares = numbers({1.5, -0.5, 0})}), mentions("gave 1.5"));
}

/// A multiple of Total, with a hook that adds the targets up once.
struct SharedTotal {
  double factor = 1;
  std::shared_ptr<int> preparations = std::make_shared<int>(0);

  Total::Model fit(const fw::Matrix& /*x*/, const fw::Vector& y) const {
    return {factor * y.sum()};
  }

  static fw::Work share(fw::Span<SharedTotal> candidates, const fw::Job<fw::Regression>& job) {
    ++*candidates[0].preparations;
    return [candidates = candidates.copy(), job](const fw::Plan& plan, fw::Outcome& outcome) {
      outcome.for_each_split(job.executor, [&](fw::Index split) {
        double sum = 0;
        for (const fw::Row row : plan.train(split)) sum += job.data.y()[row];
        for (fw::Index slot = 0; slot < outcome.slots(); ++slot) {
          outcome.predictions(slot)
              .values.segment(plan.offset(split), plan.test(split).size())
              .setConstant(candidates[outcome.candidate(slot)].factor * sum);
        }
      });
    };
  }
};

TEST_CASE("a user's hook is prepared once for a whole nested search", "[own estimator]") {
  const SharedTotal first{0.5};
  const Candidates<fw::Regression> candidates{first, SharedTotal{0.01}, fw::Polynomial{0}};
  const auto data = noisy_curve();
  const auto shared = run_all(tuned(candidates), data, fw::KFold{});
  CHECK(*first.preparations == 1);
  check_same(shared, run_all(tuned(separately(candidates)), data, fw::KFold{}), direct);
  check_same(run_all(candidates, data, fw::KFold{}),
             run_all(candidates, data, fw::KFold{}, {.keep_models = true}), direct);
}

TEST_CASE("AnyEstimator gives back the model inside", "[own estimator]") {
  const auto model = fw::AnyEstimator<fw::Regression>(fw::Polynomial{2}).fit(noisy_curve());
  REQUIRE(model.as<fw::PolynomialModel>() != nullptr);
  CHECK(model.as<fw::PolynomialModel>()->degree() == 2);
  CHECK(model.as<fw::TreeModel<fw::Regression>>() == nullptr);
}

TEST_CASE("two functions make an estimator, in any form of fit", "[own estimator]") {
  const auto data = fw::regression(counting(3), numbers({1, 10, 100}));
  const auto weighted = data.with_weights(numbers({2, 3, 4}));
  const fw::Splits twice{{{0, 1, 1}, {2}}};
  const auto add = [](double total, const fw::Matrix& x) { return x.col(0).array() + total; };

  const fw::FromFunctions plain{[](const auto&, const auto& y) { return y.sum(); }, add, "total"};
  const auto cv = fw::cross_validate(plain, data, twice, {.keep_models = true});
  CHECK(cv.predicted()[0] == 23);
  CHECK(cv.models()[0].state == 21);
  CHECK_THROWS_WITH(fw::cross_validate(plain, weighted, twice), mentions("total: the data has"));

  const auto dot = [](const fw::Matrix&, const fw::Vector& y, const fw::Vector& w) {
    return y.dot(w);
  };
  CHECK(fw::cross_validate(fw::FromFunctions{dot, add}, weighted, twice).predicted()[0] == 64);

  const fw::FromFunctions last_class{
      [](const fw::Dataset<fw::Classification>& rows) { return rows.y()[rows.rows() - 1]; },
      [](int k, const fw::Matrix& x) {
        return std::vector(static_cast<std::size_t>(x.rows()), k);
      }};
  const auto classes = fw::classification(counting(3), integers({70, -5, 8}));
  CHECK(fw::cross_validate(last_class, classes, twice).predicted()[0] == -5);
}

static_assert(fw::Estimator<Total, fw::Regression> && !fw::Estimator<Total, fw::Classification>);
static_assert(!fw::Estimator<fw::Polynomial, fw::Classification>);
static_assert(!fw::Estimator<fw::Svm, fw::Regression>);

}  // namespace own_estimator_test
