#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <utility>

#include "foldwise/evaluate/choose.hpp"
#include "foldwise/evaluate/weigh.hpp"

namespace foldwise {

/// Ranks candidates using only the rows that it is given: the heart of tuning and of selection.
struct Judge {
  std::string metric;
  double loss_sign = 1;
  /// Scores each prepared candidate on a sample.
  std::function<List<detail::Trial>(const Prepared&, const Sample&)> try_all;
  Demand per_sample;  ///< What one call of try_all asks of the candidates.

  /// What the candidates are asked in all, when each outer split is judged and then refitted.
  Demand demand(Demand outer) const {
    return {outer.splits * (per_sample.splits + 1),
            outer.splits * per_sample.held_out + outer.held_out};
  }
};

/// Judges by the mean of a metric over inner splits.
template <Resampler R, class M>
struct Resampled {
  R resampler;
  M metric;

  template <Task T, class E>
  static constexpr bool suits = DirectedMetricFor<M, T>;
};

/// A way to judge candidates of type E on task T: Resampled, or a criterion such as Bic.
template <class J, class E, class T>
concept JudgeFor = J::template suits<T, E>;

template <Resampler R, class M, Task T>
Judge make_judge(const Resampled<R, M>& by, const Dataset<T>& data) {
  const Scorer scorer = scorer_for<T>(by.metric);
  const auto try_all = [data, scorer, inner = by.resampler](const Prepared& prepared,
                                                            const Sample& sample) {
    for (const Outputs given : prepared.outputs) scorer.require_outputs(given, "a candidate");
    return detail::run_for_scores(prepared, data, inner.plan(data, sample), scorer);
  };
  return {scorer.name(), scorer.loss_sign(), try_all,
          Demand::of(by.resampler.plan(data, data.all_rows()))};
}

template <Criterion C, Task T>
Judge make_judge(const C& criterion, const Dataset<T>& data) {
  const auto try_all = [criterion, data](const Prepared& prepared, const Sample& sample) {
    return detail::trials_by(criterion, detail::weigh(prepared, data, sample));
  };
  return {std::string(criterion.name), 1, try_all, Demand{}};
}

}  // namespace foldwise
