#include <algorithm>
#include <cstdint>
#include <string>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace invariance_test {
using namespace support;

constexpr double offset = 1.7e9;

/// Multiples of 2^-20, to which the offset adds without rounding.
fw::Matrix coarse(const fw::Matrix& values) { return (values * 0x1p20).array().round() * 0x1p-20; }

fw::List<fw::AnyResampler> kinds() { return {fw::KFold{.folds = 5}, fw::LeaveOneOut{}}; }

TEMPLATE_TEST_CASE("an offset of 1.7e9 in a column changes no prediction", "[invariance]",
                   fw::Regression, fw::Classification) {
  const std::uint64_t seed = GENERATE(21U, 121U);
  CAPTURE(seed);
  const auto base = noisy<TestType>({.rows = 59, .seed = seed});
  const auto data = with_x(base, coarse(base.x()));
  fw::Matrix x = data.x();
  x.col(0).array() += offset;
  x.col(2).array() -= offset;
  const auto moved = with_x(data, x);
  for (auto family : families<TestType>()) {
    // These two depend on the origin. Standardize puts it at the mean, which rounds to 2^-22.
    const bool has_origin = family.name == "cosine" || family.name == "ridge";
    if (family.name == "cosine") family.plain.clear();
    if (family.name == "ridge") family.plain.pop_back();
    for (const fw::AnyResampler& resampler : kinds()) {
      INFO(family.name << ", " << resampler.plan(data, data.all_rows()).name());
      if (!family.plain.empty()) {
        check_same(run_all(family.plain, moved, resampler), run_all(family.plain, data, resampler),
                   family.tolerance);
      }
      INFO("behind Standardize");
      check_same(run_all(family.scaled, moved, resampler), run_all(family.scaled, data, resampler),
                 has_origin ? 1e-5 : family.tolerance);
    }
  }
}

TEMPLATE_TEST_CASE("units of 1e9 or 1e-9 in a column change no prediction", "[invariance]",
                   fw::Regression, fw::Classification) {
  const std::uint64_t seed = GENERATE(22U, 122U);
  CAPTURE(seed);
  const auto data = noisy<TestType>({.rows = 59, .seed = seed, .classes = 3});
  const auto mixed = with_x(data, data.x() * numbers({1e9, 1, 1e-9}).asDiagonal());
  for (const auto& family : families<TestType>()) {
    for (const fw::AnyResampler& resampler : kinds()) {
      INFO(family.name << ", " << resampler.plan(data, data.all_rows()).name());
      check_same(run_all(family.scaled, mixed, resampler), run_all(family.scaled, data, resampler),
                 family.tolerance);
      // A penalty has units, and a distance allows only a unit common to all columns.
      if (family.name == "ridge" || family.name == "logistic" || family.name == "svm") continue;
      INFO("without Standardize");
      const auto expected = run_all(family.plain, data, resampler);
      for (const double unit : {1e9, 1e-9}) {
        check_same(run_all(family.plain, with_x(data, data.x() * unit), resampler), expected,
                   direct);
      }
      if (family.name == "tree" || family.name == "polynomial") {
        check_same(run_all(family.plain, mixed, resampler), expected, direct);
      }
    }
  }
}

TEST_CASE("a penalty in the columns' units changes no prediction", "[invariance]") {
  const double unit = GENERATE(1e9, 1e-9);
  CAPTURE(unit);
  const auto classes = noisy_classes({.seed = 23});
  const auto scaled = with_x(classes, classes.x() * unit);
  const double c = 1 / (unit * unit);
  check_same(run_all({fw::Logistic{c}}, scaled, fw::KFold{}),
             run_all({fw::Logistic{}}, classes, fw::KFold{}), logistic_margins);
  check_same(run_all({fw::Svm{c}}, scaled, fw::KFold{}), run_all({fw::Svm{}}, classes, fw::KFold{}),
             svm_margins);
  const auto curve = noisy_curve({.seed = 23});
  check_same(run_all({fw::Polynomial{1, 5 / c}}, with_x(curve, curve.x() * unit), fw::KFold{}),
             run_all({fw::Polynomial{1, 5}}, curve, fw::KFold{}), direct);
}

