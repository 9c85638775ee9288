#pragma once

#include <algorithm>
#include <string>

#include "foldwise/ensemble/bagging.hpp"
#include "foldwise/ensemble/ensemble.hpp"
#include "foldwise/ensemble/stacking.hpp"
#include "models.hpp"

namespace cli {

inline constexpr const char* ensemble_help =
    "Combine the models: mean, median, vote, probability, weighted:weights=2,1, bagging:draws=50, "
    "folds, or stacking:top=MODEL";

inline Combine read_combine(Spec& spec) {
  Combine combine = Combine::automatic;
  spec.read("combine", combine,
            {Combine::mean, Combine::median, Combine::vote, Combine::probability});
  return combine;
}

template <Task T>
AnyEstimator<T> make_combination(Spec& spec, const Members<T>& members) {
  Ensemble<AnyEstimator<T>> ensemble{members};
  for (const Combine how : {Combine::mean, Combine::median, Combine::vote, Combine::probability}) {
    if (spec.name() == to_string(how)) ensemble.combine = how;
  }
  require(ensemble.combine != Combine::automatic || spec.name() == "weighted",
          "there is no ensemble '", spec.name(),
          "'; choose from mean, median, vote, probability, weighted, bagging, folds, stacking");
  std::string weights;
  spec.read("weights", weights);
  if (spec.name() == "weighted") {
    ensemble.combine = read_combine(spec);
    require(!weights.empty(), "'", spec.written(), "' needs a weight for each of the ",
            members.size(), " models, as in weighted:weights=2,1; to learn them, use stacking");
  }
  spec.finish();
  if (!weights.empty()) ensemble.weights = listed<double>("weights", weights);
  return {ensemble, spec.written()};
}

/// Several members are first combined, and then bagged as one.
template <Task T>
AnyEstimator<T> make_bagging(Spec& spec, const Members<T>& members, const Problem<T>& problem) {
  const Combine combine = read_combine(spec);
  AnyResampler bags = problem.inner;
  if (spec.name() == "bagging") {
    Bootstrap bootstrap{.draws = 50, .seed = problem.arguments.seed};
    spec.read("draws", bootstrap.draws);
    bags = bootstrap;
  } else {
    KFold folds{.seed = problem.arguments.seed};
    spec.read("folds", folds.folds);
    if (std::ranges::count(spec.fields(), "folds", &Spec::Field::name) > 0) bags = folds;
  }
  spec.finish();
  const AnyEstimator<T> one =
      members.size() == 1 ? members[0] : AnyEstimator<T>(Ensemble{members, combine});
  return {Bagging{one, bags, combine}, spec.written()};
}

/// `top` names the model that combines the members, and the other fields are its own.
template <Task T>
AnyEstimator<T> make_stacking(Spec& spec, const Members<T>& members, const Problem<T>& problem) {
  std::string top = std::same_as<T, Regression> ? "polynomial" : "logistic";
  spec.read("top", top);
  for (const Spec::Field& field : spec.fields()) {
    if (field.name != "top") top += text(":", field.name, "=", field.value);
  }
  // The members' predictions are already in one unit.
  return {Stacking{members, make_candidate<T>(Spec(top), {.scale = false}), problem.inner},
          spec.written()};
}

/// The estimator that --ensemble asks for, named by its spec.
template <Task T>
AnyEstimator<T> make_ensemble(const std::string& spec, const List<AnyEstimator<T>>& members,
                              const Problem<T>& problem) {
  Spec parsed(spec);
  if (parsed.name() == "stacking") return make_stacking(parsed, members, problem);
  if (parsed.name() == "bagging" || parsed.name() == "folds")
    return make_bagging(parsed, members, problem);
  return make_combination(parsed, members);
}

}  // namespace cli
