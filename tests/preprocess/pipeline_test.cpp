#include <cmath>

#include "support/compare.hpp"
#include "support/families.hpp"
#include "support/fixed_rules.hpp"

namespace pipeline_test {
using namespace support;

TEST_CASE("a scaler is fitted on the training rows alone", "[pipeline]") {
  const auto data = fw::regression(numbers({1, 2, 3, 100}), counting(4));
  const auto cv = fw::cross_validate(fw::Pipeline{fw::Standardize{}, Echo{}}, data,
                                     fw::LeaveOneOut{}, {.keep_models = true});
  CHECK_THAT(cv.predicted()[3], WithinAbs(120.024997, 1e-6));
  CHECK(cv.models()[3].step().mean(0) == 2);
}

TEST_CASE("Standardize tells a constant column from a tiny one", "[pipeline]") {
  const auto constant = fw::Standardize{}.fit(numbers({0.1, 0.1, 0.1}));
  CHECK(constant.scale(0) == 1);
  CHECK(constant.transform(numbers({0.2}))(0) == 0.1);
  const fw::Vector tiny = numbers({1e-20, 2e-20, 3e-20});
  CHECK(difference(fw::Standardize{}.fit(tiny).transform(tiny),
                   numbers({-1.224745, 0, 1.224745})) <= 1e-6);
}

TEST_CASE("Standardize uses the weighted mean and population deviation", "[pipeline]") {
  const double offset = GENERATE(0.0, 1.7e9);
  const auto data = fw::regression(numbers({0, 4, 99}).array() + offset, counting(3));
  const auto model = fw::Standardize{}.fit(data.with_weights(numbers({3, 1, 0})));
  CHECK(model.mean(0) == offset + 1);
  CHECK_THAT(model.scale(0), WithinRel(std::sqrt(3), 1e-15));
  CHECK_THROWS_WITH(model.transform(fw::Matrix::Zero(1, 2)), mentions("2 columns"));
  CHECK_THROWS_WITH(fw::Standardize{}.fit(numbers({1, NAN})), mentions("row 1, column 0"));
}

TEST_CASE("Impute fills a gap with the weighted mean of the training rows", "[pipeline]") {
  const auto data = fw::regression(numbers({0, 4, NAN, NAN, 1000}), counting(5))
                        .with_weights(numbers({3, 1, 1, 1, 1}));
  const auto cv = fw::cross_validate(fw::Pipeline{fw::Impute{}, Echo{}}, data,
                                     fw::Splits{{{0, 1, 2}, {3, 4}}, {{2}, {3}}});
  CHECK(cv.predicted() == numbers({1, 1000, 0}));
}

TEMPLATE_TEST_CASE("a column with no value among the training rows is filled with 0", "[pipeline]",
                   fw::Regression, fw::Classification) {
  const auto base = noisy<TestType>({.rows = 41});
  fw::Matrix x = base.x();
  x.col(0).tail(40).setConstant(NAN);
  x.col(1).setConstant(NAN);
  const auto data = with_x(base, x);
  for (const auto& family : families<TestType>()) {
    INFO(family.name);
    check_same(run_all(family.imputed, data, fw::KFold{.folds = 4}),
               run_all(behind(OwnImputer{}, family.plain), data, fw::KFold{.folds = 4}),
               family.tolerance);
  }
}

TEST_CASE("a row of gaps is exactly zero once filled and standardized", "[pipeline]") {
  // Rounding error would give it a direction, and the cosine distance would follow that.
  const auto base = noisy_classes({.rows = 301, .columns = 2});
  fw::Matrix x = base.x();
  for (fw::Index row = 0; row < x.rows(); row += 10) x.row(row).setConstant(NAN);
  const auto data = with_x(base, x).with_weights(uneven_weights(x.rows()));
  const Candidates<fw::Classification> cosine{
      fw::Pipeline{fw::Impute{}, fw::Standardize{}, fw::BasicKnn<fw::Cosine>{}}};
  check_same(run_all(cosine, data, fw::KFold{}), run_all(separately(cosine), data, fw::KFold{}),
             direct);
}

TEST_CASE("a pipeline's model uses the columns that its last model does", "[pipeline]") {
  const auto data = with_gaps(noisy_curve());
  const auto model = fw::Pipeline{fw::Impute{}, fw::Tree{.max_depth = 1}}.fit(data);
  CHECK(model.used_columns() == fw::List<fw::Index>{model.model().nodes()[0].column});
}

TEST_CASE("a gap among categories asks for OneHot, which Impute cannot replace", "[pipeline]") {
  const auto data = fw::regression(counting(4), counting(4))
                        .with_features(numbers({0, NAN, 1, 0}), {{"diet", {"grass", "meat"}}});
  const fw::LeaveOneOut each;
  CHECK_THROWS_WITH(
      fw::cross_validate(fw::Pipeline{fw::Impute{}, fw::Standardize{}, fw::OneHot{}, Echo{}}, data,
                         each),
      mentions("'diet'") && mentions("row 1") && mentions("OneHot before"));
  CHECK(fw::cross_validate(fw::Pipeline{fw::OneHot{}, Echo{}}, data, each).predicted() ==
        numbers({1, 0, 0, 1}));
}

/// Raises each value to a power. Its fit looks at no row.
struct Power {
  double exponent = 2;

