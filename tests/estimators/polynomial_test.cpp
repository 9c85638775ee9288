#include <cmath>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace polynomial_test {
using namespace support;

using Long = long double;
using Powers = fw::List<int>;

/// The exponents of each monomial, the constant first.
fw::List<Powers> monomials(fw::Index columns, int degree, bool interactions) {
  if (columns == 0) return {Powers{}};
  fw::List<Powers> all;
  for (int power = 0; power <= degree; ++power) {
    const int rest = interactions || power == 0 ? degree - power : 0;
    for (Powers powers : monomials(columns - 1, rest, interactions)) {
      powers.push_back(power);
      all.push_back(powers);
    }
  }
  return all;
}

fw::List<Long> terms_of(const fw::List<Powers>& terms, const fw::Matrix& x, fw::Index row) {
  return fw::detail::map(terms, [&](const Powers& powers) {
    Long product = 1;
    for (fw::Index j = 0; j < x.cols(); ++j) {
      for (int i = 0; i < powers[j]; ++i) product *= x(row, j);
    }
    return product;
  });
}

/// Solves the normal equations of the plain monomials by elimination, in extended precision.
fw::Vector naive_predict(const fw::Data& data, const fw::List<Powers>& terms, double ridge,
                         const fw::Matrix& x) {
  const fw::Index size = terms.size();
  fw::List<fw::List<Long>> system(size, fw::List<Long>(size + 1, 0));
  for (fw::Index row = 0; row < data.rows(); ++row) {
    auto values = terms_of(terms, data.x(), row);
    values.push_back(data.target()[row]);
    for (fw::Index a = 0; a < size; ++a) {
      for (fw::Index b = 0; b <= size; ++b)
        system[a][b] += values[a] * values[b] * data.weight(row);
    }
  }
  for (fw::Index a = 1; a < size; ++a) system[a][a] += ridge;
  for (fw::Index pivot = 0; pivot < size; ++pivot) {
    for (fw::Index a = 0; a < size; ++a) {
      const Long factor = a == pivot ? 0 : system[a][pivot] / system[pivot][pivot];
      for (fw::Index b = pivot; b <= size; ++b) system[a][b] -= factor * system[pivot][b];
    }
  }
  return tabulate(x.rows(), [&](int row) {
    const auto values = terms_of(terms, x, row);
    Long sum = 0;
    for (fw::Index a = 0; a < size; ++a) sum += values[a] * system[a][size] / system[a][a];
    return sum;
  });
}

TEST_CASE("Polynomial solves the normal equations of the plain monomials", "[polynomial]") {
  const int degree = GENERATE(0, 1, 2, 4);
  const double ridge = GENERATE(0.0, 0.3, 500.0);
  const fw::Matrix probes = noisy_curve({.rows = 20, .seed = 2}).x();
  for (const auto& variant : variants(noisy_curve())) {
    CAPTURE(degree, ridge, variant.first);
    const auto& data = variant.second;
    CHECK(difference(fw::Polynomial{degree, ridge}.fit(data).predict(probes),
                     naive_predict(data, monomials(3, degree, true), ridge, probes)) <= direct);
    CHECK(difference(fw::BasicPolynomial<fw::PowersOnly>{degree, ridge}.fit(data).predict(probes),
                     naive_predict(data, monomials(3, degree, false), ridge, probes)) <= direct);
  }
}

TEST_CASE("a ridge with more terms than rows solves the normal equations", "[polynomial]") {
  const auto [columns, degree] = GENERATE(std::pair{40, 1}, std::pair{210, 1}, std::pair{19, 2});
  CAPTURE(columns, degree);
  const auto data = noisy_curve({.rows = 25, .columns = columns}).with_weights(uneven_weights(25));
  const fw::Matrix probes = noisy_curve({.rows = 5, .columns = columns, .seed = 2}).x();
  CHECK(difference(fw::Polynomial{degree, 2}.fit(data).predict(probes),
                   naive_predict(data, monomials(columns, degree, true), 2, probes)) <= direct);
}

TEST_CASE("dependent columns change no polynomial prediction", "[polynomial]") {
  const auto data = noisy_curve({.columns = 2});
  fw::Matrix x(data.rows(), 4);
  x << data.x(), data.x().rowwise().sum(), fw::Vector::Constant(data.rows(), 0.1);
  const auto model = fw::Polynomial{2}.fit(x, data.y());
  CHECK(model.rank() == 6);
  CHECK(difference(model.predict(x), naive_predict(data, monomials(2, 2, true), 0, data.x())) <=
        direct);
}

