#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "foldwise/core/coefficients.hpp"
#include "foldwise/core/numeric/distributions.hpp"
#include "foldwise/score/interval.hpp"
#include "foldwise/score/summary.hpp"

namespace foldwise {

struct BootstrapInterval {
  double low = detail::not_a_number;
  double high = detail::not_a_number;
  std::string_view method = "percentile";  ///< Or "BCa".
  std::string note = {};                   ///< Why it is not BCa, or not to be trusted; or empty.
};

/// What the bootstrap says of a statistic. Vectors have an entry per part of the statistic. Draws
/// on which a part is not finite are left out of that part's figures, and counted.
class BootstrapEstimate {
 public:
  /// `replicates` has a row per draw. `accelerations` are the jackknife's.
  BootstrapEstimate(NamedValues estimate, Matrix replicates, Vector accelerations)
      : estimate_(std::move(estimate)),
        replicates_(std::move(replicates)),
        accelerations_(std::move(accelerations)),
        bias_(size()),
        standard_error_(size()),
        sorted_(size()) {
    for (Index j = 0; j < size(); ++j) {
      sorted_[j] = {&replicates_(0, j), &replicates_(0, j) + draws()};
      std::erase_if(sorted_[j], [](double value) { return !detail::is_finite(value); });
      std::sort(sorted_[j].begin(), sorted_[j].end());
      const detail::Spread spread = detail::spread_of(Span<double>(sorted_[j]));
      bias_[j] = spread.mean - estimate_.values[j];
      standard_error_[j] = spread.sigma;
    }
  }

  Index size() const { return estimate_.values.size(); }
  Index draws() const { return replicates_.rows(); }
  const List<std::string>& names() const { return estimate_.names; }

  const Vector& estimate() const { return estimate_.values; }  ///< On all rows.
  const Vector& bias() const { return bias_; }
  const Vector& standard_error() const { return standard_error_; }
  const Matrix& replicates() const { return replicates_; }
  Index undefined(Index j = 0) const { return draws() - sorted_[checked(j)].size(); }

  /// The middle `level` of the draws of part j.
  template <std::floating_point Real = double>
  BootstrapInterval percentile(Real level = 0.95, Index j = 0) const {
    const Real tail = tail_of(level);
    return between(tail, 1 - tail, checked(j));
  }

  /// Efron's bias-corrected and accelerated interval. Where its corrections do not exist, it is
  /// the percentile interval, and says so.
  template <std::floating_point Real = double>
  BootstrapInterval bca(Real level = 0.95, Index j = 0) const {
    const Real z = detail::normal_quantile(tail_of(level));
    const double acceleration = accelerations_[checked(j)];
    const Real shift = detail::normal_quantile(static_cast<Real>(share_below(j)));
    const auto instead = [&](std::string_view why) {
      BootstrapInterval interval = percentile(level, j);
      interval.note = detail::text("the interval is the percentile one, not BCa, because ", why);
      return interval;
    };
    if (detail::is_nan(acceleration)) return instead("the jackknife gives no acceleration");
    if (!detail::is_finite(shift)) return instead("the estimate does not lie among the draws");
    if (std::max(acceleration * (shift + z), acceleration * (shift - z)) >= 1)
      return instead("the statistic is too skewed for this level");
    const auto adjusted = [&](Real score) {
      return static_cast<Real>(detail::normal_cdf(shift + score / (1 - acceleration * score)));
    };
    BootstrapInterval interval = between(adjusted(shift + z), adjusted(shift - z), j);
    interval.method = "BCa";
    return interval;
  }

  /// What a reader of the BCa intervals should know, a sentence each.
  template <std::floating_point Real = double>
  List<std::string> notes(Real level = 0.95) const {
    List<std::string> notes;
    for (Index j = 0; j < size(); ++j) {
      if (undefined(j) > 0) {
        notes.push_back(detail::text(names()[j], " is not finite on ", undefined(j), " of ",
                                     draws(), " draws, which are left out"));
      }
      const std::string note = bca(level, j).note;
      if (!note.empty()) notes.push_back(names()[j] + ": " + note);
    }
    return notes;
  }

 private:
  Index checked(Index j) const {
    detail::require(j >= 0 && j < size(), "bootstrap: there is no part ", j,
                    " of the statistic; its parts are 0 to ", size() - 1);
    return j;
  }

  template <std::floating_point Real>
  static Real tail_of(Real level) {
    detail::require_level("bootstrap", level);
    return (1 - level) / 2;
  }

  /// Draws that tie with the estimate count half, or a discrete statistic would look biased.
  double share_below(Index j) const {
    if (!detail::is_finite(estimate()[j]) || sorted_[j].empty()) return 0;
    const double slack = 4 * detail::epsilon * std::abs(estimate()[j]);
    const auto first = sorted_[j].begin();
    const auto below = std::ranges::lower_bound(sorted_[j], estimate()[j] - slack) - first;
    const auto up_to = std::ranges::upper_bound(sorted_[j], estimate()[j] + slack) - first;
    return detail::real(below + up_to) / detail::real(2 * sorted_[j].size());
  }

  /// The order statistics of rank (draws + 1) p, interpolated on the normal scale as R's boot does.
  template <std::floating_point Real>
  BootstrapInterval between(Real low, Real high, Index j) const {
    const List<double>& sorted = sorted_[j];
    if (sorted.empty()) return {.note = "no draw has a value"};
    const Real places = detail::real(sorted.size() + 1);
    const auto at = [&](Real probability) {
      const auto rank = static_cast<Index>(places * probability);
      if (rank < 1 || rank >= sorted.size()) return rank < 1 ? sorted.front() : sorted.back();
      const Real before = detail::normal_quantile(detail::real(rank) / places);
      const Real after = detail::normal_quantile(detail::real(rank + 1) / places);
      const Real fraction = (detail::normal_quantile(probability) - before) / (after - before);
      return sorted[rank - 1] + fraction * (sorted[rank] - sorted[rank - 1]);
    };
    BootstrapInterval interval{at(low), at(high)};
    if (places * std::min(low, 1 - high) <= 1)
      interval.note = "an end of the interval is the most extreme draw; use more draws";
    return interval;
  }

  NamedValues estimate_;
  Matrix replicates_;
  Vector accelerations_;
  Vector bias_;
  Vector standard_error_;
  List<List<double>> sorted_;
};

}  // namespace foldwise
