#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "foldwise/core/concepts.hpp"
#include "foldwise/core/turn.hpp"

namespace foldwise {

template <class S>
concept FitsFeatures = requires(const S& step, const Matrix& x) { step.fit(x); };

template <class M>
concept Transforms = requires(const M& model, const Matrix& x) { Matrix(model.transform(x)); };

namespace detail {

/// Fits a step with fit(data), fit(x, y, w), fit(x, y) or fit(x): the first that it offers.
template <Task T, class S>
  requires HasConstFit<S, T> || FitsFeatures<S>
auto fit_step(const S& step, const Dataset<T>& data) {
  const Turn turn(!is_thread_safe(step));
  if constexpr (HasConstFit<S, T>) {
    require(!data.has_weights() || FitsDataset<S, T> || FitsWeighted<S, T>,
            "Pipeline: the data has weights, but a step cannot take them; give it fit(x, y, w)");
    return call_fit(step, data);
  } else {
    return step.fit(data.x());
  }
}

template <class S, class T>
using StepModel = decltype(fit_step(std::declval<const S&>(), std::declval<const Dataset<T>&>()));

/// A step that lets NaN through, or fills it.
template <class S>
concept PassesMissing = S::passes_missing;

/// A step whose fit looks at the schema and at no row. One fit serves every split, without a leak.
template <class S>
concept RowWise = S::row_wise;

template <Transforms M>
Matrix transform_rows(const M& step, const Matrix& x) {
  const Turn turn(!is_thread_safe(step));
  Matrix out = step.transform(x);
  require(out.rows() == x.rows(), "Pipeline: transform gave ", out.rows(), " rows for ", x.rows());
  return out;
}

/// The data with the columns that a fitted step makes of it.
template <Task T, Transforms M>
Dataset<T> transformed(const M& step, const Dataset<T>& data) {
  Matrix x = transform_rows(step, data.x());
  if constexpr (requires { List<Feature>(step.features()); }) {
    return data.with_features(std::move(x), step.features());
  } else {
    auto features =
        x.cols() == data.columns() ? data.schema().features : numbered_features(x.cols());
    for (Feature& feature : features) feature.categories.clear();
    return data.with_features(std::move(x), std::move(features));
  }
}

}  // namespace detail

/// A step of a Pipeline: a const `fit` that returns a model with `transform`.
template <class S, class T>
concept Transformer = Transforms<detail::StepModel<S, T>>;

}  // namespace foldwise
