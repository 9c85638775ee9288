#pragma once

#include <cmath>
#include <concepts>
#include <optional>
#include <string_view>

#include "foldwise/core/prepare.hpp"

// Scorers that judge a model on its own training rows, and charge it for its complexity.
namespace foldwise {

/// Turns a model's Evidence into a number. Lower is better, and NaN means that there is none.
template <class C>
concept Criterion = requires(const C& criterion, const Evidence& evidence) {
  { criterion.name } -> std::convertible_to<std::string_view>;
  { criterion.of(evidence) } -> std::convertible_to<double>;
};

template <class M>
concept HasEvidence = M::has_evidence;

/// An estimator whose models have a likelihood: not k-NN or the SVM.
template <class E, class T>
concept GivesEvidence = Estimator<E, T> && HasEvidence<ModelOf<E, T>>;

namespace detail {

/// An unmet constraint would say only that Tuned is no estimator, and not why.
template <class M>
constexpr bool demand_evidence() {
  static_assert(HasEvidence<M>,
                "Bic, Aic and Mdl need a model with a likelihood, which k-NN and the SVM lack; "
                "tune by a resampler and a metric, or give your model evidence(training)");
  return true;
}

}  // namespace detail

/// Makes a Criterion C callable on a model, and a judge for Tuned.
// Its constructor stays public, so that Bic{} is an aggregate.
template <class C>
struct CriterionBase {  // NOLINT(bugprone-crtp-constructor-accessibility)
  /// `training` must be the rows that the model was fitted on.
  template <HasEvidence M, Task T>
  double operator()(const M& model, const Dataset<T>& training) const {
    return self().of(model.evidence(training));
  }

  template <Task T, class E>
  static constexpr bool suits = detail::demand_evidence<ModelOf<E, T>>();

 private:
  const C& self() const { return static_cast<const C&>(*this); }
};

/// Schwarz's criterion: -2 ln L + k ln n.
struct Bic : CriterionBase<Bic> {
  static constexpr std::string_view name = "bic";
  static double of(const Evidence& evidence) {
    return -2 * evidence.log_likelihood + evidence.parameters * std::log(evidence.rows);
  }
};

/// Akaike's criterion: -2 ln L + 2k.
struct Aic : CriterionBase<Aic> {
  static constexpr std::string_view name = "aic";
  static double of(const Evidence& evidence) {
    return -2 * evidence.log_likelihood + 2 * evidence.parameters;
  }
};

/// The length in nats of a message that gives the model, and then the targets with its help.
struct Mdl : CriterionBase<Mdl> {
  static constexpr std::string_view name = "mdl";
  static double of(const Evidence& evidence) { return evidence.code_length; }
};

/// One of the criteria above, chosen at run time.
struct AnyCriterion : CriterionBase<AnyCriterion> {
  std::string_view name = Bic::name;
  double (*of)(const Evidence&) = &Bic::of;

  AnyCriterion() = default;
  template <Criterion C>
    requires std::is_empty_v<C>
  AnyCriterion(C /*criterion*/) : name(C::name), of(&C::of) {}
};

/// The criterion called "bic", "aic" or "mdl", or nothing.
inline std::optional<AnyCriterion> criterion_named(std::string_view name) {
  for (const AnyCriterion& criterion : List<AnyCriterion>{Bic{}, Aic{}, Mdl{}}) {
    if (criterion.name == name) return criterion;
  }
  return std::nullopt;
}

}  // namespace foldwise
