#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "foldwise/evaluate/run.hpp"

namespace foldwise {

/// The settings of corrected_score.
struct Correction {
  Index draws = 500;  ///< At least 2.
  std::uint64_t seed = 0;
  double level = 0.95;
};

namespace detail {

/// Picks a winner on a bootstrap draw of the blocks, and scores it on those that were not drawn.
inline double score_out_of_bag(const List<Influence>& candidates, const Blocks& blocks,
                               double loss_sign, Random& random) {
  Vector drawn(blocks.size());
  do {
    drawn.setZero();
    for (Index i = 0; i < drawn.size(); ++i) ++drawn[random.below(drawn.size())];
  } while (drawn.minCoeff() > 0);
  const auto total = [](const List<double>& values, const Vector& counts) {
    return counts.dot(Eigen::Map<const Vector>(values.data(), values.size()));
  };

  const double share = total(blocks.shares, drawn);
  const auto losses = map(candidates, [&](const Influence& candidate) {
    return loss_sign * (candidate.estimate + total(candidate.units, drawn) / share);
  });
  const Influence& winner = candidates[std::ranges::min_element(losses) - losses.begin()];
  for (double& count : drawn) count = count == 0 ? 1 : 0;
  return winner.estimate + total(winner.units, drawn) / total(blocks.shares, drawn);
}

/// Keeps the cost of the draws apart from the number of rows.
inline constexpr Index correction_blocks = 500;

/// `any` is one of the runs, and need not have its predictions.
inline Interval corrected_score(const List<Influence>& influences, const Influences& source,
                                const Run& any, const Correction& correction) {
  const Scorer& scorer = source.scorer();
  Interval result{
      .level = correction.level,
      .target = score_target(scorer, "the best candidate", any.data(), any.tests_new_groups())};
  List<Influence> candidates;
  Influence best;
  for (const Influence& influence : influences) {
    if (result.why.empty()) result.why = influence.why;
    const double gain = scorer.loss_sign() * (best.estimate - influence.estimate);
    if (is_nan(best.estimate) || gain > 0) best = influence;
    if (influence.defined()) candidates.push_back(influence);
  }
  if (!is_nan(best.estimate)) result.why = best.why;
  if (!result.why.empty()) return result;

  Random random(correction.seed);
  const List<double> scores = map(sequence(correction.draws), [&](Index) {
    return score_out_of_bag(candidates, source.units(), scorer.loss_sign(), random);
  });
  const Spread spread = spread_of(Span<double>(scores));
  // Picking cannot make the best score look worse than it is; only the noise of the draws can.
  const double optimism = std::max(0.0, scorer.loss_sign() * (spread.mean - best.estimate));
  result.estimate = std::clamp(best.estimate + scorer.loss_sign() * optimism, scorer.info().lowest,
                               scorer.info().highest);
  Uncertainty error = score_uncertainty(best, source);
  error.variance = std::max(error.variance, square(spread.sigma));
  set_ends(result, error, scorer.info(), source.trials() / score_inflation);
  return result;
}

}  // namespace detail

/// How well the best of `runs` will do on new data. The best of many scores is too good, because
/// luck helped to pick it; this is the bootstrap bias correction (BBC-CV) of Tsamardinos and
/// others, which needs no more fits. Runs without a finite score take no part.
inline Interval corrected_score(const List<Run>& runs, const Scorer& scorer,
                                const Correction& correction = {}) {
  using namespace detail;
  require_same_splits("corrected_score", runs);
  require_level("corrected_score", correction.level);
  require(correction.draws >= 2, "corrected_score: draws = ", correction.draws,
          ", but it must be at least 2");
  const Influences source = runs[0].influences(scorer, correction_blocks);
  const auto influences = map(runs, [&](const Run& run) {
    scorer.require_outputs(run.outputs(), run.name());
    return run.influence(source);
  });
  return corrected_score(influences, source, runs[0], correction);
}

}  // namespace foldwise
