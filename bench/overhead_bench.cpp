#include <benchmark/benchmark.h>

#include "foldwise/evaluate/cross_validate.hpp"
#include "support/drawn.hpp"

// What the engine adds to a plain loop over the folds, for an estimator that does next to nothing.
namespace overhead_bench {

struct Mean {
  struct Model {
    double value = 0;
    fw::Vector predict(const fw::Matrix& x) const { return fw::Vector::Constant(x.rows(), value); }
  };
  Model fit(const fw::Matrix& x, const fw::Vector& y) const {
    benchmark::DoNotOptimize(x.data());  // Or the plain loop need not copy x at all.
    benchmark::ClobberMemory();
    return {y.mean()};
  }
};

auto data_for(const benchmark::State& state) {
  return support::noisy_curve({.rows = state.range(0), .columns = state.range(1)});
}

support::Drawn folds_for(const benchmark::State& state, const fw::Data& data) {
  return {fw::KFold{.repeats = state.range(2)}, data};
}

/// It too keeps the held-out predictions.
void overhead_plain_loop(benchmark::State& state) {
  const auto data = data_for(state);
  const auto all = Eigen::seqN(0, data.columns());
  const fw::Plan plan = folds_for(state, data).splits;
  for (auto _ : state) {
    fw::Vector predicted(plan.test_rows().size());
    for (fw::Index split = 0; split < plan.size(); ++split) {
      const fw::Sample rows = plan.train(split);
      const fw::Span<fw::Row> train = rows;  // Eigen copies a list of indices.
      const fw::Span<fw::Row> test = plan.test(split);
      const fw::Matrix test_x = data.x()(test, all);
      benchmark::DoNotOptimize(test_x.data());
      predicted.segment(plan.offset(split), test.size()) =
          Mean{}.fit(data.x()(train, all), data.y()(train)).predict(test_x);
    }
    benchmark::DoNotOptimize(predicted.data());
  }
}

template <int threads>
void overhead_engine(benchmark::State& state) {
  const auto data = data_for(state);
  const support::Drawn folds = folds_for(state, data);
  for (auto _ : state) {
    benchmark::DoNotOptimize(fw::cross_validate(Mean{}, data, folds, {.threads = threads}));
  }
}

void shapes(benchmark::internal::Benchmark* timed) {
  timed->ArgNames({"rows", "columns", "repeats"})->UseRealTime()->Unit(benchmark::kMicrosecond);
  timed->Args({150, 4, 1})->Args({150, 4, 100})->Args({5000, 20, 1});
  timed->Args({200'000, 1, 1})->Args({200'000, 50, 1});
}

BENCHMARK(overhead_plain_loop)->Apply(shapes);
BENCHMARK(overhead_engine<1>)->Apply(shapes);
BENCHMARK(overhead_engine<2>)->Apply(shapes);

}  // namespace overhead_bench
