#pragma once

#include <cmath>
#include <string>

#include "foldwise/evaluate/engine.hpp"

namespace foldwise {

/// How a search picks among its candidates.
enum class Rule {
  best,  ///< The best mean, and the first listed of equals.
  /// The first listed whose mean is within one standard error of the best. List simple ones first.
  one_standard_error,
};

namespace detail {

/// Means closer than this differ by rounding alone, so shared and separate fits choose alike.
inline double tie_width(double score) { return is_finite(score) ? 1e-10 * std::abs(score) : 0; }

/// Picks a candidate, or says why none can win. A loss is a score times `loss_sign`.
inline Choice choose(const List<Trial>& trials, const List<std::string>& labels, double loss_sign,
                     Rule rule, std::string_view metric) {
  Choice choice;
  List<Spread> spreads(trials.size());
  Index best = -1;
  Index scored = 0;
  const auto loss = [&](Index i) { return loss_sign * spreads[i].mean; };
  for (Index i = 0; i < trials.size(); ++i) {
    if (const auto& failure = trials[i].failure) {
      choice.failures.push_back(labels[i] + " " + failure->text());
      continue;
    }
    spreads[i] = spread_of(trials[i].splits);
    if (is_nan(loss(i))) continue;
    ++scored;
    if (best < 0 || loss(i) < loss(best)) best = i;
  }
  if (best < 0) {
    const Trial& first = trials[0];
    const std::string why = first.failure ? choice.failures[0] : first.why_undefined;
    Failure{0, why, !first.failure || first.failure->bad_input}.raise(
        text("no candidate has a score for ", metric, ": "));
  }
  require(scored == 1 || is_finite(loss(best)) || loss(best) < 0, "every candidate's ", metric,
          " is infinite, so none is better than another; choose another metric");

  double slack = tie_width(loss(best));
  if (rule == Rule::one_standard_error) {
    require(spreads[best].count > 1, "the one-standard-error rule needs at least 2 scored splits");
    slack += is_finite(spreads[best].sigma) ? spreads[best].standard_error() : 0;
  }
  while (is_nan(loss(choice.candidate)) || loss(choice.candidate) > loss(best) + slack) {
    ++choice.candidate;
  }
  choice.label = labels[choice.candidate];
  choice.score = spreads[choice.candidate].mean;
  return choice;
}

}  // namespace detail
}  // namespace foldwise
