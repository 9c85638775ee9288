#pragma once

#include <optional>
#include <string>

#include "foldwise/evaluate/engine.hpp"
#include "foldwise/score/criteria.hpp"

namespace foldwise {

/// A candidate's evidence, or why it has none.
struct Weighed {
  Evidence evidence = {};
  std::optional<Failure> failure = std::nullopt;

  /// Why a criterion is NaN, supposing that it is.
  std::string why_undefined() const {
    if (failure) return failure->reason;
    return evidence.saturated ? "the model has a parameter per row, so it fits any data"
                              : "the model does not give what this criterion needs";
  }
};

namespace detail {

/// Fits every prepared candidate on `sample`, in one shared pass, and asks each for its evidence.
template <Task T>
List<Weighed> weigh(const Prepared& prepared, const Dataset<T>& data, const Sample& sample) {
  Outcome outcome = run(prepared, Plan::single(sample), prepared.request({}, true));
  const Dataset<T> training = sample == data.all_rows() ? data : data.subset(sample);
  List<Weighed> weighed(outcome.slots());
  prepared.executor.for_each(outcome.slots(), [&](Index slot) {
    if (!outcome.failed(slot, 0)) {
      const auto& model = static_cast<const Predictor<T>&>(*outcome.model(slot, 0));
      outcome.attempt(slot, 0, [&] { weighed[slot].evidence = model.evidence(training); });
    }
    if (const Failure* failure = outcome.failure(slot)) weighed[slot].failure = *failure;
  });
  return weighed;
}

template <Criterion C>
List<Trial> trials_by(const C& criterion, const List<Weighed>& candidates) {
  return map(candidates, [&](const Weighed& weighed) {
    Trial trial{Vector(1), weighed.failure, weighed.why_undefined()};
    trial.splits[0] = weighed.failure ? not_a_number : criterion.of(weighed.evidence);
    return trial;
  });
}

}  // namespace detail
}  // namespace foldwise
