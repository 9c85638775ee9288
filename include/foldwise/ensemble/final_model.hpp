#pragma once

#include <utility>

#include "foldwise/ensemble/ensemble_model.hpp"
#include "foldwise/evaluate/cross_validate.hpp"

namespace foldwise {

/// A model to use, with the held-out scores of the procedure that made it.
template <class Model, Task T, class FoldModel = Model>
class FinalModel : public Model {
 public:
  FinalModel(Model model, CrossValidation<T, FoldModel> validation)
      : Model(std::move(model)), validation_(std::move(validation)) {}

  /// Of the fold models, each alone. No row is left to test the final model itself.
  const CrossValidation<T, FoldModel>& validation() const { return validation_; }

 private:
  CrossValidation<T, FoldModel> validation_;
};

/// Cross-validates `estimator`, and then fits it on all rows.
template <Task T, Estimator<T> E, Resampler R = KFold>
FinalModel<ModelOf<E, T>, T> refit(const E& estimator, const Dataset<T>& data,
                                   const R& resampler = {}, const Options& options = {}) {
  using namespace detail;
  return with_executor(options, [&](const Executor& executor) -> FinalModel<ModelOf<E, T>, T> {
    const Plan plan = resampler.plan(data, data.all_rows());
    const auto prepared =
        Prepared::of(Span<E>(&estimator, 1), Job<T>{data, executor, Demand::of(plan)});
    const Run validation = make_runs(prepared, {name_of(estimator)}, data, plan, options)[0];
    validation.require_success();
    const Outcome whole = run(prepared, Plan::single(data.all_rows()), prepared.request({}, true));
    if (const Failure* failure = whole.failure(0))
      failure->raise(text(validation.name(), " failed on all rows: "));
    return {static_cast<const ModelOf<E, T>&>(*whole.model(0, 0)),
            CrossValidation<T, ModelOf<E, T>>(validation)};
  });
}

/// The fold models of a run as one model, with no further fit. Needs {.keep_models = true}.
/// To score such an ensemble as a whole, cross-validate Bagging{estimator, KFold{}}.
template <Task T, class Model>
FinalModel<EnsembleModel<Model, T>, T, Model> fold_ensemble(
    const CrossValidation<T, Model>& validation, Combine combine = Combine::automatic) {
  const List<ModelPointer>& members = validation.model_pointers();
  const detail::Combiner combiner("fold_ensemble", combine, {}, validation.data().classes(),
                                  List<Outputs>(members.size(), validation.outputs()));
  return {{validation.data(), members, combiner}, validation};
}

}  // namespace foldwise
