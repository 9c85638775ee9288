// Small data, where Python's overhead flatters a C++ library: 100 x 10-fold cross-validation of
// 150 rows, beside C++ peers. Both sides get the splits drawn beforehand, and score them. Each peer
// copies, standardizes, fits and predicts each split.
#include <benchmark/benchmark.h>

#include "foldwise/foldwise.hpp"
#include "peers.hpp"
#include "support/drawn.hpp"

namespace {

const fw::KFold folds{.folds = 10, .repeats = 100};

template <fw::Task T>
void ours(benchmark::State& state, const fw::AnyEstimator<T>& estimator,
          const fw::Dataset<T>& data) {
  const support::Drawn drawn(folds, data);
  for ([[maybe_unused]] auto iteration : state) {
    const auto cv = fw::cross_validate(estimator, data, drawn, {.threads = 1});
    // Of the classes 0 and 1 this is the error rate.
    state.counters["mae"] = cv.score(fw::Scorer(fw::Mae{})).mean;
  }
}

void theirs(benchmark::State& state, small::Peer peer, const fw::Data& data, bool scale) {
  const fw::Plan plan = folds.plan(data, data.all_rows());
  fw::List<fw::Split> splits;
  for (fw::Index split = 0; split < plan.size(); ++split) splits.push_back(plan[split]);
  for ([[maybe_unused]] auto iteration : state) {
    double error = 0;
    for (const auto& [train, test] : splits) {
      small::Fold fold{fw::detail::gather(data.x(), train).transpose(),
                       fw::detail::gather(data.target(), train),
                       fw::detail::gather(data.x(), test).transpose()};
      if (scale) fold.standardize();
      error += (peer(fold) - fw::detail::gather(data.target(), test)).cwiseAbs().mean();
    }
    state.counters["mae"] = error / static_cast<double>(splits.size());
  }
}

template <fw::Task T, class E>
void add(const std::string& name, const E& estimator, const fw::Dataset<T>& data,
         std::initializer_list<std::pair<const char*, small::Peer>> peers) {
  constexpr bool scale = !std::same_as<E, fw::Tree>;
  const auto any = scale ? fw::AnyEstimator<T>(fw::Pipeline{fw::Standardize{}, estimator})
                         : fw::AnyEstimator<T>(estimator);
  benchmark::RegisterBenchmark((name + "/foldwise").c_str(), ours<T>, any, data)
      ->Unit(benchmark::kMillisecond);
  for (const auto& [library, peer] : peers) {
    benchmark::RegisterBenchmark((name + "/" + library).c_str(), theirs, peer, data, scale)
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace small;
  const auto numbers = support::noisy_curve({.rows = 150, .columns = 4});
  const auto classes = support::noisy_classes({.rows = 150, .columns = 4});
  add("ridge", fw::Polynomial{.ridge = 1}, numbers,
      {{"mlpack", mlpack_ridge}, {"dlib", dlib_ridge}});
  add("tree", fw::Tree{}, classes, {{"mlpack", mlpack_tree}});
  add("knn", fw::Knn{}, classes, {{"mlpack", mlpack_knn}});
  add("logistic", fw::Logistic{}, classes, {{"mlpack", mlpack_logistic}});
  add("svm", fw::Svm{}, classes, {{"mlpack", mlpack_svm}, {"dlib", dlib_svm}});
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
