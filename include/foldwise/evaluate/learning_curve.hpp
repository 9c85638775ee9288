#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "foldwise/evaluate/curve_scores.hpp"
#include "foldwise/resample/kfold.hpp"

namespace foldwise {

/// The training sizes of a learning curve.
struct Sizes {
  /// Ascending, and at most the smallest training set; `unlimited` is every training row.
  List<Index> rows = {};
  Index points = 8;        ///< Without `rows`: at most this many, in equal ratios up to every row.
  std::uint64_t seed = 0;  ///< Orders each split's rows.
};

/// Scores against the number of training rows, for several models on the same subsets.
struct LearningCurve {
  struct Line {
    std::string name = {};
    List<CurvePoint> points = {};  ///< One per entry of `rows`.
  };

  std::string metric = {};
  Better better = Better::lower;
  std::string resampler = {};  ///< Such as "10-fold".
  List<double> rows = {};      ///< The training rows at each point, averaged over the splits.
  List<Line> lines = {};       ///< One per model, in the order given.
};

namespace detail {

/// One split's training rows in a random order, of which every beginning is a stratified sample.
class NestedSubsets {
 public:
  NestedSubsets(const Data& data, Sample train, Random random)
      : train_(data.weighted_rows(std::move(train))), rows_before_(train_.size()) {
    const Units units(data, train_);
    const Strata strata(data, train_, Stratify::classes, Strata::coarse_bin(train_));
    Row before = 0;
    for (const Index unit : stratified_order(units, strata, random)) {
      for (const Row place : units.places(unit)) rows_before_[place] = before;
      before += static_cast<Row>(units.places(unit).size());
    }
  }

  /// The first `size` rows, and the rest of the group or copies that the last belongs to.
  Sample first(Index size) const {
    Sample rows;
    for (Index place = 0; place < train_.size(); ++place) {
      if (rows_before_[place] < size) rows.push_back(train_[place]);
    }
    return rows;
  }

 private:
  Sample train_;
  List<Row> rows_before_;
};

inline List<Index> training_sizes(const Sizes& sizes, const Data& data, const Plan& plan) {
  Index most = unlimited;
  for (Index split = 0; split < plan.size(); ++split) {
    most = std::min(most, data.weighted_rows(plan.train(split)).size());
  }
  for (Index i = 0; i < sizes.rows.size(); ++i) {
    const Index size = sizes.rows[i];
    require(size >= 1 && (size <= most || size == unlimited), "learning_curve: a size is ", size,
            ", but the smallest training set allows 1 to ", most);
    require(i == 0 || size > sizes.rows[i - 1], "learning_curve: the size ", size, " follows ",
            sizes.rows[std::max<Index>(i - 1, 0)], ", but sizes must ascend");
  }
  if (!sizes.rows.empty()) return sizes.rows;
  require(sizes.points >= 2 && sizes.points <= 1000, "learning_curve: points = ", sizes.points,
          ", but it must be 2 to 1000");
  const Index enough = std::max({Index{10}, 2 * data.classes(), most / 100});
  const double least = real(std::min(enough, divide_up(most, 2)));
  List<Index> rows = map(sequence(sizes.points - 1), [&](Index i) -> Index {
    return std::lround(least * std::pow(real(most) / least, real(i) / real(sizes.points - 1)));
  });
  std::erase(rows, most);
  rows.push_back(unlimited);
  return sorted_distinct(std::move(rows));
}

inline LearningCurve learning_curve_of(const Prepared& prepared, const List<std::string>& names,
                                       const Data& data, const Plan& plan, const Scorer& scorer,
                                       const List<Index>& sizes, std::uint64_t seed,
                                       const Options& options) {
  require_outputs(scorer, prepared, names);
  LearningCurve curve{scorer.name(), scorer.info().better, plan.name()};
  auto scores = map(sizes, [&](Index) {
    return CurveScores(prepared, data, plan, scorer, sizes.size() * names.size());
  });
  List<List<double>> rows(sizes.size(), List<double>(plan.size()));
  ProgressMeter meter(options, plan.size());
  CurveScores::in_batches(prepared, plan, [&](Index first, const Plan& batch) {
    const auto subsets = map(sequence(batch.size()), [&](Index split) {
      return NestedSubsets(data, batch.train(split), Random(seed, first + split));
    });
    for (Index i = 0; i < sizes.size(); ++i) {
      const auto trains =
          share_value(map(subsets, [&](const NestedSubsets& all) { return all.first(sizes[i]); }));
      Plan smaller(plan.name(), plan.base(), [trains](Index split) { return (*trains)[split]; });
      for (Index split = 0; split < batch.size(); ++split) {
        smaller.add(batch.test(split));
        rows[i][first + split] = real((*trains)[split].size());
      }
      scores[i].add(first, smaller);
      meter.advance(real(batch.size()) / real(sizes.size()));
    }
  });
  curve.rows = map(rows, [](Span<double> by_split) { return spread_of(by_split).mean; });
  for (const std::string& name : names) curve.lines.push_back({name});
  for (const CurveScores& at_size : scores) {
    const List<CurvePoint> points = at_size.points();
    for (Index i = 0; i < names.size(); ++i) curve.lines[i].points.push_back(points[i]);
  }
  // Too few rows may fail a model, and that is a finding. Failing at every size is an error.
  for (const LearningCurve::Line& line : curve.lines) {
    if (!std::ranges::all_of(line.points, [](const auto& at) { return at.failure.has_value(); })) {
      continue;
    }
    const Failure& failure = *line.points.back().failure;
    failure.raise(text(line.name, " failed at every size; on split ", failure.split, ": "));
  }
  return curve;
}

}  // namespace detail

/// Fits each model on nested, stratified subsets of each split's training rows, and scores it on
/// the split's test rows. For models of several kinds, pass a List<AnyEstimator<T>>.
template <Task T, Estimator<T> E, MetricFor<T> M, Resampler R = KFold>
LearningCurve learning_curve(const List<E>& models, const Dataset<T>& data, const M& metric,
                             const R& resampler = {}, const Sizes& sizes = {},
                             const Options& options = {}) {
  using namespace detail;
  require(!models.empty(), "learning_curve: there are no models, but it needs at least one");
  return with_executor(options, [&](const Executor& executor) {
    const Plan plan = resampler.plan(data, data.all_rows());
    const List<Index> rows = training_sizes(sizes, data, plan);
    const Job<T> job{data, executor, CurveScores::demand(plan, rows.size())};
    return learning_curve_of(Prepared::of(Span<E>(models), job), map(models, name_of<E>), data,
                             plan, scorer_for<T>(metric), rows, sizes.seed, options);
  });
}

template <Task T, Estimator<T> E, MetricFor<T> M, Resampler R = KFold>
LearningCurve learning_curve(const E& model, const Dataset<T>& data, const M& metric,
                             const R& resampler = {}, const Sizes& sizes = {},
                             const Options& options = {}) {
  return learning_curve(List<E>(1, model), data, metric, resampler, sizes, options);
}

}  // namespace foldwise
