#include <algorithm>
#include <cmath>
#include <cstdint>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace logistic_test {
using namespace support;

using Classes = fw::Dataset<fw::Classification>;
using Path = Candidates<fw::Classification>;

/// The log-loss of every split, against that of separate fits.
void check_log_loss(const Path& path, const Classes& data, const fw::AnyResampler& resampler) {
  const auto shared = run_all(path, data, resampler);
  const auto separate = run_all(separately(path), data, resampler);
  const fw::Scorer metric(fw::LogLoss{});
  for (fw::Index i = 0; i < path.size(); ++i) {
    INFO(path[i].name() << ", " << shared[i].plan().name());
    REQUIRE_FALSE(shared[i].failure());
    CHECK(difference(shared[i].score(metric).splits, separate[i].score(metric).splits, 0) <= 1e-5);
  }
}

TEST_CASE("a long path of c has the log-loss of separate fits", "[logistic]") {
  const auto data = noisy_classes({.rows = 301, .columns = 6, .classes = GENERATE(2, 3)});
  Path path;
  for (int i = 0; i < 16; ++i)
    path.emplace_back(fw::Pipeline{fw::Standardize{}, fw::Logistic{1e-3 * std::pow(2.5, i)}});
  check_log_loss(path, data, fw::KFold{.folds = 5});
  check_log_loss(path, data, fw::Bootstrap{.draws = 3});
}

TEST_CASE("a direction that only held-out rows span leaves nothing in the fit", "[logistic]") {
  // Two columns are equal but in four rows. The curvature that those give would make the steps
  // that forget them look short.
  const auto base = noisy_classes({.rows = 200, .columns = 4, .seed = GENERATE(1U, 2U, 3U)});
  fw::Matrix x = base.x();
  x.col(1) = x.col(0);
  x.col(1).head(4).array() += 1;
  const fw::FoldColumn folds(tabulate(200, [](int i) { return i < 4 ? 0 : i % 3; }));
  const Path path{fw::Logistic{1e2}, fw::Logistic{1e4}, fw::Logistic{1e6}};
  check_log_loss(path, with_x(base, x), folds);
}

TEST_CASE("leave-one-out on two classes has the log-loss of separate fits", "[logistic]") {
  const auto base = noisy_classes({.rows = 83, .columns = 7, .seed = 3});
  const fw::Matrix heavy = base.x().array() / normal_matrix(83, 7, 4).array().abs();
  const auto data = with_x(base, heavy).with_weights(uneven_weights(83).array() + 0.1);
  check_log_loss({fw::Logistic{0.1}, fw::Logistic{100}}, data, fw::LeaveOneOut{});
}

