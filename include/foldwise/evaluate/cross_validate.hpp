#pragma once

#include <utility>

#include "foldwise/evaluate/run.hpp"
#include "foldwise/resample/kfold.hpp"

namespace foldwise {

/// A Run that knows its task and the type of its models.
template <Task T, class Model = Predictor<T>>
class CrossValidation : public Run {
 public:
  explicit CrossValidation(Run run) : Run(std::move(run)) {}

  template <class M>
  Summary score(const M& metric, Detail detail = Detail::full) const {
    return Run::score(scorer_of(metric), detail);
  }

  /// How well the model will do on new data once it is fitted on all the rows.
  template <class M>
  Interval interval(const M& metric, double level = 0.95) const {
    return Run::interval(scorer_of(metric), level);
  }

  /// Each split's score on its own training rows. Needs {.training_scores = true}.
  template <class M>
  Summary training_score(const M& metric) const {
    return Run::training_score(scorer_of(metric));
  }

  /// The held-out numbers or labels, one per entry of plan().test_rows().
  typename T::Target predicted() const {
    return detail::to_target<T>(predictions().values.data(), predictions().rows(), data().schema());
  }

  /// The model fitted on each split. Needs {.keep_models = true}.
  List<Model> models() const {
    return detail::map(model_pointers(),
                       [](const ModelPointer& model) { return static_cast<const Model&>(*model); });
  }

 private:
  // Not constrained: a failed constraint buries the cause under a page of alternatives.
  template <class M>
  static Scorer scorer_of(const M& metric) {
    if constexpr (MetricFor<M, T>) {
      return scorer_for<T>(metric);
    } else {
      throw detail::MetricMistake<M, T>();
    }
  }
};

/// Fits `estimator` on each split's training rows and predicts its test rows.
/// A fit that fails throws, naming the split.
template <Task T, Estimator<T> E, Resampler R = KFold>
CrossValidation<T, ModelOf<E, T>> cross_validate(const E& estimator, const Dataset<T>& data,
                                                 const R& resampler = {},
                                                 const Options& options = {}) {
  const Run run = detail::run_candidates(Span<E>(&estimator, 1), {name_of(estimator)}, data,
                                         resampler, options)[0];
  run.require_success();
  return CrossValidation<T, ModelOf<E, T>>(run);
}

/// Reached only by a mistake, which it names.
template <Task T, class E, Resampler R = KFold>
CrossValidation<T> cross_validate(const E& /*estimator*/, const Dataset<T>& /*data*/,
                                  const R& /*resampler*/ = {}, const Options& /*options*/ = {}) {
  throw detail::Mistake<E, T>();
}

}  // namespace foldwise
