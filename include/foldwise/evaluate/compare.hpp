#pragma once

#include <concepts>
#include <string>
#include <tuple>
#include <utility>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/evaluate/comparison.hpp"
#include "foldwise/resample/kfold.hpp"
#include "foldwise/score/usual_metrics.hpp"

namespace foldwise {

/// The metric of a task when none is named.
template <Task T>
using DefaultMetric = std::conditional_t<std::same_as<T, Regression>, Mse, Accuracy>;

/// Cross-validates the models on the same splits, ranks them and tests every pair.
/// A model that fails is reported, and takes no part.
template <Task T, Resampler R = KFold, DirectedMetricFor<T> M = DefaultMetric<T>>
Comparison compare(const List<AnyEstimator<T>>& models, const Dataset<T>& data,
                   const R& resampler = {}, const M& metric = {}, const Options& options = {}) {
  detail::require(models.size() >= 2, "compare: the number of models is ", models.size(),
                  ", but it must be at least 2; cross_validate scores one");
  // Equal names, as those of users' estimators are, would make the verdict unreadable.
  const auto names = detail::map(detail::sequence(models.size()), [&](Index i) {
    const std::string& name = models[i].name();
    const bool shared = std::ranges::count(models, name, &AnyEstimator<T>::name) > 1;
    return shared ? detail::text(name, " #", i + 1) : name;
  });
  const List<Run> runs =
      detail::run_candidates(Span<AnyEstimator<T>>(models), names, data, resampler, options);
  return detail::with_executor(
      options, [&](const Executor&) { return Comparison(runs, scorer_for<T>(metric)); });
}

namespace detail {

/// The place of the first Dataset among `Arguments`, or their number if there is none.
template <class... Arguments>
constexpr std::size_t data_place() {
  std::size_t place = 0;
  (void)((std::derived_from<Arguments, Data> || (++place, false)) || ...);
  return place;
}

/// Two or more models, then a Dataset.
template <class... Arguments>
concept ModelsThenData =
    data_place<Arguments...>() >= 2 && data_place<Arguments...>() < sizeof...(Arguments);

}  // namespace detail

/// compare(models..., data, resampler, metric, options), of which the last three are optional.
template <class... Arguments>
  requires detail::ModelsThenData<Arguments...>
Comparison compare(const Arguments&... arguments) {
  constexpr std::size_t count = detail::data_place<Arguments...>();
  const auto all = std::tie(arguments...);
  using T = decltype(detail::task_of(std::get<count>(all)));
  return [&]<std::size_t... model, std::size_t... rest>(std::index_sequence<model...>,
                                                        std::index_sequence<rest...>) {
    return compare(List<AnyEstimator<T>>{AnyEstimator<T>(std::get<model>(all))...},
                   std::get<count + rest>(all)...);
  }(std::make_index_sequence<count>{}, std::make_index_sequence<sizeof...(Arguments) - count>{});
}

}  // namespace foldwise