TEST_CASE("a polynomial shows its terms and coefficients in the user's units", "[polynomial]") {
  const fw::Matrix x = noisy_curve({.columns = 2}).x() * numbers({100, 0.01}).asDiagonal();
  const auto a = x.col(0).array();
  const auto b = x.col(1).array();
  const auto data = fw::regression(x, 7 + 2 * a - 300 * b + 0.01 * a * a + 5 * a * b + 900 * b * b)
                        .with_names({"a", "b"});
  for (const auto& model : {fw::Polynomial{2}.fit(data),
                            fw::Pipeline{fw::Standardize{}, fw::Polynomial{2}}.fit(data)}) {
    CHECK(model.terms() == fw::List<std::string>{"a", "b", "a^2", "a*b", "b^2"});
    CHECK_THAT(model.intercept(), WithinRel(7, direct));
    CHECK(difference(model.coefficients(), numbers({2, -300, 0.01, 5, 900}), 0) <= direct);
  }
}

TEST_CASE("a polynomial in calendar years keeps its rank", "[polynomial]") {
  const fw::Vector u = counting(21).array() - 10;
  const fw::Vector years = u.array() + 2010;
  const auto square = fw::regression(years, u.array().square());
  const auto cubic = fw::regression(years, u.array().cube() - 20 * u.array());
  CHECK_THAT(fw::Polynomial{2}.fit(square).predict(numbers({2021}))[0], WithinRel(121, 1e-10));
  CHECK_THAT(fw::Polynomial{3}.fit(cubic).predict(numbers({2021}))[0], WithinRel(1111, 1e-10));
  const fw::LeaveOneOut each;
  CHECK_THAT(fw::cross_validate(fw::Polynomial{2}, square, each).score(fw::R2{}).pooled,
             WithinAbs(1, 1e-12));
  CHECK_THAT(fw::cross_validate(fw::Polynomial{3}, cubic, each).score(fw::R2{}).pooled,
             WithinAbs(1, 1e-12));
}

TEST_CASE("a high degree has the accuracy of QR", "[polynomial]") {
  const fw::Vector x = counting(60) / 59;
  const auto chebyshev = (12 * (2 * x.array() - 1).acos()).cos();
  const auto cv =
      fw::cross_validate(fw::Polynomial{12}, fw::regression(x, chebyshev), fw::LeaveOneOut{});
  CHECK(difference(cv.predicted(), chebyshev.matrix()) <= direct);
}

/// x with each value of the first `columns` a gap at the given rate.
fw::Matrix holed(fw::Matrix x, fw::Index columns, double rate) {
  fw::Random random(3);
  for (double& value : x.leftCols(columns).reshaped()) {
    if (random.uniform() < rate) value = NAN;
  }
  return x;
}

TEST_CASE("shared sums give each split its own fills in every monomial", "[polynomial]") {
  const auto [degree, rate] =
      GENERATE(std::pair{1, 0.6}, std::pair{2, 0.05}, std::pair{2, 0.6}, std::pair{3, 0.3});
  const fw::Index columns = degree == 1 ? 15 : 7 - degree;
  const auto base = noisy_curve({.rows = 301, .columns = columns});
  const auto data = with_copies(
      with_x(base, holed(base.x(), columns - 1, rate)).with_weights(uneven_weights(base.rows())));
  const Candidates<fw::Regression> both{
      fw::Pipeline{fw::Impute{}, fw::Polynomial{degree}},
      fw::Pipeline{fw::Impute{}, fw::BasicPolynomial<fw::PowersOnly>{degree + 1}}};
  for (const fw::AnyResampler& resampler :
       {fw::AnyResampler(fw::KFold{.folds = 3}), fw::AnyResampler(fw::Bootstrap{.draws = 2})}) {
    const auto runs = run_all(both, data, resampler);
    const fw::Split split = runs[0].plan()[0];
    const auto train = data.subset(split.train);
    const auto imputer = OwnImputer{}.fit(train.x(), 0, train.weights());
    for (const int i : {0, 1}) {
      CAPTURE(degree, rate, i, runs[i].plan().name());
      CHECK(difference(runs[i].predictions().values.head(split.test.size()),
                       naive_predict(with_x(train, imputer.transform(train.x())),
                                     monomials(columns, degree + i, i == 0), 0,
                                     imputer.transform(data.subset(split.test).x()))) <= direct);
    }
  }
}

