#pragma once

#include <memory>
#include <utility>

#include "foldwise/core/coefficients.hpp"
#include "foldwise/preprocess/transformer.hpp"

namespace foldwise {

/// A fitted step, and the model fitted on its output.
template <Transforms Step, class Inner, Task T>
class PipelineModel : public Predictor<T>, public detail::Wrapper {
 public:
  static constexpr Outputs gives = Inner::gives;
  static constexpr bool has_evidence = Inner::has_evidence;

  PipelineModel(const Data& data, std::shared_ptr<const Step> step, const ModelPointer& inner,
                bool passes_missing)
      : Predictor<T>(data, inner->outputs()),
        step_(std::move(step)),
        inner_(std::static_pointer_cast<const Inner>(inner)),
        passes_missing_(passes_missing) {}

  const Step& step() const { return *step_; }
  const Inner& model() const { return *inner_; }
  const ModelBase& wrapped() const override { return *inner_; }

  /// The last model's, for the columns that its schema names.
  auto coefficients() const
    requires requires(const Inner& inner) { inner.coefficients(); }
  {
    return inner_->coefficients();
  }

  void fill(const Matrix& x, Predictions& out, Index first) const override {
    const Matrix transformed = detail::transform_rows(*step_, x);
    detail::check_new_rows(transformed, inner_->schema().columns(), inner_->takes_missing(),
                           "Pipeline");
    inner_->fill(transformed, out, first);
  }

  bool takes_missing() const override { return passes_missing_; }

  /// Every column, unless the step's `sources()` names the input of each column that it makes.
  List<Index> used_columns() const override {
    if constexpr (requires { step_->sources(); }) {
      const List<Index> sources = step_->sources();
      return detail::sorted_distinct(
          detail::map(inner_->used_columns(), [&](Index j) { return sources[j]; }));
    } else {
      return Predictor<T>::used_columns();
    }
  }

  /// The last model's. What the step learnt is not counted among the parameters.
  Evidence evidence(const Dataset<T>& training) const override {
    return inner_->evidence(detail::transformed(*step_, training));
  }

 private:
  std::shared_ptr<const Step> step_;
  std::shared_ptr<const Inner> inner_;
  bool passes_missing_;
};

}  // namespace foldwise
