#include "foldwise/ensemble/ensemble.hpp"

#include "fixtures/composites.hpp"
#include "foldwise/ensemble/bagging.hpp"
#include "foldwise/ensemble/stacking.hpp"
#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/report/ensemble_text.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "foldwise/resample/time_split.hpp"
#include "support/compare.hpp"
#include "support/fit_only.hpp"
#include "support/probes.hpp"
#include "support/waves.hpp"

namespace ensemble_test {

using namespace support;
namespace expected = sklearn_composites;
using Any = fw::AnyEstimator<fw::Regression>;

fw::Members<fw::Regression> regressors() { return {fw::Polynomial{}, fw::Knn{.k = 3}}; }
fw::Members<fw::Classification> classifiers() {
  return {fw::Logistic{}, fw::Knn{.k = 1}, fw::Knn{.k = 7, .vote = fw::Vote::distance}};
}
auto stack(fw::Members<fw::Regression> members, fw::AnyResampler inner) {
  return fw::Stacking{std::move(members), fw::Polynomial{}, std::move(inner)};
}
auto bag(Any estimator, fw::AnyResampler bags, fw::Combine combine = {}) {
  return fw::Bagging{std::move(estimator), std::move(bags), combine};
}

/// A user's estimator that always gives one answer.
template <class Value>
struct Always {
  Value value{};
  Eigen::VectorX<Value> predict(const fw::Matrix& x) const {
    return Eigen::VectorX<Value>::Constant(x.rows(), value);
  }
  Always fit(const fw::Matrix&, const Eigen::VectorX<Value>&) const { return *this; }
};

TEST_CASE("combiners agree with scikit-learn") {
  const fw::Matrix x = waves(8, 40).x();
  CHECK(difference(fw::Ensemble{regressors(), fw::Combine::mean, {3, 1}}.fit(waves()).predict(x),
                   by_rows(expected::weighted_mean)) < 1e-9);
  CHECK(fw::Ensemble{classifiers(), fw::Combine::vote}
            .fit(wave_classes())
            .predict(waves(40, 40).x()) == by_rows(expected::vote).cast<int>());
  CHECK(difference(fw::Ensemble{classifiers(), {}, {3, 1, 2}}.fit(wave_classes()).probabilities(x),
                   by_rows(expected::weighted_probability, 3)) < 1e-5);
}

TEST_CASE("the median of an ensemble splits its weight in half") {
  const auto median = [](const fw::List<double>& weights) {
    const fw::List<Always<double>> members{{100}, {1}, {4}, {2}};
    return fw::Ensemble{members, fw::Combine::median, weights}.fit(waves()).predict(
        waves(1).x())[0];
  };
  CHECK(median({}) == 3);
  CHECK(median({1, 1, 1, 0}) == 4);
  CHECK(median({4, 1, 1, 1}) == 100);
  CHECK(median({0.3, 0.1, 0, 0.2}) == 51);
}

TEST_CASE("members without probabilities vote, in the user's labels") {
  const auto data = fw::classification(numbers({0, 1, 2}), integers({-5, 7, 30}));
  const fw::List<Always<int>> members{{2}, {1}, {1}};
  const fw::Vector x = numbers({0});
  const auto model = fw::Ensemble{members}.fit(data);
  CHECK(model.predict(x)[0] == 7);
  CHECK(difference(model.probabilities(x), numbers({0, 2.0 / 3, 1.0 / 3}).transpose()) < 1e-15);
  CHECK(fw::Ensemble{members, {}, {3, 1, 1}}.fit(data).predict(x)[0] == 30);
  CHECK(fw::Ensemble{members, {}, {2, 1, 1}}.fit(data).predict(x)[0] == 7);
  CHECK(printed(model) == "3 models combined by vote\n");
  CHECK_THROWS_WITH((fw::Ensemble{members, fw::Combine::probability}.fit(data)),
                    mentions("use vote"));
  CHECK_THROWS_WITH((fw::Ensemble{members, fw::Combine::mean}.fit(data)),
                    mentions("classes need vote or probability"));
}

TEST_CASE("an ensemble refuses bad weights, and names a member that fails") {
  const auto weighted = [](const fw::List<double>& weights) {
    return fw::Ensemble{regressors(), {}, weights}.fit(waves());
  };
  CHECK_THROWS_WITH(weighted({1}), mentions("1 weights for 2 members"));
  CHECK_THROWS_WITH(weighted({1, -1}), mentions("a weight is -1"));
  CHECK_THROWS_WITH(weighted({0, 0}), mentions("sum to 0"));
  CHECK_THROWS_WITH(fw::Ensemble<Any>{}.fit(waves()), mentions("no members"));
  CHECK_THROWS_WITH(stack({}, fw::KFold{}).fit(waves()), mentions("no members"));
  const Any wide = fw::Knn{.k = 39};
  CHECK_THROWS_WITH(fw::cross_validate(fw::Ensemble<Any>{{wide}}, waves()),
                    mentions("the member knn:k=39 failed"));
  CHECK_THROWS_WITH(stack({wide}, fw::KFold{}).fit(waves()),
                    mentions("the member knn:k=39 failed"));
  CHECK_THROWS_WITH(bag(wide, fw::KFold{}).fit(waves()), mentions("member 0 failed: Knn: k = 39"));
}

TEST_CASE("stacking agrees with scikit-learn") {
  const fw::Matrix x = waves(8, 40).x();
  const auto model = stack(regressors(), wave_folds()).fit(waves());
  CHECK(difference(model.predict(x), by_rows(expected::stacked_numbers)) < 1e-9);
  CHECK(model.top().schema().features[1].name == "knn:k=3");
  CHECK_THAT(printed(model), mentions("2 models stacked"));
  const fw::Stacking stacked{classifiers(), fw::Logistic{}, wave_folds()};
  CHECK(difference(stacked.fit(wave_classes(2)).probabilities(x),
                   by_rows(expected::stacked_two_classes, 2)) < 1e-5);
  CHECK(difference(stacked.fit(wave_classes(3)).probabilities(x),
                   by_rows(expected::stacked_three_classes, 3)) < 1e-5);
}

TEST_CASE("stacking takes members that give only margins, or only classes") {
  const auto data = wave_classes(GENERATE(2, 3));
  const fw::Members<fw::Classification> members{fw::Svm{}, Always<int>{1}};
  const auto model = fw::Stacking{members, fw::Logistic{}, wave_folds()}.fit(data);
  const fw::Matrix margins = fw::Svm{}.fit(data).margins(data.x());
  fw::Matrix columns = fw::Matrix::Zero(40, 2 * margins.cols());
  columns.leftCols(margins.cols()) = margins;
  columns.col(data.classes() == 2 ? 1 : 4).setOnes();
  CHECK(difference(model.probabilities(data.x()), model.top().probabilities(columns)) < 1e-4);
}

TEST_CASE("stacking gives a memoriser of noise no weight, even among copies of rows") {
  const auto noise = fw::regression(normal_matrix(200, 2, 1), normal_matrix(200, 1, 2));
  const auto twice = noise.subset(
      fw::detail::map(fw::detail::sequence<fw::Row>(400), [](fw::Row i) { return i / 2; }));
  for (const fw::AnyResampler& inner :
       fw::List<fw::AnyResampler>{fw::KFold{.repeats = 2}, fw::TimeSplit{}}) {
    // Predictions for rows that the member had seen would get the weight 1.
    CHECK(std::abs(stack({OwnNearest{}}, inner).fit(twice).top().coefficients()[0]) < 0.3);
  }
}

TEST_CASE("bagging agrees with scikit-learn on its bags") {
  const auto data = waves();
  fw::List<fw::Split> bags;
  for (auto first = expected::bags.begin(); first != expected::bags.end(); first += 40) {
    fw::Split& split = bags.emplace_back(fw::Split{{first, first + 40}, data.all_rows()});
    std::erase_if(split.test,
                  [&](fw::Row row) { return std::ranges::count(split.train, row) > 0; });
  }
  const auto model = bag(fw::Polynomial{}, fw::Splits(bags)).fit(data);
  CHECK(model.size() == 12);
  CHECK(difference(model.predict(waves(8, 40).x()), by_rows(expected::bagged)) < 1e-9);
  CHECK_THAT(model.out_of_bag(fw::R2{}).score, WithinRel(expected::out_of_bag_r2[0], 1e-9));
}

TEST_CASE("rows that are never out of bag are not scored") {
  const auto data = fw::regression(numbers({0, 1, 2, 3, 4, 5}), fw::Vector::Constant(6, 100));
  const auto model =
      bag(fw::Tree{}, fw::Splits{{{4, 3, 2, 0, 0, 2}, {1, 5}}, {{3, 5, 3, 4, 0, 0}, {1, 2}}})
          .fit(data);
  CHECK(model.out_of_bag_rows().copy() == fw::Sample{1, 2, 5});
  CHECK(model.out_of_bag(fw::Mse{}).score == 0);
  CHECK_THAT(printed(model), mentions("from 3 of 6 rows"));

  const fw::OutOfBag none =
      bag(fw::Tree{}, fw::Splits{{data.all_rows(), {}}}).fit(data).out_of_bag(fw::Mse{});
  CHECK(none.covered == 0);
  CHECK(std::isnan(none.score));
}

TEST_CASE("a search inside a bag keeps the copies of a row together") {
  const auto data = fw::classification(numbers({0, 1, 2, 3, 4, 5}), integers({0, 1, 0, 1, 0, 1}));
  const fw::Tuned nearest{fw::Grid{fw::Knn{.k = 1}}, fw::LeaveOneOut{}, fw::Accuracy{}};
  const auto model =
      fw::Bagging{nearest, fw::Splits{{{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}, {}}}}.fit(data);
  CHECK(model.member(0).choice().score == 0);
}

TEST_CASE("bags hold whole groups, so out-of-bag rows have no twin in the bag") {
  const auto pairs = fw::detail::map(fw::detail::sequence(16), [](fw::Index i) { return i / 2; });
  const fw::Vector x = fw::detail::to_vector(pairs);
  const auto model =
      bag(OwnNearest{}, fw::Bootstrap{.draws = 1}).fit(fw::regression(x, x).with_groups(pairs));
  REQUIRE_FALSE(model.out_of_bag_rows().empty());
  for (fw::Index i = 0; i < model.out_of_bag_rows().size(); ++i) {
    CHECK(model.out_of_bag_predictions().values[i] != x[model.out_of_bag_rows()[i]]);
  }
}

TEST_CASE("bagged trees give the same bits on one thread and two") {
  fw::Matrix x(2000, 1);
  fw::Vector y(2000);
  for (int i = 0; i < 2000; ++i) {
    x(i, 0) = i % 97;
    y[i] = std::sin(i);
  }
  const auto trees = bag(fw::Tree{}, fw::Bootstrap{.draws = 60});
  const auto one = fw::fit(trees, fw::regression(x, y), {.threads = 1});
  const auto two = fw::fit(trees, fw::regression(x, y), {.threads = 2});
  CHECK(one.predict(x) == two.predict(x));
  CHECK(one.out_of_bag(fw::Mse{}).score == two.out_of_bag(fw::Mse{}).score);
}

TEST_CASE("cross-validated ensembles equal separate fits, and see no held-out target") {
  const fw::KFold three{.folds = 3};
  const fw::Members<fw::Regression> all{
      fw::Ensemble{regressors(), fw::Combine::median},
      bag(fw::Tree{}, fw::Bootstrap{.draws = 7}),
      bag(fw::Knn{}, fw::Bootstrap{.draws = 20}, fw::Combine::median),
      bag(fw::Polynomial{}, three),
      stack(regressors(), three),
      bag(stack(regressors(), three), fw::Bootstrap{.draws = 3})};
  const fw::Vector weights = normal_matrix(53, 1, 2).cwiseAbs();
  const auto data = waves(53).with_weights(weights);
  for (const Any& ensemble : all) {
    INFO(ensemble.name());
    const auto cv = fw::cross_validate(ensemble, data, three, {.threads = 1});
    check_same({cv}, {fw::cross_validate(FitOnly<fw::Regression>{ensemble}, data, three)}, 1e-8);
    check_same({cv}, {fw::cross_validate(ensemble, data, three, {.keep_models = true})}, 1e-8);
    check_same({cv}, {fw::cross_validate(ensemble, data, three, {.threads = 3})}, 0);

    const fw::Index tested = cv.plan().test(0).size();
    const auto wild = with_wild_targets(data, cv.plan().test(0)).with_weights(weights);
    const fw::Vector moved = fw::cross_validate(ensemble, wild, three).predicted();
    CHECK(difference(moved.head(tested), cv.predicted().head(tested)) < 1e-8);
    CHECK(difference(moved.tail(tested), cv.predicted().tail(tested)) > 1);
  }
}

TEST_CASE("the final model is the refit or the fold models, with the procedure's scores") {
  const auto data = waves();
  const auto cv = fw::cross_validate(fw::Polynomial{}, data, fw::KFold{}, {.keep_models = true});
  const auto whole = fw::refit(fw::Polynomial{}, data);
  CHECK(difference(whole.coefficients(), fw::Polynomial{}.fit(data).coefficients()) < 1e-10);
  CHECK(difference(whole.validation().score(fw::Mse{}).splits, cv.score(fw::Mse{}).splits) < 1e-10);

  const auto folds = fw::fold_ensemble(cv);
  fw::Vector mean = fw::Vector::Zero(40);
  for (const auto& model : cv.models()) mean += model.predict(data.x()) / 10;
  CHECK(difference(folds.predict(data.x()), mean) < 1e-12);
  const auto bagged = bag(fw::Polynomial{}, fw::KFold{}).fit(data);
  CHECK(difference(bagged.predict(data.x()), mean) < 1e-10);
  CHECK_THAT(bagged.out_of_bag(fw::Mse{}).score, WithinRel(cv.score(fw::Mse{}).pooled, 1e-10));
  CHECK_THAT(printed(folds), mentions("10 models combined by mean") && mentions("held-out scores"));
  CHECK_THROWS_WITH(fw::fold_ensemble(whole.validation()), mentions("keep_models"));
}

}  // namespace ensemble_test