TEST_CASE("moments of rows that lack most columns give the Gram matrix of their fills",
          "[polynomial]") {
  namespace in = fw::detail;
  const auto base = noisy_curve({.rows = 300, .columns = 14});
  const auto gapped = with_x(base, holed(base.x(), 14, 0.7));
  const bool weighted = GENERATE(false, true);
  const auto data = weighted ? gapped.with_weights(uneven_weights(300)) : gapped;
  const auto terms = in::share_value(in::Monomials(14, 2, true));
  in::Expansion expansion{terms, terms->count(2), in::Scaling::identity(14)};
  expansion.fills = in::map(in::sequence(14), [](fw::Index j) { return in::Fill{j}; });
  expansion.indicators = true;
  const in::MomentLayout<> layout(expansion, 2);
  const in::Gram shared =
      in::sum_rows(data.all_rows(), in::MomentSum<>(data, expansion, layout), {}).gram();
  const in::Expansion filled = expansion.with_fills(shared.fills);
  const in::Gram plain = in::sum_rows(data.all_rows(), in::GramSum<>(data, filled), {}).gram();
  CHECK(difference(shared.lower, fw::Matrix(plain.lower.triangularView<Eigen::Lower>())) <= 1e-12);
}

/// Two numbers, and then the 0/1 columns of three categories, of which the last is on four rows.
fw::Dataset<fw::Regression> with_categories() {
  const auto base = noisy_curve({.columns = 2});
  fw::Matrix x = fw::Matrix::Zero(base.rows(), 5);
  x.leftCols(2) = base.x();
  for (fw::Index i = 0; i < x.rows(); ++i) x(i, i % 26 == 5 ? 4 : 2 + i % 2) = 1;
  return with_x(base, x);
}

TEST_CASE("the Gram matrix of dependent terms gives the coefficients of QR", "[polynomial]") {
  namespace in = fw::detail;
  const auto data = with_categories();
  const auto rows = data.all_rows();
  const auto terms = in::share_value(in::Monomials(5, 2, true));
  const in::Expansion expansion{terms, terms->count(2), in::scaling_of(data, rows, {})};
  in::GramSystem<> gram(expansion, in::sum_rows(rows, in::GramSum<>(data, expansion), {}).gram(),
                        {.dependence = true});
  const in::TriangleSystem<> triangle(
      expansion, in::sum_rows(rows, in::TriangleSum<>(data, expansion), {}).upper());
  for (const in::PolynomialSetting setting :
       {in::PolynomialSetting{1, 6}, {2, 21}, {2, 21, 1e-7, true}, {2, 21, 1e-8, false}}) {
    CAPTURE(setting.degree, setting.ridge);
    const auto actual = gram.solve(setting, false);
    const auto expected = triangle.solve(setting, false);
    REQUIRE(actual);
    CHECK(actual->rank == expected->rank);
    CHECK(difference(actual->coefficients, expected->coefficients) <= direct);
  }
}

TEST_CASE("categories beside gaps give the predictions of separate fits", "[polynomial]") {
  const auto base = with_categories();
  const auto family =
      support::family<fw::Regression, fw::Polynomial>("", direct, {{1}, {2}, {1, 1e-7}, {2, 1e-7}});
  for (const auto& variant : variants(with_x(base, holed(base.x(), 2, 0.1)))) {
    INFO(variant.first);
    check_same(run_all(family.imputed_scaled, variant.second, fw::KFold{.folds = 4}),
               run_all(separately(family.imputed_scaled), variant.second, fw::KFold{.folds = 4}),
               direct);
  }
}

TEST_CASE("nearly equal columns predict as their difference does", "[polynomial]") {
  // The first two need refining. The Gram matrix of the others looks singular, and is not.
  const auto [degree, apart] = GENERATE(std::pair{1, 0x1p-17}, std::pair{2, 0x1p-9},
                                        std::pair{1, 0x1p-24}, std::pair{2, 0x1p-11});
  const double rate = GENERATE(0.0, 0.2);
  CAPTURE(degree, apart, rate);
  const auto base = noisy_curve({.rows = 600});
  const fw::Matrix x = holed((base.x() * 0x1p20).array().round() * 0x1p-20, 1, rate);
  fw::Matrix close = x;
  close.col(2) = x.col(1) + apart * x.col(2);
  const Candidates<fw::Regression> one{fw::Pipeline{fw::Impute{}, fw::Polynomial{degree}}};
  check_same(run_all(one, with_x(base, close), fw::KFold{.folds = 3}),
             run_all(one, with_x(base, x), fw::KFold{.folds = 3}), direct);
}

