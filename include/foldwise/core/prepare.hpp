#pragma once

#include <type_traits>
#include <utility>

#include "foldwise/core/diagnosis.hpp"
#include "foldwise/core/plain_fits.hpp"

namespace foldwise {
namespace detail {

/// An estimator made of others. It leaves gaps and categories to them, or to its own steps.
template <class E>
concept Composite = E::composite;

/// An estimator that does the work of Job::preparation itself, and so still shares behind it.
template <class E>
concept TakesPreparation = E::takes_preparation;

/// A hook that answers each split in the same bits, whichever others it is asked for.
template <class E>
concept IndependentSplits = E::independent_splits;

template <class E, class T>
constexpr Sharing sharing_of() {
  if (!Shares<E, T>) return Sharing::none;
  if (Composite<E>) return HasSteps<E> ? Sharing::as_steps : Sharing::as_parts;
  return IndependentSplits<E> ? Sharing::within_splits : Sharing::across_splits;
}

/// Refuses gaps and categories, unless the estimator leaves them to its parts.
template <class E>
void require_columns_taken(const E& estimator, const Data& data, Preparation preparation = {}) {
  if constexpr (!Composite<E>) {
    if (!preparation.impute) data.require_complete(name_of(estimator));
    data.require_numeric(name_of(estimator));
  }
}

/// A user's hook. One that is not thread-safe prepares and answers in a turn of its own.
template <Task T, Shares<T> E>
Work call_hook(Span<E> candidates, const Job<T>& job) {
  bool takes_turns = false;
  for (const E& candidate : candidates) takes_turns = takes_turns || !is_thread_safe(candidate);
  const Turn preparing(takes_turns);
  return [work = Work(E::share(candidates, job)), takes_turns](const Plan& plan, Outcome& outcome) {
    const Turn answering(takes_turns);
    work(plan, outcome);
  };
}

}  // namespace detail

/// The type of the model that foldwise makes by fitting E for task T.
template <class E, Task T>
  requires Estimator<E, T>
using ModelOf = typename detail::ModelTypeOf<E, T>::type;

/// Calls the candidates' hook, or stands in for it with plain fits.
template <Task T, Estimator<T> E>
Work prepare(Span<E> candidates, const Job<T>& job) {
  detail::require_columns_taken(candidates[0], job.data, job.preparation);
  return job.executor.place(detail::sharing_of<E, T>(), job.data, [&]() -> Work {
    if constexpr (NativeEstimator<E, T>) {
      return E::share(candidates, job);
    } else if constexpr (Shares<E, T>) {
      return detail::by_models(detail::make_work<detail::PlainFits<E, T>>(candidates, job),
                               detail::call_hook(candidates, job));
    } else {
      return detail::make_work<detail::PlainFits<E, T>>(candidates, job);
    }
  });
}

/// Candidates with the work that they share: all that the engine knows of an estimator.
struct Prepared {
  Work work;
  List<Outputs> outputs;  ///< What each candidate gives.
  Index classes = 0;
  Executor executor;

  template <Task T, Estimator<T> E>
  static Prepared of(Span<E> candidates, const Job<T>& job) {
    return {prepare(candidates, job), detail::map(candidates, detail::declared_outputs<T, E>),
            job.data.classes(), job.executor};
  }

  /// Asks for those of the `wanted` outputs that each candidate gives.
  Request request(Outputs wanted = Outputs::all(), bool models = false) const {
    return {detail::sequence(outputs.size()),
            detail::map(outputs, [&](Outputs given) { return given & wanted; }), models};
  }
};

namespace detail {

template <Task T>
Dataset<T> as_dataset(const Dataset<T>& data) {
  return data;
}

template <EigenDense X, PerRow Y>
auto as_dataset(const X& x, const Y& y) {
  if constexpr (std::integral<ValueOf<Y>>) {
    return classification(x, y);
  } else {
    return regression(x, y);
  }
}

template <EigenDense X, PerRow Y, PerRow Weights>
auto as_dataset(const X& x, const Y& y, const Weights& weights) {
  return as_dataset(x, y).with_weights(weights);
}

template <Task T>
T task_of(const Dataset<T>&);

template <class... Input>
using TaskOf = decltype(task_of(as_dataset(std::declval<const Input&>()...)));

}  // namespace detail

/// Fits any estimator on all of `data`.
template <Task T, Estimator<T> E>
ModelOf<E, T> fit(const E& estimator, const Dataset<T>& data, const Options& options = {}) {
  const ModelPointer model = detail::with_executor(options, [&](const Executor& executor) {
    const Plan plan = Plan::single(data.all_rows());
    const auto prepared = Prepared::of(Span<E>(&estimator, 1), Job<T>{data, executor});
    Outcome outcome(plan, data.classes(), prepared.request({}, true));
    prepared.work(plan, outcome);
    if (const Failure* failure = outcome.failure(0)) failure->raise();
    return outcome.model(0, 0);
  });
  return static_cast<const ModelOf<E, T>&>(*model);
}

/// Reached only by a mistake, which it names.
template <Task T, class E>
auto fit(const E& /*estimator*/, const Dataset<T>& /*data*/, const Options& /*options*/ = {}) {
  return detail::Mistake<E, T>();
}

/// The arguments of a built-in `fit`: (data), (x, y) or (x, y, w). An integer y means classes.
template <class E, class... Input>
concept FitInput = requires { typename E::template Fitted<detail::TaskOf<Input...>>; };

namespace detail {

/// Each estimator forwards its `fit` here. A base class could do that once, but would be the first
/// element of the aggregate: Knn{5} would not compile, and g++ would warn of Knn{.k = 5}.
template <class E, class... Input>
auto fit_input(const E& estimator, const Input&... input) {
  return foldwise::fit(estimator, as_dataset(input...));
}

}  // namespace detail
}  // namespace foldwise