TEST_CASE("predictions follow the target's offset and units", "[invariance]") {
  const auto base = noisy_curve({.rows = 59, .seed = 24});
  const fw::Vector y = coarse(base.y());
  const auto [unit, shift] = GENERATE(std::pair{1e9, 0.0}, std::pair{1e-9, 0.0},  //
                                      std::pair{1.0, offset});
  const auto moved = fw::regression(base.x(), y.array() * unit + shift);
  for (const auto& family : families<fw::Regression>()) {
    for (const fw::AnyResampler& resampler : kinds()) {
      const auto expected = run_all(family.scaled, fw::regression(base.x(), y), resampler);
      const auto actual = run_all(family.scaled, moved, resampler);
      for (fw::Index i = 0; i < actual.size(); ++i) {
        INFO(actual[i].name() << ", " << actual[i].plan().name() << ", " << moved.y()[0]);
        // A prediction near 1.7e9 rounds to 2^-22.
        CHECK(difference((actual[i].predictions().values.array() - shift) / unit,
                         expected[i].predictions().values) <= (shift > 0 ? 0x1p-21 : direct));
      }
    }
  }
}

TEMPLATE_TEST_CASE("a row of zero weight is as good as absent", "[invariance]", fw::Regression,
                   fw::Classification) {
  const auto base = noisy<TestType>({.rows = 59, .seed = 25});
  fw::Matrix x = base.x();
  x.row(7).setConstant(1e12);
  const auto data = with_x(base, x).with_weights(uneven_weights(base.rows()));
  const auto without = data.subset(data.weighted_rows(data.all_rows()));
  REQUIRE(without.rows() < data.rows());
  for (const auto& family : families<TestType>()) {
    for (const auto& estimator : family.scaled) {
      INFO(family.name << ", " << estimator.name());
      CHECK(difference(estimator.fit(data).predictions(base.x()),
                       estimator.fit(without).predictions(base.x())) <= family.tolerance);
    }
  }
}

/// Each family alone and behind Standardize, and the lookup table.
template <fw::Task T>
void for_each_estimator(const auto& check) {
  auto all = families<T>();
  all.push_back({"lookup", direct, {fw::LookupTable{}}});
  for (auto& family : all) {
    family.plain.append(family.scaled);
    INFO(family.name);
    check(family);
  }
}

/// Each row's fold, out of four.
fw::Vector random_folds(fw::Index rows, std::uint64_t seed) {
  auto folds = fw::detail::sequence(rows);
  fw::Random(seed).shuffle(folds);
  return tabulate(rows, [&](int i) { return folds[i] % 4; });
}

/// A run's held-out predictions, taken at the given rows of its data. It must test each row once.
fw::Predictions at_rows(const fw::Run& run, fw::Span<fw::Row> rows) {
  const fw::Span<fw::Row> tested = run.plan().test_rows();
  fw::Predictions taken(rows.size(), run.data().classes(), run.outputs());
  for (fw::Index i = 0; i < rows.size(); ++i) {
    taken.copy_rows(i, run.predictions(), std::ranges::find(tested, rows[i]) - tested.begin(), 1);
  }
  return taken;
}

/// Checks that `other`, whose rows are the given rows of `data`, is predicted as those are.
template <fw::Task T>
void check_same_by_row(const Family<T>& family, const fw::Dataset<T>& data,
                       const fw::Dataset<T>& other, fw::Span<fw::Row> rows, std::uint64_t seed) {
  const fw::Vector folds = random_folds(data.rows(), seed);
  const auto expected = run_all(family.plain, data, fw::FoldColumn(folds));
  const auto actual = run_all(family.plain, other, fw::FoldColumn(fw::detail::gather(folds, rows)));
  for (fw::Index i = 0; i < actual.size(); ++i) {
    INFO(actual[i].name());
    CHECK(difference(at_rows(actual[i], other.all_rows()), at_rows(expected[i], rows)) <=
          family.tolerance);
  }
}

/// The given rows as a dataset of their own, in which copies are strangers.
template <fw::Task T>
fw::Dataset<T> rebuilt(const fw::Dataset<T>& data, fw::Span<fw::Row> rows) {
  const auto part = data.subset(rows);
  return {part.x(), part.target(), part.schema()};
}

