#include "foldwise/check/check_estimator.hpp"
#include "foldwise/preprocess/one_hot.hpp"
#include "support/compare.hpp"
#include "support/families.hpp"

namespace conformance_test {
using namespace support;

void check_passes(const fw::Conformance& found) {
  INFO(found);
  CHECK(found.passed());
}

TEMPLATE_TEST_CASE("every estimator passes check_estimator", "[check_estimator]", fw::Regression,
                   fw::Classification) {
  for (const auto& family : families<TestType>()) {
    INFO(family.name);
    const fw::Checks checks{family.tolerance == direct ? direct : fw::Checks{}.tolerance};
    check_passes(fw::check_estimator(grid_of(family.plain), checks));
    check_passes(fw::check_estimator(family.imputed_scaled.back(), checks));
  }
  check_passes(fw::check_estimator(fw::AnyEstimator<TestType>(fw::LookupTable{})));
}

TEMPLATE_TEST_CASE("every composite passes check_estimator", "[check_estimator]", fw::Regression,
                   fw::Classification) {
  // A tree on top would split between members' predictions that differ only by rounding.
  using Smooth =
      std::conditional_t<std::same_as<TestType, fw::Regression>, fw::Polynomial, fw::Logistic>;
  const Candidates<TestType> members{fw::Tree{.max_depth = 2}, fw::Baseline{}};
  const Candidates<TestType> composites{
      tuned(members)[0], fw::Ensemble{members}, fw::Bagging{members[0], fw::Bootstrap{.draws = 3}},
      fw::Stacking{members, Smooth{}, fw::KFold{.folds = 3}},
      fw::ForwardSelection{members[0], fw::KFold{.folds = 3}, fw::DefaultMetric<TestType>{}, 1}};
  for (const auto& composite : composites) {
    INFO(composite.name());
    check_passes(fw::check_estimator(composite));
  }
}

TEST_CASE("every transformer passes check_estimator", "[check_estimator]") {
  check_passes(fw::check_estimator(fw::Standardize{}));
  check_passes(fw::check_estimator(fw::Impute{}, with_gaps(noisy_curve())));
  check_passes(fw::check_estimator(fw::OneHot{}));
  check_passes(fw::check_estimator(fw::KeepColumns{{0, 2}}));
}

}  // namespace conformance_test
