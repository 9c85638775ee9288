// What one core of this machine can do at best: what the kernels' rates are measured against.
#include <benchmark/benchmark.h>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/simd.hpp"

namespace limits_bench {

using namespace foldwise::detail;
using foldwise::Index;

/// Twelve independent chains hide the latency of a fused multiply-add.
template <class Scalar>
void arithmetic_limit(benchmark::State& state) {
  constexpr int chains = 12;
  constexpr int steps = 100'000;
  Scalar factor = 0.5;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(factor);
    const auto by = Pack<Scalar>::all(factor);
    Pack<Scalar> sums[chains];
    unrolled<chains>([&](int i) { sums[i] = Pack<Scalar>::all(static_cast<Scalar>(i)); });
    for (int step = 0; step < steps; ++step) {
      unrolled<chains>([&](int i) { sums[i] = mul_add(sums[i], by, by); });
    }
    unrolled<chains>([&](int i) { benchmark::DoNotOptimize(sums[i].sum()); });
  }
  state.counters["flops"] = {2.0 * chains * steps * Pack<Scalar>::size,
                             benchmark::Counter::kIsIterationInvariantRate};
}

void memory_limit(benchmark::State& state) {
  const foldwise::List<double> values(Index{1} << 25, 1.0);
  for ([[maybe_unused]] auto iteration : state) {
    Doubles sums[4] = {};
    for (Index first = 0; first < values.size(); first += 16) {
      unrolled<4>([&](Index i) { sums[i] += Doubles::load(values.data() + first + 4 * i); });
    }
    benchmark::DoNotOptimize((sums[0] + sums[1] + sums[2] + sums[3]).sum());
  }
  state.SetBytesProcessed(state.iterations() * values.size() * 8);
}

BENCHMARK(arithmetic_limit<double>);
BENCHMARK(arithmetic_limit<float>);
BENCHMARK(memory_limit);

}  // namespace limits_bench