TEMPLATE_TEST_CASE("the order of the rows changes no prediction", "[invariance]", fw::Regression,
                   fw::Classification) {
  const std::uint64_t seed = GENERATE(31U, 32U, 33U);
  CAPTURE(seed);
  const auto base = noisy<TestType>({.rows = 59, .seed = seed, .classes = 3});
  // Halves make many values, gains and distances tie.
  const auto data = seed == 33 ? with_x(base, (base.x() * 2).array().round() / 2) : base;
  const fw::Vector weights = uneven_weights(data.rows());
  fw::List<fw::Row> order = data.all_rows();
  fw::Random(seed).shuffle(order);
  const auto shuffled = rebuilt(data, order);
  for_each_estimator<TestType>([&](const auto& family) {
    check_same_by_row(family, data, shuffled, order, seed);
    INFO("with weights");
    check_same_by_row(family, data.with_weights(weights),
                      shuffled.with_weights(fw::detail::gather(weights, order)), order, seed);
  });
}

TEMPLATE_TEST_CASE("a whole weight is as good as that many rows", "[invariance]", fw::Regression,
                   fw::Classification) {
  const std::uint64_t seed = GENERATE(41U, 42U, 43U);
  CAPTURE(seed);
  const auto data = noisy<TestType>({.rows = 47, .seed = seed, .classes = 3});
  fw::Random random(seed);
  const fw::Vector counts = tabulate(data.rows(), [&](int) { return random.below(4); });
  fw::Sample rows;
  for (const fw::Row row : data.all_rows()) {
    rows.append(fw::Sample(static_cast<fw::Index>(counts[row]), row));
  }
  for_each_estimator<TestType>([&](auto family) {
    // k and min_leaf count rows and not weight. With k = 1 the copies tie, and so share the vote.
    std::erase_if(family.plain, [](const auto& estimator) {
      const std::string& name = estimator.name();
      const bool counts_neighbours = name.starts_with("knn") && name != "knn:k=1";
      return counts_neighbours || name.find("min_leaf") != std::string::npos;
    });
    if (family.name == "manhattan" || family.name == "cosine") return;
    check_same_by_row(family, data.with_weights(counts), rebuilt(data, rows), rows, seed);
  });
}

TEST_CASE("renaming the labels only renames the predictions", "[invariance]") {
  const std::uint64_t seed = GENERATE(51U, 52U, 53U);
  const int classes = GENERATE(2, 3);
  CAPTURE(seed, classes);
  // Uneven weights keep votes from tying, for the first class wins a tie.
  const auto base = noisy_classes({.rows = 59, .seed = seed, .classes = classes});
  const fw::Vector weights = uneven_weights(base.rows());
  const auto data = base.with_weights(weights);
  const fw::List<int> names = classes == 2 ? fw::List<int>{8, -3} : fw::List<int>{70, -5, 8};
  const auto rename = [&](int k) { return names[k]; };
  const auto renamed =
      fw::classification(data.x(), data.y().unaryExpr(rename)).with_weights(weights);
  const fw::FoldColumn folds(random_folds(data.rows(), seed));

  for_each_estimator<fw::Classification>([&](const auto& family) {
    const auto before = run_all(family.plain, data, folds);
    const auto after = run_all(family.plain, renamed, folds);
    for (fw::Index i = 0; i < before.size(); ++i) {
      INFO(before[i].name());
      const fw::Predictions& old = before[i].predictions();
      fw::Predictions expected = old;
      const auto place = [&](int k) { return renamed.schema().class_of(rename(k)); };
      for (double& value : expected.values)
        value = fw::detail::real(place(static_cast<int>(value)));
      for (int k = 0; k < classes; ++k) {
        if (old.has_probabilities())
          expected.probabilities.col(place(k)) = old.probabilities.col(k);
        if (old.margins.cols() > 1) expected.margins.col(place(k)) = old.margins.col(k);
      }
      if (old.margins.cols() == 1) expected.margins = -old.margins;
      CHECK(difference(after[i].predictions(), expected) <= family.tolerance);
    }
    const auto& estimator = family.plain[0];
    CHECK(estimator.fit(renamed).predict(data.x()) ==
          estimator.fit(data).predict(data.x()).unaryExpr(rename));
  });
}

}  // namespace invariance_test
