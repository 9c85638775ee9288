#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "foldwise/score/blocks.hpp"
#include "foldwise/score/truth.hpp"

namespace foldwise::detail {

/// A score to first order: how far each block of predictions pulls it. The pulls sum to zero, and
/// the score of some blocks alone is `estimate` plus their pulls over their share of the weight.
/// Intervals, comparisons and the correction of a winner's score all work on these.
struct Influence {
  double estimate = not_a_number;
  List<double> units = {};
  List<double> splits = {};  ///< Empty if they were not measured.
  std::string why = {};      ///< Why there are no pulls.

  bool defined() const { return why.empty(); }
};

/// How fast a metric's score moves with its mean over the rows: 1, but for a last step as RMSE's.
inline double finish_slope(const Scorer& scorer, double mean) {
  const double step = 1e-5 * mean;
  if (!scorer.finishes() || step == 0) return 1;
  return (scorer.finish(mean + step) - scorer.finish(mean - step)) / (2 * step);
}

/// Measures the Influence of any predictions for one plan on one metric.
class Influences {
 public:
  /// Units are merged at random into at most `limit` blocks.
  Influences(const Data& data, const Truth& truth, const Scorer& scorer, Index limit = unlimited)
      : data_(data),
        truth_(truth),
        scorer_(scorer),
        units_(Blocks::by_unit(data, truth.plan())),
        splits_(Blocks::by_split(data, truth.plan())),
        trials_(units_.effective_size()) {
    count_rows();
    if (!scorer.by_row()) limit = std::min(limit, blocks_to_rescore());
    if (units_.size() > limit) units_ = units_.merged(data, truth.plan(), limit);
  }

  const Scorer& scorer() const { return scorer_; }
  const Blocks& units() const { return units_; }
  /// How many independent cases the score rests on.
  double trials() const { return trials_; }
  /// About how far one case can move a share. A mean over many classes moves less than one of two.
  double step() const {
    const Index classes = scorer_.by_row() ? 2 : std::max<Index>(2, data_.classes());
    return 2 / (real(classes) * trials_);
  }
  /// How often a held-out row is predicted, on average.
  double repeats() const { return repeats_; }

  Influence of(const Predictions& predictions) const {
    Influence result = scorer_.by_row() ? of_mean(predictions) : of_set(predictions);
    if (is_nan(result.estimate)) return result;
    if (!is_finite(result.estimate)) {
      result.why = text(scorer_.name(), " is infinite");
    } else if (units_.size() < 2) {
      result.why = text("only one ", data_.has_groups() ? "group" : "row", " was held out");
    } else if (result.units.empty()) {
      result.why = text(scorer_.name(), " rests on too few rows: without some it is undefined");
    }
    // What is left of equal values after rounding is not a spread.
    const auto is_noise = [&](double pull) {
      return std::abs(pull) <= 64 * epsilon * std::abs(result.estimate);
    };
    if (std::ranges::all_of(result.units, is_noise)) {
      std::ranges::fill(result.units, 0.0);
      result.splits.clear();
    }
    return result;
  }

 private:
  /// A metric of a whole set is scored again for each block, so it gets few.
  static constexpr Index rescored_blocks = 50;
  /// With this many rows of the rarest class, a block has a steady score of its own.
  static constexpr Index steady_rows = 20;