  static constexpr bool row_wise = true;
  static constexpr bool passes_missing = true;
  Power fit(const fw::Matrix& /*x*/) const { return *this; }
  fw::Matrix transform(const fw::Matrix& x) const { return x.array().pow(exponent); }
};

TEST_CASE("gaps are filled before a row-wise step, not after it", "[pipeline]") {
  const auto data = with_gaps(noisy_curve());
  check_same(run_all({fw::Pipeline{fw::Impute{}, Power{}, fw::Polynomial{}}}, data, fw::KFold{}),
             run_all(behind(OwnImputer{},
                            Candidates<fw::Regression>{fw::Pipeline{Power{}, fw::Polynomial{}}}),
                     data, fw::KFold{}),
             direct);
}

TEST_CASE("a grid varies a step as well as the estimator", "[pipeline]") {
  const auto data = fw::regression(counting(9), counting(9).array().cube());
  const fw::Grid grid{fw::Pipeline{Power{}, fw::Polynomial{}},
                      fw::vary("exponent", &Power::exponent, {1, 3, 2}),
                      fw::vary("degree", &fw::Polynomial::degree, {0, 1})};
  CHECK(fw::search(grid, data, fw::LeaveOneOut{}).best(fw::Mse{}).label == "exponent=3:degree=1");
}

/// Makes one column, which holds the sum of the training targets.
struct TargetTotal {
  fw::Index lost_rows = 0;
  double total = 0;

  TargetTotal fit(const fw::Matrix& /*x*/, const fw::Vector& y) const {
    return {lost_rows, y.sum()};
  }
  fw::Matrix transform(const fw::Matrix& x) const {
    return fw::Matrix::Constant(x.rows() - lost_rows, 1, total);
  }
};

TEST_CASE("a step that reads the target sees the training rows' alone", "[pipeline]") {
  const auto data = fw::regression(fw::Matrix::Zero(3, 2), numbers({1, 10, 100}));
  const auto run = [](const TargetTotal& step, const auto& rows) {
    return fw::cross_validate(fw::Pipeline{step, Echo{}}, rows, fw::LeaveOneOut{});
  };
  CHECK(run({}, data).predicted() == numbers({110, 101, 11}));
  CHECK_THROWS_WITH(run({}, data.with_weights(numbers({1, 2, 3}))), mentions("fit(x, y, w)"));
  CHECK_THROWS_WITH(run({.lost_rows = 1}, data), mentions("transform gave 2 rows for 3"));
}

}  // namespace pipeline_test
