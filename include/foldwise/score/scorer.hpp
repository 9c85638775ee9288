#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "foldwise/core/numeric/simd.hpp"
#include "foldwise/score/summary.hpp"
#include "foldwise/score/user_metric.hpp"

namespace foldwise {

/// Any metric, behind one type. It is what results and searches work with.
class Scorer {
 public:
  template <class M>
    requires RowMetric<M> || SetMetric<M>
  explicit Scorer(M value) {
    const auto metric = std::make_shared<const M>(std::move(value));
    info_ = metric->info();  // Its name may point into the metric, which the functions keep alive.
    if constexpr (RowMetric<M>) {
      of_each_row_ = [metric](const Scored rows, double* out) {
        // Four are read before any is written, so that the compiler may use vectors.
        Index i = 0;
        for (double four[4]; i + 4 <= rows.size(); i += 4) {
          detail::unrolled<4>([&](Index k) { four[k] = metric->of_row(rows, i + k); });
          detail::unrolled<4>([&](Index k) { out[i + k] = four[k]; });
        }
        for (; i < rows.size(); ++i) out[i] = metric->of_row(rows, i);
      };
    } else {
      of_rows_ = [metric](const Scored& rows) { return Score(metric->of_rows(rows)); };
    }
    if constexpr (requires { M::finish(0.0); }) finish_ = &M::finish;
    if constexpr (requires { M::unpoolable; }) unpoolable_ = M::unpoolable;
  }

  const MetricInfo& info() const { return info_; }
  std::string name() const { return std::string(info_.name); }
  /// Scores times this are losses: lower is better.
  double loss_sign() const { return info_.better == Better::lower ? 1 : -1; }
  /// Why there is no pooled score if a split has none, or empty if that does not matter.
  std::string_view unpoolable() const { return unpoolable_; }

  /// The outputs worth computing for this metric.
  Outputs wanted() const { return info_.needs == Needs::nothing ? Outputs{} : Outputs::all(); }

  bool can_score(Outputs given) const {
    return info_.needs == Needs::nothing ||
           (info_.needs != Needs::margins && given.probabilities) ||
           (info_.needs != Needs::probabilities && given.margins);
  }
  void require_outputs(Outputs given, std::string_view model) const {
    detail::require(can_score(given), info_.name, " needs ",
                    info_.needs == Needs::margins ? "margins" : "probabilities", ", which ", model,
                    " does not give; choose another metric");
  }

  /// Whether the metric is finish(the weighted mean of a value per row).
  bool by_row() const { return of_each_row_ != nullptr; }
  Vector of_each_row(const Scored& rows) const {
    Vector values(rows.size());
    of_each_row_(rows, values.data());
    return values;
  }
  double finish(double mean) const { return finish_ != nullptr ? finish_(mean) : mean; }
  bool finishes() const { return finish_ != nullptr; }

  /// The score of rows whose values by row are known.
  Score of_row_values(const Scored& rows, const double* values) const {
    if (!rows.weighted() && rows.size() > 0) {
      return finish(detail::sum_of({values, rows.size()}, std::identity{}) /
                    detail::real(rows.size()));
    }
    double sum = 0;
    double weight = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      if (rows.weight(i) == 0) continue;
      sum += rows.weight(i) * values[i];
      weight += rows.weight(i);
    }
    return weight > 0 ? Score(finish(sum / weight)) : Score::undefined(no_rows);
  }

  Score operator()(const Scored& rows) const {
    if (by_row()) return of_row_values(rows, of_each_row(rows).data());
    for (Index i = 0; i < rows.size(); ++i) {
      if (rows.weight(i) > 0) return of_rows_(rows);
    }
    return Score::undefined(no_rows);
  }

  static constexpr std::string_view no_rows = "no held-out row has any weight";

 private:
  MetricInfo info_;
  std::function<void(Scored, double*)> of_each_row_;
  std::function<Score(const Scored&)> of_rows_;
  double (*finish_)(double) = nullptr;
  std::string_view unpoolable_;
};

namespace detail {

template <class M>
inline constexpr bool is_user_metric = false;
template <class Function>
inline constexpr bool is_user_metric<Metric<Function>> = true;

}  // namespace detail

template <class M, class T>
concept BuiltForTask = std::same_as<typename M::ForTask, T>;

/// A metric that says whether higher is better, as a search needs.
template <class M, class T>
concept DirectedMetricFor =
    BuiltForTask<M, T> || std::same_as<M, Scorer> || detail::is_user_metric<M>;

/// Those, or a bare function.
template <class M, class T>
concept MetricFor = DirectedMetricFor<M, T> || MetricFunction<M, T>;

template <Task T, MetricFor<T> M>
Scorer scorer_for(const M& metric) {
  if constexpr (detail::is_user_metric<M>) {
    static_assert(MetricFunction<decltype(metric.function), T>,
                  "a metric takes (truth, predicted) or (truth, predicted, weights)");
    return Scorer(detail::BoundMetric<decltype(metric.function), T>{metric});
  } else if constexpr (DirectedMetricFor<M, T>) {
    return Scorer(metric);
  } else {
    return scorer_for<T>(Metric<std::decay_t<M>>{.function = metric});
  }
}

}  // namespace foldwise
