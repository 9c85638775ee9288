#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "foldwise/evaluate/engine.hpp"
#include "foldwise/resample/kfold.hpp"

namespace foldwise {

/// How `importance` shuffles each column.
struct Permutations {
  Index repeats = 5;  ///< At least 1.
  std::uint64_t seed = 0;
};

/// How much the fold models rely on each column.
struct Importance {
  struct Column {
    std::string name = {};
    /// How much worse each split's held-out score is with the column shuffled, averaged over the
    /// repeats. Positive means that the column helps, whichever way the metric runs.
    Summary loss = {};
    Index chosen = 0;  ///< The splits whose model uses the column.
  };

  std::string model = {};
  std::string resampler = {};  ///< Such as "10-fold".
  Summary held_out = {};       ///< With nothing shuffled.
  List<Column> columns = {};   ///< In the order of the data.

  Index splits() const { return held_out.splits.size(); }

  /// The places of the columns, the most important first.
  List<Index> ranking() const {
    List<Index> order = detail::sequence(columns.size());
    detail::sort_by(order, [&](Index j) {
      return detail::is_nan(columns[j].loss.mean) ? detail::infinity : -columns[j].loss.mean;
    });
    return order;
  }
};

namespace detail {

/// For each repeat, the row that lends its value to each held-out place of the plan. Values move
/// between splits: a shuffle within one held-out row, or one group, might change nothing.
inline List<List<Row>> donor_rows(const Data& data, const Plan& plan,
                                  const Permutations& shuffles) {
  require(shuffles.repeats >= 1 && shuffles.repeats <= 10'000,
          "importance: repeats = ", shuffles.repeats, ", but it must be 1 to 10000");
  const Span<Row> tested = plan.test_rows();
  List<Index> places = sequence(tested.size());
  std::erase_if(places, [&](Index place) { return data.weight(tested[place]) == 0; });
  require(places.size() >= 2, "importance: ", places.size(),
          " rows are held out, but a shuffle needs at least 2");
  return map(sequence(shuffles.repeats), [&](Index repeat) {
    List<Index> shuffled = places;
    // Resamplers take the streams from 0 up, and the shuffle must not repeat theirs.
    Random(shuffles.seed, -1 - repeat).shuffle(shuffled);
    List<Row> donors = tested.copy();
    for (Index i = 0; i < places.size(); ++i) donors[places[i]] = tested[shuffled[i]];
    return donors;
  });
}

inline Importance importance_of(const Prepared& prepared, const std::string& name, const Data& data,
                                const Plan& plan, const Scorer& scorer,
                                const Permutations& shuffles, const Options& options) {
  scorer.require_outputs(prepared.outputs[0], name);
  const List<List<Row>> donors = donor_rows(data, plan, shuffles);
  const Summary blank{.metric = scorer.name(), .splits = Vector::Zero(plan.size())};
  Importance result{name, plan.name()};
  for (const Feature& feature : data.schema().features) {
    result.columns.push_back({feature.name, blank});
  }
  const Request request = prepared.request(scorer.wanted(), true);
  Predictions held_out(plan.test_rows().size(), data.classes(), request.outputs[0]);
  ProgressMeter meter(options, plan.size());

  const auto add_batch = [&](Index first, const Plan& batch) {
    const Outcome outcome = run(prepared, batch, request);
    if (const Failure* failure = outcome.failure(0)) {
      failure->on_split(first + failure->split).raise_for(name);
    }
    held_out.copy_rows(plan.offset(first), outcome.predictions(0), 0, batch.test_rows().size());
    const auto used = map(sequence(batch.size()),
                          [&](Index split) { return outcome.model(0, split)->used_columns(); });
    for (const List<Index>& columns : used) {
      for (const Index j : columns) ++result.columns[j].chosen;
    }
    prepared.executor.for_each(batch.size(), [&](Index split) {
      const Span<Row> test = batch.test(split);
      const Truth truth(data, batch.select({split}));
      const Matrix x = gather(data.x(), test);
      const auto loss_on = [&](const Matrix& rows) {
        Predictions out(test.size(), data.classes(), request.outputs[0]);
        if (!test.empty()) outcome.model(0, split)->fill(rows, out, 0);
        return scorer.loss_sign() * scorer(truth.beside(out)).value;
      };
      const double intact = loss_on(x);
      const auto loss = [&](Index j) -> double& {
        return result.columns[j].loss.splits[first + split];
      };
      if (!is_finite(intact)) {
        for (Index j = 0; j < data.columns(); ++j) loss(j) = not_a_number;
        return;
      }
      prepared.executor.for_ranges(used[split].size(), 8, [&](Index from, Index count) {
        Matrix shuffled = x;
        for (const Index j : Span<Index>(used[split]).slice(from, count)) {
          const double* column = data.x().data() + j * data.rows();
          for (const Span<Row> lent : donors) {
            gather(column, lent.slice(plan.offset(first + split), test.size()), &shuffled(0, j));
            loss(j) += (loss_on(shuffled) - intact) / real(donors.size());
          }
          gather(column, test, &shuffled(0, j));
        }
      });
    });
    meter.advance(real(batch.size()));
  };
  for_each_batch(plan, 64, [](Index) { return 1; }, add_batch);

  result.held_out = Truth(data, plan).score(held_out, scorer, true);
  summarize(result.held_out, Detail::full);
  for (Importance::Column& column : result.columns) {
    summarize(column.loss, Detail::full);
    if (column.loss.undefined == 0) continue;
    column.loss.why_undefined = result.held_out.undefined > 0
                                    ? result.held_out.why_undefined
                                    : "a score is infinite, or a shuffle leaves it undefined";
  }
  return result;
}

}  // namespace detail

/// Fits `estimator` on each split, and measures how its held-out score suffers when one column is
/// shuffled among the held-out rows. No model is refitted.
template <Task T, Estimator<T> E, DirectedMetricFor<T> M, Resampler R = KFold>
Importance importance(const E& estimator, const Dataset<T>& data, const M& metric,
                      const R& resampler = {}, const Permutations& permutations = {},
                      const Options& options = {}) {
  return detail::with_executor(options, [&](const Executor& executor) {
    const Plan plan = resampler.plan(data, data.all_rows());
    const Job<T> job{data, executor, Demand::of(plan)};
    return detail::importance_of(Prepared::of(Span<E>(&estimator, 1), job), name_of(estimator),
                                 data, plan, scorer_for<T>(metric), permutations, options);
  });
}

}  // namespace foldwise
