// Resampling throughput in fits per second: the shared path beside separate fits of the same
// solver, on one thread.
#include <benchmark/benchmark.h>

#include "foldwise/foldwise.hpp"
#include "support/fit_only.hpp"

namespace resampling_bench {

template <fw::Task T>
using Candidates = fw::List<fw::AnyEstimator<T>>;

template <fw::Task T>
void measure(benchmark::State& state, const Candidates<T>& candidates,
             const fw::AnyResampler& resampler) {
  const auto data = support::noisy<T>({.rows = state.range(0), .columns = 20});
  const fw::Grid<fw::AnyEstimator<T>> grid("", candidates,
                                           fw::List<std::string>(candidates.size(), ""));
  for ([[maybe_unused]] auto iteration : state) {
    const auto result = fw::search(grid, data, resampler, {.threads = 1});
    for (const fw::Run& run : result.runs()) run.require_success();
  }
  const fw::Index fits = candidates.size() * resampler.plan(data, data.all_rows()).size();
  state.counters["fits"] = {static_cast<double>(fits),
                            benchmark::Counter::kIsIterationInvariantRate};
}

template <fw::Task T>
bool add(const std::string& name, const Candidates<T>& candidates) {
  const Candidates<T> separate = fw::detail::map(candidates, [](const auto& estimator) {
    return fw::AnyEstimator<T>(support::FitOnly<T>{estimator});
  });
  const auto add_pair = [&](const std::string& scheme, const fw::AnyResampler& resampler,
                            fw::Index rows) {
    for (const bool shared : {true, false}) {
      benchmark::RegisterBenchmark(
          (name + "/" + scheme + (shared ? "/shared" : "/separate")).c_str(), measure<T>,
          shared ? candidates : separate, resampler)
          ->Arg(rows)
          ->Unit(benchmark::kMillisecond);
    }
  };
  add_pair("kfold", fw::KFold{}, 5000);
  add_pair("bootstrap", fw::Bootstrap{.draws = 50}, 1000);
  add_pair("loo", fw::LeaveOneOut{}, 300);
  return true;
}

template <fw::Task T, class... E>
Candidates<T> scaled(const E&... estimators) {
  return {fw::Pipeline{fw::Standardize{}, estimators}...};
}

using fw::Classification;
using fw::Regression;

const bool registered =
    add("polynomial", scaled<Regression>(fw::Polynomial{})) &&
    add("ridges", scaled<Regression>(fw::Polynomial{.ridge = 0.1}, fw::Polynomial{.ridge = 1},
                                     fw::Polynomial{.ridge = 10})) &&
    add("trees",
        scaled<Classification>(fw::Tree{.max_depth = 2}, fw::Tree{.max_depth = 5}, fw::Tree{})) &&
    add("knns", scaled<Classification>(fw::Knn{.k = 1}, fw::Knn{.k = 5}, fw::Knn{.k = 15})) &&
    add("logistic", scaled<Classification>(fw::Logistic{})) &&
    add("svm", scaled<Classification>(fw::Svm{}));

}  // namespace resampling_bench
