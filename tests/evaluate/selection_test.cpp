#include "foldwise/evaluate/selection.hpp"

#include "fixtures/composites.hpp"
#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/report/selection_text.hpp"
#include "foldwise/resample/any_resampler.hpp"
#include "foldwise/resample/holdout.hpp"
#include "support/compare.hpp"
#include "support/probes.hpp"
#include "support/waves.hpp"

namespace selection_test {

using namespace support;
using Places = fw::List<fw::Index>;

TEST_CASE("sequential selection agrees with scikit-learn") {
  namespace expected = sklearn_composites;
  const auto check = [](auto selection, const std::vector<int>& by_size,
                        const std::vector<int>& automatic) {
    CHECK(selection.fit(waves()).columns() == Places(automatic.begin(), automatic.end()));
    Places all;
    for (selection.features = 1; selection.features <= 5; ++selection.features)
      all.append(selection.fit(waves()).columns());
    CHECK(all == Places(by_size.begin(), by_size.end()));
  };
  const fw::AnyResampler folds = wave_folds();
  check(fw::ForwardSelection{fw::Knn{.k = 3}, folds, fw::Mse{}}, expected::forward_1_to_5,
        expected::forward_automatic);
  check(fw::BackwardElimination{fw::Knn{.k = 3}, folds, fw::Mse{}}, expected::backward_1_to_5,
        expected::backward_automatic);
}

TEST_CASE("forward selection takes a proxy that backward elimination drops") {
  fw::Matrix x = normal_matrix(200, 4, 3);
  const fw::Vector y = x.col(1) + x.col(2) + normal_matrix(200, 1, 4) / 20;
  x.col(0) = x.col(1) + x.col(2) + x.col(0) / 2;
  const auto data = fw::regression(x, y).with_names({"proxy", "a", "b", "noise"});
  const auto forward = fw::ForwardSelection{fw::Polynomial{}, fw::Bic{}}.fit(data);
  const auto backward = fw::BackwardElimination{fw::Polynomial{}, fw::Bic{}}.fit(data);
  CHECK(forward.trace().steps[0].column == 0);
  CHECK(forward.columns() == Places{0, 1, 2});
  CHECK(backward.columns() == Places{1, 2});
  CHECK(backward.used_columns() == Places{1, 2});

  const auto narrow = fw::regression(x.middleCols(1, 2), y);
  const auto line = fw::Polynomial{}.fit(narrow);
  CHECK(difference(backward.predict(x), line.predict(narrow.x())) < 1e-10);
  CHECK_THAT(backward.trace().steps.back().score, WithinRel(fw::Bic{}(line, narrow), 1e-9));
  CHECK_THAT(printed(backward), mentions("- noise") && mentions("chosen: a, b"));
}

TEST_CASE("of equal scores, a selection keeps fewer columns") {
  const auto data = waves();
  const fw::AnyResampler folds = wave_folds();
  CHECK(fw::ForwardSelection{Spy{}, folds, fw::Mse{}}.fit(data).columns() == Places{0});
  CHECK(fw::BackwardElimination{Spy{}, folds, fw::Mse{}}.fit(data).columns() == Places{5});
}

TEST_CASE("selections that share a search equal separate fits, on any number of threads") {
  const auto data = waves(53).with_weights(normal_matrix(53, 1, 2).cwiseAbs());
  const fw::AnyResampler inner = fw::KFold{.folds = 3};
  const auto direction = GENERATE(fw::Direction::forward, fw::Direction::backward);
  const fw::SequentialSelection selection{direction, fw::Knn{},
                                          fw::Resampled<fw::AnyResampler, fw::Mse>{inner, {}}};
  const fw::Grid grid{selection, fw::vary("k", &fw::Knn::k, {2, 6}),
                      fw::vary("features", &fw::Selection::features, {0, 1, 4})};
  const auto shared = fw::search(grid, data, fw::KFold{.folds = 4}, {.threads = 3});
  check_same(shared.runs(), fw::search(grid, data, fw::KFold{.folds = 4}, {.threads = 1}).runs(),
             0);
  CHECK(difference(shared[2].predictions(), shared[5].predictions()) > 0.01);
  for (fw::Index i = 0; i < grid.size(); ++i) {
    const auto cv = shared[i];
    for (fw::Index split = 0; split < 4; ++split) {
      const auto model = grid[i].fit(data.subset(cv.plan().train(split)));
      const fw::Vector predicted = model.predict(data.subset(cv.plan().test(split)).x());
      CHECK(difference(cv.predicted().segment(cv.plan().offset(split), predicted.size()),
                       predicted) < 1e-10);
      CHECK(cv.choices()[split].label == fw::detail::join(model.trace().chosen_names(), " + "));
    }
  }
}

TEST_CASE("a curve over the number of features costs one search") {
  const Spy spy;
  const fw::ForwardSelection selection{spy, fw::AnyResampler(fw::KFold{.folds = 2}), fw::Mse{}};
  fw::search(fw::Grid{selection, fw::vary("features", &fw::Selection::features, {1, 2, 3})},
             waves(), fw::Holdout{});
  CHECK(spy.log->fits.size() == 2 * (6 + 5 + 4) + 3);
}

TEST_CASE("held-out targets never reach a selection") {
  const auto data = waves();
  const fw::Plan plan = fw::Holdout{}.plan(data, data.all_rows());
  const auto wild = with_wild_targets(data, plan.test(0));
  const fw::ForwardSelection selection{OwnNearest{}, fw::AnyResampler(fw::KFold{.folds = 3}),
                                       fw::Mse{}, 1};
  REQUIRE(selection.fit(wild).columns() != selection.fit(data).columns());
  CHECK(fw::cross_validate(selection, wild, fw::Holdout{}).predicted() ==
        fw::cross_validate(selection, data, fw::Holdout{}).predicted());
}

TEST_CASE("a selection says why it cannot go on") {
  const fw::AnyResampler folds = wave_folds();
  CHECK_THROWS_WITH((fw::ForwardSelection{fw::Knn{}, folds, fw::Mse{}, 7}.fit(waves())),
                    mentions("features = 7, but it must be 1 to 6"));
  CHECK_THROWS_WITH((fw::ForwardSelection{fw::Knn{.k = 35}, folds, fw::Mse{}}.fit(waves())),
                    mentions("adding x0 failed on split 0: Knn: k = 35"));
  fw::Matrix x = waves().x();
  x(2, 4) = NAN;
  CHECK_THROWS_WITH((fw::ForwardSelection{fw::Knn{}, folds, fw::Mse{}}.fit(x, waves().y())),
                    mentions("NaN at row 2, column 4"));
}

}  // namespace selection_test
