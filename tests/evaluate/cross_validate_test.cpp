#include <algorithm>
#include <stdexcept>
#include <stop_token>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace cross_validate_test {
using namespace support;

struct Mean {
  struct Model {
    double value;
    Eigen::VectorXd predict(const Eigen::MatrixXd& x) const {
      return Eigen::VectorXd::Constant(x.rows(), value);
    }
  };
  Model fit(const Eigen::MatrixXd&, const Eigen::VectorXd& y) const { return {y.mean()}; }
};

TEST_CASE("the main job, as a user writes it", "[cross_validate]") {
  const auto source = noisy_classes({.rows = 200});
  const Eigen::MatrixXd& x = source.x();
  const Eigen::VectorXi labels = source.y().array() * 4 - 1;
  auto data = fw::classification(x, labels);

  auto knn = fw::Pipeline{fw::Standardize{}, fw::Knn{.k = 5}};
  auto cv = fw::cross_validate(knn, data, fw::KFold{.folds = 10, .seed = 1});
  fw::Summary s = cv.score(fw::Accuracy{});
  CHECK(s.splits.size() == 10);
  CHECK(s.mean > 0.7);
  CHECK_THAT(s.pooled, WithinRel(s.mean, 1e-14));  // The folds are equal.
  CHECK_THAT(printed(cv), mentions("knn:k=5") && mentions("10-fold") && mentions("accuracy"));

  auto grid = fw::Grid{knn, fw::vary("k", &fw::Knn::k, {1, 5, 25})};
  auto tuned = fw::Tuned{grid, fw::KFold{.folds = 5}, fw::Accuracy{}};
  auto nested = fw::cross_validate(tuned, data, fw::KFold{.folds = 10});
  CHECK(nested.choices().size() == 10);
  CHECK(nested.score(fw::Accuracy{}).mean > 0.7);
  Eigen::VectorXi predicted = tuned.fit(data).predict(x);
  CHECK(predicted == grid[tuned.fit(data).choice().candidate].fit(x, labels).predict(x));
  CHECK((predicted.array() == labels.array()).count() > 140);

  // Each residual is n / (n - 1) times that about the mean of all, whose mean square is 2.
  const Eigen::VectorXd y = counting(5);
  double mse =
      fw::cross_validate(Mean{}, fw::regression(y, y), fw::LeaveOneOut{}).score(fw::Mse{}).mean;
  CHECK_THAT(mse, WithinRel(2 * 1.25 * 1.25, 1e-14));
}

TEST_CASE("a class absent from a training fold keeps its column", "[cross_validate]") {
  const auto data =
      fw::classification(numbers({0, 1, 2, 10, 20, 21, 22}), integers({0, 0, 0, 1, 2, 2, 2}));
  const auto cv = fw::cross_validate(fw::Knn{.k = 1}, data, fw::LeaveOneOut{});
  fw::Matrix expected = fw::Matrix::Zero(7, 3);
  expected.col(0).head(4).setOnes();
  expected.col(2).tail(3).setOnes();
  CHECK(difference(cv.predictions().probabilities, expected) == 0);
  CHECK(cv.notes() == fw::List<std::string>{"1 of 7 splits had no training row of class 1"});

  const auto logistic = fw::cross_validate(fw::Logistic{}, data, fw::LeaveOneOut{});
  CHECK(logistic.predictions().probabilities(3, 1) == 0);
  CHECK(logistic.score(fw::LogLoss{}).splits[3] == HUGE_VAL);
  CHECK(fw::cross_validate(fw::Svm{}, data, fw::LeaveOneOut{}).predicted()[3] != 1);
}

TEST_CASE("splits that ignore the rows' times are pointed out", "[cross_validate]") {
  const auto data = noisy_curve();
  const auto timed = data.with_times(-counting(data.rows()));
  const auto says = [](const auto& rows, const fw::AnyResampler& resampler) {
    return printed(fw::cross_validate(fw::Baseline{}, rows, resampler));
  };
  CHECK_THAT(says(timed, fw::KFold{}), mentions("split in time"));
  CHECK_THAT(says(timed, fw::LeaveOneOut{}), mentions("split in time"));
  CHECK_THAT(says(timed, fw::TimeSplit{}), !mentions("split in time"));
  CHECK_THAT(says(data, fw::KFold{}), !mentions("split in time"));
}

TEST_CASE("what was not kept is refused with the option that keeps it", "[cross_validate]") {
  const auto cv = fw::cross_validate(fw::Svm{}, noisy_classes());
  CHECK_THROWS_WITH(cv.models(), mentions("keep_models"));
  CHECK_THROWS_WITH(cv.training_score(fw::Accuracy{}), mentions("training_scores"));
  CHECK_THROWS_WITH(cv.score(fw::LogLoss{}), mentions("log_loss needs probabilities"));
}

