#pragma once

#include <concepts>
#include <string>
#include <type_traits>

#include "foldwise/core/job.hpp"

namespace foldwise {

template <class M>
concept Predicts = requires(const M& model, const Matrix& x) { model.predict(x); };

template <class M>
concept GivesProbabilities = requires(const M& model, const Matrix& x) { model.probabilities(x); };

template <class M>
concept GivesMargins = requires(const M& model, const Matrix& x) { model.margins(x); };

template <class E, class T>
concept FitsDataset = requires(const E& estimator, const Dataset<T>& data) { estimator.fit(data); };

template <class E, class T>
concept FitsUnweighted = requires(const E& estimator, const Matrix& x,
                                  const typename T::Target& y) { estimator.fit(x, y); };

template <class E, class T>
concept FitsWeighted = requires(const E& estimator, const Matrix& x, const typename T::Target& y,
                                const Vector& weights) { estimator.fit(x, y, weights); };

template <class E, class T>
concept HasConstFit = FitsDataset<E, T> || FitsUnweighted<E, T> || FitsWeighted<E, T>;

/// The optional hook: prepare once for a dataset and its candidates, then answer batches of splits.
template <class E, class T>
concept Shares = requires(Span<E> candidates, const Job<T>& job) {
  { E::share(candidates, job) } -> std::convertible_to<Work>;
};

/// An estimator whose hook also makes its models, so that a plain fit is the hook on one split.
/// All of foldwise's own are. `Fitted<T>` names the model, and exists for the tasks it supports.
template <class E, class T>
concept NativeEstimator = requires { typename E::template Fitted<T>; } && Shares<E, T>;

namespace detail {

/// Fits in the richest form that the estimator offers, on a Dataset or on its stand-in CopiedRows.
template <Task T, HasConstFit<T> E, template <Task> class Rows>
auto call_fit(const E& estimator, const Rows<T>& data) {
  if constexpr (FitsDataset<E, T>) {
    return estimator.fit(data);
  } else if constexpr (!FitsUnweighted<E, T>) {
    return estimator.fit(data.x(), data.y(), data.weights());
  } else {
    if constexpr (FitsWeighted<E, T>) {
      if (data.has_weights()) return estimator.fit(data.x(), data.y(), data.weights());
    }
    return estimator.fit(data.x(), data.y());
  }
}

// Not decltype(call_fit(...)): that compiles the call, and Eigen's error for a target of the
// wrong scalar type would bury ours.
template <class E, class T>
auto fit_result(const E& estimator, const Dataset<T>& data) {
  if constexpr (FitsDataset<E, T>) {
    return std::type_identity<decltype(estimator.fit(data))>{};
  } else if constexpr (FitsUnweighted<E, T>) {
    return std::type_identity<decltype(estimator.fit(data.x(), data.y()))>{};
  } else {
    return std::type_identity<decltype(estimator.fit(data.x(), data.y(), data.target()))>{};
  }
}

template <class E, class T>
using FitResult = typename decltype(fit_result(std::declval<const E&>(),
                                               std::declval<const Dataset<T>&>()))::type;

template <Predicts M>
using Predicted = ValueOf<
    std::remove_cvref_t<decltype(std::declval<const M&>().predict(std::declval<const Matrix&>()))>>;

}  // namespace detail

/// Integers for classes, and floating-point values for numbers.
template <class M, class T>
concept PredictsTarget = std::integral<detail::Predicted<M>> == std::same_as<T, Classification>;

/// A user's estimator: a const `fit` that returns a model with `predict`.
template <class E, class T>
concept PlainEstimator = HasConstFit<E, T> && Predicts<detail::FitResult<E, T>> &&
                         PredictsTarget<detail::FitResult<E, T>, T>;

template <class E, class T>
concept Estimator = NativeEstimator<E, T> || PlainEstimator<E, T>;

/// What results call the estimator: its name() if it has one.
template <class E>
std::string name_of(const E& estimator) {
  if constexpr (requires { std::string(estimator.name()); }) {
    return std::string(estimator.name());
  } else {
    return "estimator";
  }
}

}  // namespace foldwise
