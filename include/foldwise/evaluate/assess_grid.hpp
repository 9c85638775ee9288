#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/evaluate/assessment.hpp"
#include "foldwise/evaluate/grid.hpp"

namespace foldwise {
namespace detail {

/// Reports the progress of one of `passes` over the splits as part of the whole.
inline Options for_pass(Options options, Index pass, Index passes) {
  if (!options.progress) return options;
  options.progress = [report = options.progress, pass, passes](Progress progress) {
    if (pass == 0 || progress.done > 0)
      report({pass * progress.total + progress.done, passes * progress.total});
  };
  return options;
}

/// Assesses a search, holding the predictions of at most `batch` candidates at a time.
template <Task T, Estimator<T> E>
Assessment assess_in_batches(const Grid<E>& grid, const Dataset<T>& data, const Plan& plan,
                             Index batch, List<Scorer> metrics, const Scope& scope,
                             const Executor& executor, const Options& options) {
  const auto run_some = [&](Index first, Index count, const Options& own) {
    const Job<T> job{data, executor, Demand::of(plan)};
    return make_runs(Prepared::of(Span<E>(grid.candidates()).slice(first, count), job),
                     Span<std::string>(grid.labels()).slice(first, count).copy(), data, plan, own);
  };
  if (batch >= grid.size()) {
    return assess_runs(run_some(0, grid.size(), options), std::move(metrics), scope, executor);
  }
  Assessment all{{}, std::move(metrics), scope};
  std::optional<Influences> source;
  List<Influence> influences;
  for (Index first = 0; first < grid.size(); first += batch) {
    add_runs(all,
             run_some(first, std::min(batch, grid.size() - first),
                      for_pass(options, first / batch, divide_up(grid.size(), batch))),
             executor);
    for (Index i = first; i < all.runs.size(); ++i) {
      if (scope.detail == Detail::full) {
        if (!source) source.emplace(all.runs[0].influences(all.metrics[0], correction_blocks));
        influences.push_back(all.runs[i].influence(*source));
      }
      all.runs[i] = all.runs[i].without_predictions();
    }
  }
  all.best = best_mean(all);
  if (source)
    all.expected = corrected_score(influences, *source, all.runs[0], {.seed = scope.seed});
  Options quiet = options;
  quiet.progress = nullptr;
  all.runs[*all.best] = run_some(*all.best, 1, quiet)[0];
  return all;
}

}  // namespace detail

/// Cross-validates, scores and ranks every candidate of `grid`. Unlike `search` it knows the
/// metrics beforehand, so where all the predictions would pass 256 MB it keeps only the winner's.
template <Task T, Estimator<T> E, Resampler R>
Assessment assess(const Grid<E>& grid, const Dataset<T>& data, const R& resampler,
                  List<Scorer> metrics, Scope scope = {}, const Options& options = {}) {
  scope.search = true;
  return detail::with_executor(options, [&](const Executor& executor) {
    const Plan plan = resampler.plan(data, data.all_rows());
    const Index batch =
        detail::affordable_candidates(plan, data.classes(), detail::declared_outputs<T>(grid[0]));
    return detail::assess_in_batches(grid, data, plan, batch, std::move(metrics), scope, executor,
                                     options);
  });
}

}  // namespace foldwise