  /// With many predictions, fewer blocks: enough fewer to be scored alone, if that leaves 20.
  Index blocks_to_rescore() const {
    if (truth_.plan().test_rows().size() <= 20'000) return rescored_blocks;
    return std::clamp<Index>(static_cast<Index>(trials_) / steady_rows, 20, rescored_blocks);
  }

  void count_rows() {
    const Span<Row> rows = truth_.plan().test_rows();
    List<char> seen(data_.rows(), 0);
    List<Index> counts(std::max<Index>(1, data_.classes()), 0);
    Index distinct = 0;
    for (const Row row : rows) {
      if (std::exchange(seen[row], 1) != 0) continue;
      ++distinct;
      if (data_.weight(row) > 0) ++counts[data_.classes() > 0 ? data_.class_of(row) : 0];
    }
    repeats_ = real(rows.size()) / real(std::max<Index>(1, distinct));
    std::erase(counts, 0);
    if (scorer_.by_row() || counts.empty()) return;
    trials_ = std::min(trials_, real(std::ranges::min(counts)));
  }

  Influence of_mean(const Predictions& predictions) const {
    if (units_.size() == 0) return {.why = std::string(Scorer::no_rows)};
    const Scored rows = truth_.beside(predictions);
    const Vector values = scorer_.of_each_row(rows);
    double total = 0;
    double mean = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      if (rows.weight(i) == 0) continue;
      total += rows.weight(i);
      mean += rows.weight(i) * values[i];
    }
    mean /= total;
    const Score score = scorer_.finish(mean);
    if (!score.defined()) return {.why = std::string(score.why)};

    const double slope = finish_slope(scorer_, mean);
    Influence result{score.value, List<double>(units_.size()), List<double>(splits_.size())};
    for (Index i = 0; i < rows.size(); ++i) {
      if (rows.weight(i) == 0) continue;
      const double pull = slope / total * rows.weight(i) * (values[i] - mean);
      result.units[units_.of[i]] += pull;
      result.splits[splits_.of[i]] += pull;
    }
    return result;
  }

  /// The pooled score or, where pooling is not sound, the mean of the splits.
  Influence of_set(const Predictions& predictions) const {
    const Summary summary = truth_.score(predictions, scorer_, true);
    const bool pool = !is_nan(summary.pooled);
    Influence result{pool ? summary.pooled : spread_of(summary.splits).mean};
    if (is_nan(result.estimate)) return {.why = summary.why_no_pooled};
    result.units = pulls(predictions, units_, pool);
    if (splits_.size() <= rescored_blocks) result.splits = pulls(predictions, splits_, pool);
    return result;
  }

  /// Large blocks are scored alone, which takes one pass in all; small ones are left out in turn,
  /// which is the jackknife. Empty if some score is missing.
  List<double> pulls(const Predictions& predictions, const Blocks& blocks, bool pool) const {
    if (blocks.size() < 2) return {};
    for (const bool alone : {true, false}) {
      if (alone && (!pool || trials_ < real(steady_rows * blocks.size()))) continue;
      List<double> pulls = map(sequence(blocks.size()), [&](Index block) {
        return score_where(predictions, pool,
                           [&](Index i) { return (blocks.of[i] == block) == alone; });
      });
      if (!std::ranges::all_of(pulls, is_finite)) continue;
      const auto scale = [&](Index b) { return alone ? blocks.shares[b] : blocks.shares[b] - 1; };
      double sum = 0;
      double scales = 0;
      for (Index b = 0; b < pulls.size(); ++b) {
        sum += scale(b) * (pulls[b] - pulls[0]);
        scales += scale(b);
      }
      const double centre = pulls[0] + sum / scales;
      for (Index b = 0; b < pulls.size(); ++b) pulls[b] = scale(b) * (pulls[b] - centre);
      return pulls;
    }
    return {};
  }

  double score_where(const Predictions& predictions, bool pool, const auto& kept) const {
    const Plan& plan = truth_.plan();
    Plan part(plan.name(), {});
    List<Index> places;
    List<Row> rows;
    const Index sets = pool ? 1 : plan.size();
    for (Index set = 0; set < sets; ++set) {
      rows.clear();
      for (Index i = plan.offset(set), end = plan.offset(pool ? plan.size() : set + 1); i < end;
           ++i) {
        if (!kept(i)) continue;
        places.push_back(i);
        rows.push_back(plan.test_rows()[i]);
      }
      part.add(rows);
    }
    Predictions some(places.size(), data_.classes(), predictions.outputs() & scorer_.wanted());
    for (Index i = 0; i < places.size(); ++i) some.copy_rows(i, predictions, places[i], 1);
    return spread_of(Truth(data_, std::move(part)).score(some, scorer_, false).splits).mean;
  }

  Data data_;
  const Truth& truth_;
  const Scorer& scorer_;
  Blocks units_;
  Blocks splits_;
  double trials_;
  double repeats_ = 1;
};

}  // namespace foldwise::detail
