// What gaps and categories cost: 10-fold on a table that has them, beside a clean table of the same
// encoded width, on one thread. The counter `ratio` is the first time over the second.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

#include "foldwise/foldwise.hpp"
#include "support/variants.hpp"

namespace gaps_bench {

constexpr fw::Index rows = 10'000;
constexpr fw::Index numbers = 12;

/// Columns of numbers with `percent` of their cells empty, and then columns of four categories.
template <fw::Task T>
fw::Dataset<T> table(fw::Index percent, fw::Index categorical) {
  const auto base = support::noisy<T>({.rows = rows, .columns = numbers});
  fw::Random random(2);
  fw::Matrix x(rows, numbers + categorical);
  auto features = fw::detail::numbered_features(x.cols());
  for (fw::Index j = 0; j < x.cols(); ++j) {
    if (j >= numbers) features[j].categories = {"a", "b", "c", "d"};
    for (fw::Index i = 0; i < rows; ++i) {
      const double value = j < numbers ? base.x()(i, j) : fw::detail::real(random.below(4));
      x(i, j) = random.below(100) < percent && j < numbers ? fw::detail::not_a_number : value;
    }
  }
  return base.with_features(x, features);
}

template <fw::Task T>
double seconds(const fw::AnyEstimator<T>& estimator, const fw::Dataset<T>& data) {
  const auto start = std::chrono::steady_clock::now();
  benchmark::DoNotOptimize(fw::cross_validate(estimator, data, fw::KFold{}, {.threads = 1}));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <fw::Task T>
void gaps(benchmark::State& state, T, const fw::AnyEstimator<T>& estimator, bool scale = true) {
  const auto messy = table<T>(state.range(0), state.range(1));
  const auto complete = table<T>(0, state.range(1));
  const auto clean = support::with_x(complete, fw::OneHot{}.fit(complete).transform(complete.x()));
  const auto pipeline = [&](const fw::Data& data) {
    return fw::detail::usual_pipeline<T>({estimator}, fw::Preprocessing::of(data, scale), "");
  };
  double least[2] = {fw::detail::infinity, fw::detail::infinity};
  for ([[maybe_unused]] auto iteration : state) {
    const double taken = seconds(pipeline(messy), messy);
    state.SetIterationTime(taken);
    least[0] = std::min(least[0], taken);
    least[1] = std::min(least[1], seconds(pipeline(clean), clean));
  }
  state.counters["ratio"] = least[0] / least[1];
}

void tables(benchmark::internal::Benchmark* each) {
  each->ArgNames({"percent", "categorical"})->ArgsProduct({{3, 20, 60}, {2, 0}});
  each->UseManualTime()->Iterations(5)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(gaps, line, fw::Regression{}, {fw::Polynomial{1}})->Apply(tables);
BENCHMARK_CAPTURE(gaps, quadratic, fw::Regression{}, {fw::Polynomial{2}})->Apply(tables);
BENCHMARK_CAPTURE(gaps, tree, fw::Classification{}, {fw::Tree{}}, false)->Apply(tables);
BENCHMARK_CAPTURE(gaps, knn, fw::Classification{}, {fw::Knn{}})->Apply(tables);
BENCHMARK_CAPTURE(gaps, logistic, fw::Classification{}, {fw::Logistic{}})->Apply(tables);
BENCHMARK_CAPTURE(gaps, svm, fw::Classification{}, {fw::Svm{}})->Apply(tables);

}  // namespace gaps_bench
