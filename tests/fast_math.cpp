// Built with -ffast-math, under which compilers assume that no value is NaN or infinite.
#include <cstdint>
#include <cstring>

#include "foldwise/estimators/baseline.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/score/usual_metrics.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace fast_math {

using support::mentions;

constexpr std::uint64_t nan_bits = 0x7ff8'0000'0000'0000;
constexpr std::uint64_t infinity_bits = 0x7ff0'0000'0000'0000;

/// Sets one value as reading a file would, out of the optimiser's sight.
template <class Dense>
Dense spoiled(Dense values, std::uint64_t known_bits) {
  const volatile std::uint64_t hidden_bits = known_bits;
  const std::uint64_t bits = hidden_bits;
  std::memcpy(values.data() + 7, &bits, sizeof bits);
  return values;
}

TEST_CASE("NaN and infinity are refused under -ffast-math") {
  const auto data = support::noisy_curve();
  const std::uint64_t bits = GENERATE(as<std::uint64_t>{}, nan_bits, infinity_bits);
  const fw::Matrix x = spoiled(data.x(), bits);
  const fw::Vector per_row = spoiled(data.weights(), bits);
  const auto finite = mentions("must be finite");

  CHECK_THROWS_WITH(fw::cross_validate(fw::Baseline{}, fw::regression(x, data.y())), finite);
  CHECK_THROWS_WITH(fw::regression(data.x(), per_row), finite);
  CHECK_THROWS_WITH(data.with_weights(per_row), finite);
  CHECK_THROWS_WITH(data.with_times(per_row), finite);
  CHECK_THROWS_WITH(data.with_groups(per_row), finite);
  CHECK_THROWS_WITH(fw::Baseline{}.fit(data).predict(x), finite);
}

TEST_CASE("gaps are filled and finite input is scored under -ffast-math") {
  const auto data = support::noisy_curve();
  const auto with_gap = fw::regression(spoiled(data.x(), nan_bits), data.y());
  const double plain = fw::cross_validate(fw::Baseline{}, data).score(fw::Mse{}).mean;
  const auto filled = fw::cross_validate(fw::Pipeline{fw::Impute{}, fw::Baseline{}}, with_gap);
  CHECK(plain > 1);
  CHECK(filled.score(fw::Mse{}).mean == plain);
}

}  // namespace fast_math
