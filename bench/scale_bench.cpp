// How time and memory grow with the rows, and how time falls with a second thread. 50 columns.
#include <benchmark/benchmark.h>

#include <fstream>
#include <string>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "foldwise/foldwise.hpp"
#include "support/data.hpp"

namespace scale_bench {

/// The most memory that this process has held since the last call, in bytes. Only Linux tells.
double peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kilobytes = 0;
  status >> kilobytes;
#if defined(__GLIBC__)
  malloc_trim(0);  // Or what earlier jobs freed would count.
#endif
  std::ofstream("/proc/self/clear_refs") << 5;
  return 1024 * kilobytes;
}

template <fw::Task T>
void measure(benchmark::State& state, const fw::AnyEstimator<T>& estimator,
             const fw::AnyResampler& resampler) {
  const auto data = support::noisy<T>({.rows = state.range(0), .columns = 50});
  const fw::Options options{.threads = static_cast<int>(state.range(1))};
  peak_memory();
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(fw::cross_validate(estimator, data, resampler, options));
  }
  state.counters["peak/data"] = peak_memory() / static_cast<double>(8 * data.x().size());
}

template <fw::Task T, class E>
bool add(const std::string& name, const E& estimator, fw::Index most_rows, fw::Index loo_rows) {
  const fw::AnyEstimator<T> scaled = fw::Pipeline{fw::Standardize{}, estimator};
  const auto add_one = [&](const std::string& scheme, const fw::AnyEstimator<T>& chosen,
                           const fw::AnyResampler& resampler, const std::vector<fw::Index>& rows) {
    benchmark::RegisterBenchmark(("scale/" + name + "/" + scheme).c_str(), measure<T>, chosen,
                                 resampler)
        ->ArgNames({"rows", "threads"})
        ->ArgsProduct({rows, {1, 2}})
        ->Iterations(1)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  };
  add_one("kfold", scaled, fw::KFold{}, {most_rows / 10, most_rows});
  add_one("holdout", scaled, fw::Holdout{}, {most_rows});
  add_one("loo", scaled, fw::LeaveOneOut{}, {loo_rows});
  return true;
}

using fw::Classification;

const bool registered = add<fw::Regression>("polynomial", fw::Polynomial{}, 1'000'000, 100'000) &&
                        add<Classification>("tree", fw::Tree{}, 1'000'000, 2'000) &&
                        add<Classification>("knn", fw::Knn{}, 100'000, 100'000) &&
                        add<Classification>("logistic", fw::Logistic{}, 1'000'000, 5'000) &&
                        add<Classification>("svm", fw::Svm{}, 1'000'000, 5'000);

}  // namespace scale_bench