TEMPLATE_TEST_CASE("results and models outlive all that made them", "[cross_validate]",
                   fw::Regression, fw::Classification) {
  const fw::Matrix x = noisy<TestType>().x();
  for (fw::Index i = 0; i < families<TestType>().size(); ++i) {
    const auto make = [&] { return tuned(families<TestType>()[i].scaled)[0]; };
    const auto cv = fw::cross_validate(make(), noisy<TestType>(),
                                       fw::AnyResampler(fw::Bootstrap{2}), {.keep_models = true});
    const auto model = make().fit(noisy<TestType>().subset(cv.plan().train(1)));
    CHECK(difference(cv.models()[1].predictions(x), model.predictions(x)) <=
          families<TestType>()[i].tolerance);
  }
}

struct Fussy {
  Mean::Model fit(const fw::Matrix& x, const fw::Vector& /*y*/) const {
    if (x.minCoeff() > 0 || x.maxCoeff() < 9) throw std::domain_error("an end is missing");
    return {0};
  }
  static std::string name() { return "fussy"; }
};

TEST_CASE("a failed fit throws, naming the candidate and its first split", "[cross_validate]") {
  const auto data = fw::regression(numbers({3, 4, 9, 5, 0, 6}), counting(6));
  const fw::Options options{.threads = GENERATE(1, 2)};
  CHECK_THROWS_AS(fw::cross_validate(Fussy{}, data, fw::LeaveOneOut{}, options), fw::FitError);
  CHECK_THROWS_WITH(fw::cross_validate(Fussy{}, data, fw::LeaveOneOut{}, options),
                    "fussy failed on split 2: an end is missing");
}

TEMPLATE_TEST_CASE("a split whose training rows have no weight fails alone", "[cross_validate]",
                   fw::Regression, fw::Classification) {
  const fw::Vector second_half = tabulate(40, [](int i) { return i / 20; });
  const auto data = noisy<TestType>({.rows = 40}).with_weights(second_half);
  for (const auto& family : families<TestType>()) {
    for (const auto& candidates : {family.plain, family.scaled}) {
      const fw::Run run = run_all(candidates, data, fw::FoldColumn(second_half))[0];
      INFO(run.name());
      REQUIRE(run.failure());
      CHECK(run.failure()->split == 1);
      CHECK(run.failure()->bad_input);
    }
  }
}

/// Each estimator by itself, behind a user's step, in a search and without its hook.
template <fw::Task T>
fw::List<Candidates<T>> every_path() {
  fw::List<Candidates<T>> paths;
  for (const auto& family : families<T>()) {
    paths.append(fw::List<Candidates<T>>{family.plain, family.scaled, tuned(family.scaled),
                                         behind(OwnScaler{}, family.plain),
                                         separately(family.plain)});
  }
  return paths;
}

TEMPLATE_TEST_CASE("progress rises from 0 to the number of splits", "[progress]", fw::Regression,
                   fw::Classification) {
  const int threads = GENERATE(1, 2);
  for (const auto& candidates : every_path<TestType>()) {
    INFO(candidates[0].name());
    fw::List<fw::Progress> calls;
    run_all(candidates, noisy<TestType>({.rows = 41}), fw::KFold{.folds = 5, .repeats = 3},
            {.threads = threads, .progress = [&](fw::Progress now) { calls.push_back(now); }});
    REQUIRE(calls.size() > 2);
    CHECK(calls.front().done == 0);
    CHECK(calls.back().done == 15);
    CHECK(std::ranges::count(calls, 15, &fw::Progress::total) == calls.size());
    CHECK(std::ranges::adjacent_find(calls, std::greater_equal{}, &fw::Progress::done) ==
          calls.end());
  }
}

TEMPLATE_TEST_CASE("a stop request ends a run with Cancelled", "[progress]", fw::Regression,
                   fw::Classification) {
  const int threads = GENERATE(1, 2);
  const auto data = noisy<TestType>({.rows = 41});
  for (const auto& candidates : every_path<TestType>()) {
    INFO(candidates[0].name());
    std::stop_source source;
    fw::Index done = 0;
    const auto stop_at_first = [&](fw::Progress now) {
      done = now.done;
      if (done > 0) source.request_stop();
    };
    const fw::Options options{
        .threads = threads, .progress = stop_at_first, .stop = source.get_token()};
    const fw::KFold many{.folds = 5, .repeats = 40};
    CHECK_THROWS_AS(run_all(candidates, data, many, options), fw::Cancelled);
    if (threads == 1) CHECK(done < 200);
    CHECK_THROWS_AS(fw::fit(candidates[0], data, options), fw::Cancelled);
  }
}

TEST_CASE("what a progress callback throws is no failure of a fit", "[progress]") {
  const auto interrupt = [](fw::Progress now) {
    if (now.done > 0) throw std::domain_error("interrupted");
  };
  for (const auto& candidates : every_path<fw::Regression>()) {
    INFO(candidates[0].name());
    CHECK_THROWS_AS(run_all(candidates, noisy_curve(), fw::KFold{}, {.progress = interrupt}),
                    std::domain_error);
  }
}

}  // namespace cross_validate_test
