#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "foldwise/evaluate/engine.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "foldwise/score/no_information.hpp"

namespace foldwise {

/// Efron and Tibshirani's estimates of how a model will score on new rows.
struct BootstrapError {
  std::string model = {};
  std::string metric = {};
  double apparent = detail::not_a_number;  ///< Fitted and scored on all rows: too good.
  /// Each row scored by the draws that left it out. They saw 63% of the rows, so it is too bad.
  double out_of_bag = detail::not_a_number;
  double point632 = detail::not_a_number;       ///< 0.368 apparent + 0.632 out_of_bag.
  double point632_plus = detail::not_a_number;  ///< Nearer out_of_bag, the more the model overfits.
  double no_information = detail::not_a_number;  ///< With the targets paired with rows at random.
  double overfitting = detail::not_a_number;     ///< From 0 (none) to 1 (memorising).
  Index draws = 0;
  Index undefined = 0;  ///< Draws without a score, such as those that left no row out.
  std::string why_undefined = {};
  Index rows = 0;          ///< Of positive weight.
  Index rows_covered = 0;  ///< Those that were out of bag at least once.

  /// What a reader should know, a sentence each.
  List<std::string> notes() const {
    using detail::text;
    List<std::string> notes;
    if (undefined > 0)
      notes.push_back(
          text(undefined, " of ", draws, " draws have no ", metric, ": ", why_undefined));
    if (rows_covered < rows)
      notes.push_back(text(rows_covered, " of ", rows, " rows were out of bag at least once"));
    return notes;
  }
};

namespace detail {

/// Fills in the .632 and .632+ estimates from the three scores. A loss is a score times `sign`.
inline void blend(BootstrapError& error, double sign) {
  error.point632 = 0.368 * error.apparent + 0.632 * error.out_of_bag;
  if (is_nan(error.point632) || is_nan(error.no_information)) return;
  const double room = sign * (error.no_information - error.apparent);
  const double gap = std::min(sign * (error.out_of_bag - error.apparent), room);
  const double rate = error.overfitting = gap > 0 ? (gap < room ? gap / room : 1) : 0;
  error.point632_plus =
      error.point632 + (rate > 0 ? sign * gap * 0.368 * 0.632 * rate / (1 - 0.368 * rate) : 0);
}

/// Gathers one candidate's out-of-bag scores by one metric, a batch of draws at a time.
class OutOfBagScores {
 public:
  OutOfBagScores(const Data& data, const Scorer& scorer)
      : data_(&data), scorer_(&scorer), sums_(data.rows(), 0.0), counts_(data.rows(), 0) {}

  void add(const Truth& truth, const Predictions& predictions) {
    const Summary summary = truth.score(predictions, *scorer_, false);
    by_draw_.append(Span<double>(summary.splits.data(), summary.splits.size()));
    if (why_undefined_.empty()) why_undefined_ = summary.why_undefined;
    const Span<Row> rows = truth.plan().test_rows();
    for (const Row row : rows) ++counts_[row];
    if (!scorer_->by_row()) return;
    const Vector values = scorer_->of_each_row(truth.beside(predictions));
    for (Index i = 0; i < rows.size(); ++i) sums_[rows[i]] += values[i];
  }