TEST_CASE("folds that are read through a stage give separate fits", "[polynomial]") {
  const auto data = noisy_curve({.rows = 3001, .columns = 17}).with_weights(uneven_weights(3001));
  const Candidates<fw::Regression> ridge{fw::Pipeline{fw::Standardize{}, fw::Polynomial{1, 50}}};
  const fw::KFold folds{.folds = 4};
  const auto separate = run_all(separately(ridge), data, folds);
  check_same(run_all(ridge, data, folds), separate, direct);
  check_same({run_all({ridge[0], ridge[0]}, data, folds)[1]}, separate, direct);

  const fw::Plan plan = folds.plan(data, data.all_rows());
  fw::detail::for_each_training_sum(
      plan, fw::detail::Moments(data), {}, [&](fw::Index split, const fw::detail::Moments& sum) {
        const auto train = data.subset(plan.train(split));
        const auto expected = OwnScaler{}.fit(train.x(), 0, train.weights());
        CHECK(difference(fw::detail::to_vector(sum.scaling().deviation), expected.scale) <= 1e-12);
      });
}

Candidates<fw::Regression> ridges(fw::Index degree, const fw::Vector& values) {
  return fw::detail::map(values, [&](double ridge) {
    return fw::AnyEstimator<fw::Regression>(fw::Polynomial{degree, ridge});
  });
}

TEST_CASE("leave-one-out along a long ridge path equals each ridge alone", "[polynomial]") {
  const auto data = noisy_curve({.rows = 150, .columns = 30}).with_weights(uneven_weights(150));
  const auto path = ridges(1, (counting(50) / 5 - fw::Vector::Constant(50, 5)).array().exp());
  const auto together = run_all(path, data, fw::LeaveOneOut{});
  for (const fw::Index i : {0, 17, 49}) {
    check_same({together[i]}, run_all({path[i]}, data, fw::LeaveOneOut{}), 1e-10);
  }
}

TEST_CASE("leave-one-out with more terms than rows equals separate fits", "[polynomial]") {
  const auto [columns, degree] = GENERATE(std::pair{210, 1}, std::pair{19, 2});
  const auto base = noisy_curve({.rows = 12, .columns = columns});
  fw::Matrix x = base.x();
  fw::Vector y = base.y();
  fw::Vector weights = base.weights();
  x(3, 0) = y[3] = weights[3] = 1e12;
  const Named<fw::Dataset<fw::Regression>> tables{
      {"weights", base.with_weights(uneven_weights(base.rows()))},
      {"far x", with_x(base, x)},
      {"far y", fw::regression(base.x(), y)},
      {"heavy row", base.with_weights(weights)}};
  const auto path = ridges(degree, numbers({1e-3, 300}));
  for (const auto& table : tables) {
    CAPTURE(columns, table.first);
    check_same(run_all(path, table.second, fw::LeaveOneOut{}),
               run_all(separately(path), table.second, fw::LeaveOneOut{}), direct);
  }
  const Candidates<fw::Regression> imputed{fw::Pipeline{fw::Impute{}, fw::Polynomial{degree, 2}}};
  check_same(run_all(imputed, with_gaps(base), fw::KFold{.folds = 3}),
             run_all(separately(imputed), with_gaps(base), fw::KFold{.folds = 3}), direct);
}

TEST_CASE("Polynomial refuses bad settings", "[polynomial][bad input]") {
  const auto data = noisy_curve({.columns = 50});
  CHECK_THROWS_WITH(fw::Polynomial{-1}.fit(data), mentions("degree = -1"));
  CHECK_THROWS_WITH((fw::Polynomial{1, -2}.fit(data)), mentions("ridge = -2"));
  CHECK_THROWS_WITH((fw::Polynomial{1, NAN}.fit(data)), mentions("ridge = nan"));
  CHECK_THROWS_WITH(fw::Polynomial{10}.fit(data),
                    mentions("degree = 10") && mentions("75394027566 terms"));
  CHECK_THROWS_AS(fw::Polynomial{1000}.fit(data), fw::InvalidArgument);
}

}  // namespace polynomial_test
