#pragma once

#include <concepts>
#include <type_traits>

#include "foldwise/core/concepts.hpp"

// Short compile errors. To instantiate one of these types is to fail with the cause in a sentence.
namespace foldwise::detail {

template <class T>
using OtherTask = std::conditional_t<std::same_as<T, Regression>, Classification, Regression>;

/// A Pipeline.
template <class E>
concept HasSteps = requires { typename E::Rest; };

/// A Tuned.
template <class E>
concept HasGrid = requires(const E& estimator) { estimator.grid[0]; };

template <class E, class T>
concept HasMutableFit =
    requires(E& estimator, const Dataset<T>& data) { estimator.fit(data); } ||
    requires(E& estimator, const Matrix& x, const typename T::Target& y) { estimator.fit(x, y); } ||
    requires(E& estimator, const Matrix& x, const typename T::Target& y, const Vector& weights) {
      estimator.fit(x, y, weights);
    };

enum class Fault { no_fit, mutable_fit, no_model, no_predict, mutable_predict, task, step, judge };

/// Why E is no estimator for task T. Pipelines and searches are looked into.
template <class E, class T>
consteval Fault fault_of() {
  if constexpr (HasSteps<E>) {
    if constexpr (Estimator<typename E::Rest, T>) {
      return Fault::step;
    } else {
      return fault_of<typename E::Rest, T>();
    }
  } else if constexpr (HasGrid<E>) {
    using Candidate = std::remove_cvref_t<decltype(std::declval<const E&>().grid[0])>;
    if constexpr (Estimator<Candidate, T>) {
      return Fault::judge;
    } else {
      return fault_of<Candidate, T>();
    }
  } else if constexpr (Estimator<E, OtherTask<T>>) {
    return Fault::task;
  } else if constexpr (!HasConstFit<E, T>) {
    return HasMutableFit<E, T> ? Fault::mutable_fit : Fault::no_fit;
  } else if constexpr (std::is_void_v<FitResult<E, T>>) {
    return Fault::no_model;
  } else if constexpr (requires(FitResult<E, T> model, const Matrix& x) { model.predict(x); }) {
    return Predicts<FitResult<E, T>> ? Fault::task : Fault::mutable_predict;
  } else {
    return Fault::no_predict;
  }
}

template <class E, class T>
struct Mistake {
  static consteval bool is(Fault fault) { return fault == fault_of<E, T>(); }
  static_assert(!is(Fault::no_fit), "foldwise: an estimator needs fit(x, y) or fit(data)");
  static_assert(!is(Fault::mutable_fit), "foldwise: fit must be const, and return a model");
  static_assert(!is(Fault::no_model), "foldwise: fit must return a model, not void");
  static_assert(!is(Fault::no_predict), "foldwise: the model from fit needs predict(x)");
  static_assert(!is(Fault::mutable_predict), "foldwise: the model's predict must be const");
  static_assert(!is(Fault::task), "foldwise: this estimator is for the other task");
  static_assert(!is(Fault::step), "foldwise: a step needs a const fit and transform(x)");
  static_assert(!is(Fault::judge), "foldwise: Tuned's metric does not suit this task or model");
};

template <class M, class T>
struct MetricMistake {
  static constexpr bool built_in = requires { typename M::ForTask; };
  static_assert(!built_in, "foldwise: this metric is for the other task");
  static_assert(built_in, "foldwise: a metric takes (truth, predicted), and perhaps weights");
};

}  // namespace foldwise::detail