  /// `fitted` is what the model fitted on all rows predicts for them.
  BootstrapError finish(const Predictions& fitted, std::uint64_t seed) const {
    const Vector weights = data_->weights();
    const Scored all(fitted, data_->target().data(),
                     data_->has_weights() ? weights.data() : nullptr, data_->schema());
    const Spread draws = spread_of(to_vector(by_draw_));
    BootstrapError error{.metric = scorer_->name(),
                         .draws = by_draw_.size(),
                         .undefined = by_draw_.size() - draws.count,
                         .why_undefined = why_undefined_};
    double sum = 0;
    double weight = 0;
    for (const Row row : data_->weighted_rows(data_->all_rows())) {
      ++error.rows;
      if (counts_[row] == 0) continue;
      ++error.rows_covered;
      sum += weights[row] * sums_[row] / real(counts_[row]);
      weight += weights[row];
    }
    if (scorer_->by_row()) {
      error.apparent = mean_of_rows(all, scorer_->of_each_row(all));
      error.out_of_bag = weight > 0 ? sum / weight : not_a_number;
      error.no_information = mean_over_pairs(*data_, fitted, *scorer_);
    } else {
      error.apparent = (*scorer_)(all).value;
      error.out_of_bag = draws.mean;
      error.no_information = mean_over_shuffles(*data_, fitted, *scorer_, seed);
    }
    blend(error, scorer_->loss_sign());
    // The root of an RMSE is taken last.
    for (double* score : {&error.apparent, &error.out_of_bag, &error.no_information,
                          &error.point632, &error.point632_plus}) {
      *score = scorer_->finish(*score);
    }
    return error;
  }

 private:
  const Data* data_;
  const Scorer* scorer_;
  List<double> sums_;
  List<Index> counts_;
  List<double> by_draw_;
  std::string why_undefined_;
};

/// A result per candidate and metric, the metrics fastest, all from the same draws.
template <Task T, Estimator<T> E>
List<BootstrapError> bootstrap_errors(Span<E> candidates, const Dataset<T>& data,
                                      const List<Scorer>& scorers, const Bootstrap& how,
                                      const Options& options) {
  return with_executor(options, [&](const Executor& executor) {
    const Plan plan = how.plan(data, data.weighted_rows(data.all_rows()));
    const auto prepared = Prepared::of(candidates, Job<T>{data, executor, Demand::of(plan)});
    const auto slot_of = [&](Index i) { return i / scorers.size(); };
    auto tallies = map(sequence(candidates.size() * scorers.size()), [&](Index i) {
      const Scorer& scorer = scorers[i % scorers.size()];
      scorer.require_outputs(prepared.outputs[slot_of(i)], name_of(candidates[slot_of(i)]));
      return OutOfBagScores(data, scorer);
    });
    const auto fit_all = [&](const Plan& splits, const auto& where, ProgressMeter* meter) {
      Outcome outcome = run(prepared, splits, prepared.request(), meter);
      for (Index slot = 0; slot < candidates.size(); ++slot) {
        if (const Failure* failure = outcome.failure(slot))
          failure->raise(
              text(name_of(candidates[slot]), " failed on ", where(failure->split), ": "));
      }
      return outcome;
    };
    const Outcome whole = fit_all(
        Plan::single(plan.base(), data.all_rows()), [](Index) { return "all rows"; }, nullptr);
    ProgressMeter meter(options, plan.size());
    const auto test_size = [&](Index draw) { return plan.test(draw).size(); };
    for_each_batch(plan, Index{1} << 21, test_size, [&](Index first, const Plan& batch) {
      const Outcome outcome =
          fit_all(batch, [&](Index draw) { return text("draw ", first + draw); }, &meter);
      const Truth truth(data, batch);
      for (Index i = 0; i < tallies.size(); ++i)
        tallies[i].add(truth, outcome.predictions(slot_of(i)));
    });
    meter.finish();
    return map(sequence(tallies.size()), [&](Index i) {
      BootstrapError error = tallies[i].finish(whole.predictions(slot_of(i)), how.seed);
      error.model = name_of(candidates[slot_of(i)]);
      return error;
    });
  });
}

}  // namespace detail

/// The out-of-bag, .632 and .632+ estimates of `metric`. A fit that fails throws, naming the draw.
template <Task T, Estimator<T> E, DirectedMetricFor<T> M>
BootstrapError bootstrap_error(const E& estimator, const Dataset<T>& data, const M& metric,
                               const Bootstrap& how = {}, const Options& options = {}) {
  return detail::bootstrap_errors(Span<E>(&estimator, 1), data, {scorer_for<T>(metric)}, how,
                                  options)[0];
}

}  // namespace foldwise
