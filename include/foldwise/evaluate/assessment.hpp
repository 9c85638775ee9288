#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/evaluate/choose.hpp"
#include "foldwise/evaluate/comparison.hpp"
#include "foldwise/evaluate/corrected_score.hpp"

namespace foldwise {

/// How much `assess` works out.
struct Scope {
  Detail detail = Detail::full;  ///< If brief, there are no intervals, comparison or correction.
  /// The runs are the candidates of a search: the best mean wins, and only it gets an interval.
  bool search = false;
  std::uint64_t seed = 0;  ///< Of the correction's draws.
};

/// All that runs on the same splits tell without another fit.
struct Assessment {
  List<Run> runs;
  List<Scorer> metrics;  ///< The first ranks the runs.
  Scope scope = {};
  List<List<Summary>> summaries = {};         ///< By run, then by metric.
  List<List<Interval>> intervals = {};        ///< Likewise; empty for each run if out of scope.
  std::optional<Comparison> comparison = {};  ///< Of two or more runs.
  std::optional<Index> best = {};             ///< None if no run has a score.
  /// How well the best will do on new data, less the optimism of having picked it.
  std::optional<Interval> expected = {};

  const Run& winner() const {
    detail::require(best.has_value(), "no model has a score for ", metrics[0].name(), ": ",
                    summaries[0][0].why_undefined);
    return runs[*best];
  }
};

namespace detail {

/// Refuses a search that no candidate can win.
inline Index best_mean(const Assessment& all) {
  const auto trials = map(sequence(all.runs.size()), [&](Index i) {
    const Summary& summary = all.summaries[i][0];
    return Trial{Vector::Constant(1, summary.mean), all.runs[i].failure(), summary.why_undefined};
  });
  return choose(trials, map(all.runs, [](const Run& run) { return run.name(); }),
                all.metrics[0].loss_sign(), Rule::best, all.metrics[0].name())
      .candidate;
}

/// The run that a Comparison ranks first: by the pooled score or, if there is none, by the mean.
inline std::optional<Index> best_estimate(const Assessment& all) {
  if (all.comparison && !all.comparison->ranking().empty()) return all.comparison->ranking()[0];
  const auto losses = map(all.summaries, [&](const List<Summary>& own) {
    return all.metrics[0].loss_sign() * own[0].overall();
  });
  std::optional<Index> best;
  for (Index i = 0; i < losses.size(); ++i) {
    if (!is_nan(losses[i]) && (!best || losses[i] < losses[*best])) best = i;
  }
  return best;
}

/// A brief assessment keeps so many scores of splits, evenly spaced: enough to plot.
inline constexpr Index brief_splits = 1000;

/// Scores more runs, and gives them intervals if the scope has any.
inline void add_runs(Assessment& all, const List<Run>& runs, const Executor& executor) {
  require(!all.metrics.empty(), "assess: there are no metrics, but at least one is needed");
  const Index first = all.runs.size();
  all.runs.append(runs);
  all.summaries.resize(all.runs.size());
  all.intervals.resize(all.runs.size());
  const bool full = all.scope.detail == Detail::full;
  if (full && !all.scope.search && runs.size() > 1) all.comparison.emplace(runs, all.metrics[0]);
  executor.for_each(runs.size(), [&](Index added) {
    const Index i = first + added;
    for (Index m = 0; m < all.metrics.size(); ++m) {
      Summary summary = all.runs[i].score(all.metrics[m], all.scope.detail);
      // Leave-one-out has a score per row and candidate, which brief output never lists.
      if (!full && summary.undefined == 0 && summary.splits.size() > brief_splits) {
        summary.splits = Vector(Vector::NullaryExpr(brief_splits, [&](Index k) {
          return summary.splits[k * summary.splits.size() / brief_splits];
        }));
      }
      all.summaries[i].push_back(std::move(summary));
      if (!full || all.scope.search) continue;
      all.intervals[i].push_back(m == 0 && all.comparison ? all.comparison->scores()[i]
                                                          : all.runs[i].interval(all.metrics[m]));
    }
  });
}

inline Assessment assess_runs(const List<Run>& runs, List<Scorer> metrics, const Scope& scope,
                              const Executor& executor) {
  require_same_splits("assess", runs);
  Assessment all{{}, std::move(metrics), scope};
  add_runs(all, runs, executor);
  all.best = scope.search ? best_mean(all) : best_estimate(all);
  if (scope.detail == Detail::full && all.best) {
    all.expected = runs.size() > 1
                       ? foldwise::corrected_score(all.runs, all.metrics[0], {.seed = scope.seed})
                       : all.runs[0].interval(all.metrics[0]);
  }
  return all;
}

}  // namespace detail

/// Scores, compares and ranks runs on the same splits. One that failed is kept, and cannot win.
inline Assessment assess(const List<Run>& runs, List<Scorer> metrics, const Scope& scope = {},
                         const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    return detail::assess_runs(runs, std::move(metrics), scope, executor);
  });
}

}  // namespace foldwise
