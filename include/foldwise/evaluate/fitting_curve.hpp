#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>

#include "foldwise/evaluate/choose.hpp"
#include "foldwise/evaluate/curve_scores.hpp"
#include "foldwise/evaluate/search_by_criterion.hpp"
#include "foldwise/resample/kfold.hpp"

namespace foldwise {

/// Training and held-out scores against a model's complexity.
struct FittingCurve {
  struct Point : CurvePoint {
    std::string label = {};               ///< The field's value as text, such as "5".
    double value = detail::not_a_number;  ///< And as a number, if it is one.
    /// Of the candidate fitted on all rows; NaN if it has no likelihood. Lower is better.
    double bic = detail::not_a_number;
    double aic = detail::not_a_number;
    double mdl = detail::not_a_number;
  };

  std::string model = {};
  std::string field = {};  ///< What varies, such as "k"; "candidate" if it is not one field.
  std::string metric = {};
  Better better = Better::lower;
  std::string resampler = {};  ///< Such as "10-fold".
  List<Point> points = {};     ///< In the grid's order.
  Index best = 0;              ///< The point with the best held-out mean, which flatters it.
  /// The first point within one standard error of the best, or the best if one split is scored.
  Index within_one_error = 0;

  /// The first point with the lowest of a criterion, such as &Point::bic; -1 if none has it.
  Index lowest(double Point::* criterion) const {
    Index found = -1;
    for (Index i = 0; i < points.size(); ++i) {
      if (detail::is_nan(points[i].*criterion)) continue;
      if (found < 0 || points[i].*criterion < points[found].*criterion) found = i;
    }
    return found;
  }
  bool has_criteria() const { return lowest(&Point::bic) >= 0 || lowest(&Point::mdl) >= 0; }
};

namespace detail {

/// Names the field and each point's value from labels such as "k=5:vote=distance".
inline void label_points(FittingCurve& curve, const List<std::string>& labels) {
  const auto settings = map(labels, [](std::string_view label) {
    List<std::string_view> parts;
    for (std::size_t from = 0, to = 0; to != std::string_view::npos; from = to + 1) {
      to = label.find(':', from);
      parts.push_back(label.substr(from, to - from));
    }
    return parts;
  });
  const auto everywhere = [&](std::string_view part) {
    return std::ranges::all_of(settings,
                               [&](const auto& all) { return std::ranges::count(all, part) > 0; });
  };
  curve.field = "candidate";
  for (Index i = 0; i < labels.size(); ++i) curve.points[i].label = labels[i];
  List<std::string_view> own;
  for (auto parts : settings) {
    const std::string_view last = parts.back();
    std::erase_if(parts, everywhere);
    if (parts.size() > 1) return;
    own.push_back(parts.empty() ? last : parts[0]);
  }
  const std::string_view prefix = own[0].substr(0, own[0].find('=') + 1);
  const auto of_field = [&](std::string_view part) { return part.starts_with(prefix); };
  if (prefix.empty() || !std::ranges::all_of(own, of_field)) return;
  curve.field = prefix.substr(0, prefix.size() - 1);
  for (Index i = 0; i < labels.size(); ++i) {
    FittingCurve::Point& point = curve.points[i];
    point.label = own[i].substr(prefix.size());
    const char* end = point.label.data() + point.label.size();
    if (std::from_chars(point.label.data(), end, point.value).ptr != end)
      point.value = not_a_number;
  }
}

inline FittingCurve fitting_curve_of(const Prepared& prepared, const std::string& model,
                                     const List<std::string>& labels, const Data& data,
                                     const Plan& plan, const Scorer& scorer,
                                     const Options& options) {
  require_outputs(scorer, prepared, labels);
  CurveScores scores(prepared, data, plan, scorer, labels.size());
  ProgressMeter meter(options, plan.size());
  CurveScores::in_batches(prepared, plan, [&](Index first, const Plan& batch) {
    scores.add(first, batch);
    meter.advance(real(batch.size()));
  });
  FittingCurve curve{model, "", scorer.name(), scorer.info().better, plan.name()};
  List<Trial> trials;
  for (CurvePoint& point : scores.points()) {
    trials.push_back({point.held_out.splits, point.failure, point.held_out.why_undefined});
    curve.points.push_back({std::move(point)});
  }
  label_points(curve, labels);
  const auto chosen = [&](Rule rule) {
    return choose(trials, labels, scorer.loss_sign(), rule, scorer.name()).candidate;
  };
  curve.best = chosen(Rule::best);
  const bool has_spread = !is_nan(curve.points[curve.best].held_out.sigma);
  curve.within_one_error = has_spread ? chosen(Rule::one_standard_error) : curve.best;
  return curve;
}

/// A model chosen at run time may turn out to have no likelihood, and then it gets none.
inline void add_criteria(FittingCurve& curve, const List<Weighed>& candidates) {
  for (Index i = 0; i < candidates.size(); ++i) {
    if (candidates[i].failure) continue;
    curve.points[i].bic = Bic::of(candidates[i].evidence);
    curve.points[i].aic = Aic::of(candidates[i].evidence);
    curve.points[i].mdl = Mdl::of(candidates[i].evidence);
  }
}

}  // namespace detail

/// Scores every candidate of `grid` on each split's test rows and on its training rows. List the
/// simplest first. A candidate that fails is reported, and cannot be the best.
template <Task T, Estimator<T> E, DirectedMetricFor<T> M, Resampler R = KFold>
FittingCurve fitting_curve(const Grid<E>& grid, const Dataset<T>& data, const M& metric,
                           const R& resampler = {}, const Options& options = {}) {
  using namespace detail;
  return with_executor(options, [&](const Executor& executor) {
    const Plan plan = resampler.plan(data, data.all_rows());
    const auto prepared =
        Prepared::of(Span<E>(grid.candidates()), Job<T>{data, executor, CurveScores::demand(plan)});
    FittingCurve curve = fitting_curve_of(prepared, grid.name(), grid.labels(), data, plan,
                                          scorer_for<T>(metric), options);
    if constexpr (GivesEvidence<E, T>) add_criteria(curve, weigh(prepared, data, data.all_rows()));
    return curve;
  });
}

}  // namespace foldwise