TEST_CASE("a few splits of many rows have the log-loss of separate fits", "[logistic]") {
  // The Hessian of all rows is then summed from the folds, or beside splits that are not folds.
  const auto data = noisy_classes({.rows = 20'011, .seed = 4});
  check_log_loss({fw::Logistic{}}, data, fw::KFold{.folds = 4});
  check_log_loss({fw::Logistic{}}, data, fw::Subsample{.draws = 3});
}

TEST_CASE("many draws are scaled as each would be alone", "[logistic]") {
  const auto base = noisy_classes({.rows = 301, .columns = 4, .seed = 5});
  fw::Matrix x = base.x();
  x.col(1) = fw::Vector::Unit(301, 7);
  x.col(2).setConstant(0.3);
  x(11, 3) = 1e6;
  const auto data = with_x(base, x).with_weights(uneven_weights(301));
  const fw::Bootstrap draws{.draws = 30};
  const Path plain{fw::Logistic{0.05}};
  const auto shared =
      run_all(Path{fw::Pipeline{fw::Standardize{}, fw::Logistic{0.05}}}, data, draws);
  check_same(shared, run_all(behind(OwnScaler{}, plain), data, draws), logistic_margins);
}

/// Columns that follow one another closely, so that a diagonal is a poor stand-in for the Hessian.
fw::Matrix correlated(fw::Matrix x) {
  for (fw::Index j = 1; j < x.cols(); ++j) x.col(j) = 0.9 * x.col(j - 1) + 0.2 * x.col(j);
  return x;
}

TEST_CASE("splits that share a guide have the log-loss of separate fits", "[logistic]") {
  const Shape shape =
      GENERATE(Shape{.rows = 270, .columns = 90}, Shape{.rows = 141, .columns = 26, .classes = 4});
  const auto base = noisy_classes(shape);
  fw::Matrix x = correlated(base.x());
  x.col(3) = fw::Vector::Unit(shape.rows, 7);
  const auto data = with_x(base, x).with_weights(uneven_weights(shape.rows));
  check_log_loss({fw::Logistic{0.01}, fw::Logistic{0.3}, fw::Logistic{3}}, data,
                 fw::KFold{.folds = 5});
  for (fw::Index row = 0; row < shape.rows; row += 9) x(row, 5) = NAN;
  check_log_loss({fw::Pipeline{fw::Impute{}, fw::Standardize{}, fw::Logistic{}}}, with_x(base, x),
                 fw::Bootstrap{.draws = 4});
}

TEST_CASE("a guide hides no direction that only held-out rows span", "[logistic]") {
  // Labels that are noise leave every row much curvature, so the guide does well elsewhere.
  fw::Matrix x = correlated(normal_matrix(600, 110, GENERATE(1U, 2U, 3U, 4U, 5U, 6U)));
  const fw::IntVector y = tabulate(600, [](int i) { return i % 7 < 3; }).cast<int>();
  x.col(1) = x.col(0);
  x.col(1).head(8).array() += 10;
  const fw::FoldColumn folds(tabulate(600, [](int i) { return i < 8 ? 0 : i % 6; }));
  check_log_loss({fw::Pipeline{fw::Standardize{}, fw::Logistic{8000}}}, fw::classification(x, y),
                 folds);
}

TEST_CASE("wide splits that share products have the log-loss of separate fits", "[logistic]") {
  const auto base = noisy_classes({.rows = 31, .columns = 110, .classes = GENERATE(2, 3)});
  fw::Matrix x = base.x();
  x.col(3) = fw::Vector::Unit(31, 7);
  // The shared products cannot resolve a split that holds a large value out.
  x(4, 5) = GENERATE(1.0, 1e2, 1e3, 1e4, 1e7);
  const auto data = with_x(base, x).with_weights(uneven_weights(31));
  check_log_loss({fw::Logistic{0.1}, fw::Pipeline{fw::Standardize{}, fw::Logistic{10}}}, data,
                 fw::KFold{.folds = 6});
}

TEST_CASE("wide data is fitted as it is without the products of its rows", "[logistic]") {
  // Three copies of each row at a third of the weight are too many rows for that shortcut.
  const auto data = noisy_classes({.rows = 23, .columns = 70, .classes = GENERATE(2, 3)});
  fw::Sample thrice;
  for (const fw::Row row : data.all_rows()) thrice.insert(thrice.end(), 3, row);
  const auto tall = data.subset(thrice).with_weights(fw::Vector::Constant(69, 1.0 / 3));
  const fw::Matrix queries = normal_matrix(9, 70, 8);
  for (const double c : {0.01, 1.0, 1e4}) {
    CAPTURE(c);
    const auto check = [&](const auto& estimator) {
      CHECK(difference(estimator.fit(data).margins(queries),
                       estimator.fit(tall).margins(queries)) <= logistic_margins);
    };
    check(fw::Logistic{c});
    check(fw::Pipeline{fw::Standardize{}, fw::Logistic{c}});
  }
}

TEST_CASE("logistic fits converge on unscaled values near 1e9", "[logistic]") {
  // That is c = 1e18, and a class that lies apart has next to no curvature.
  const auto seed = GENERATE(range<std::uint64_t>(1, 9));
  const auto base = noisy_classes({.rows = 60, .seed = seed, .classes = 3});
  fw::Matrix x = base.x();
  for (fw::Index row = 0; row < x.rows(); ++row) x(row, 0) += base.class_of(row) == 2 ? 30 : 0;
  CAPTURE(seed);
  check_log_loss({fw::Logistic{}}, with_x(base, x * 1e9), fw::KFold{.folds = 4});
}

}  // namespace logistic_test
