#include "foldwise/evaluate/bootstrap_error.hpp"

#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/evaluate/bootstrap.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/report/resampling_text.hpp"
#include "support/compare.hpp"
#include "support/probes.hpp"
#include "support/statistics.hpp"
#include "support/waves.hpp"

namespace bootstrap_error_test {

using namespace support;
using statistics::mean_target;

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

}  // namespace bootstrap_error_test
