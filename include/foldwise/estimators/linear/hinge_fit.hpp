#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/dataset.hpp"
#include "foldwise/estimators/linear/hinge_intercept.hpp"
#include "foldwise/estimators/linear/hinge_newton.hpp"
#include "foldwise/estimators/linear/hinge_pivots.hpp"
#include "foldwise/estimators/linear/hinge_screen.hpp"

namespace foldwise::detail {

/// Where a fit starts or ended: θ, with every row's side.
template <class Dense = Matrix>
struct HingePoint {
  Vector theta;
  HingeScreen<Dense> screen;
  List<Index> held = {};         ///< The places of the rows on the margin, ascending.
  Vector held_pull = {};         ///< Σ α z over those.
  bool fixes_intercept = false;  ///< No other intercept is optimal.

  /// Whether the row's multiplier is zero.
  bool is_clear(Index place) const {
    return !screen.is_short(place) && !std::ranges::binary_search(held, place);
  }

  static HingePoint at(const HingeProblem<Dense>& problem, const Vector& theta,
                       const Executor& executor) {
    return {theta, {problem, theta, executor}, {}, Vector::Zero(theta.size())};
  }
};

/// Moves a HingePoint to a problem's optimum. Steps see only the rows near the margin: smoothed
/// ones while many rows have yet to cross it, and then pivots. The other rows are checked at the
/// end, and any that have crossed join the set. Sizes of sets affect only the time.
template <class Dense = Matrix>
class HingeFit {
  using Vector = VectorOf<Dense>;
  using Problem = HingeProblem<Dense>;
  using Point = HingePoint<Dense>;

 public:
  HingeFit(const Problem& problem, Point& point, const Executor& executor)
      : problem_(problem),
        point_(point),
        theta_(point.theta),
        screen_(point.screen),
        executor_(executor),
        rows_(problem.rows.size()),
        unknowns_(problem.rows.unknowns()),
        set_{PackedVectors<double>(problem.rows.width(), 0)} {}

  /// A start from nothing: the rough optimum of a quarter of the rows, found in the same way.
  static Point cold_start(const Problem& problem, const Executor& executor) {
    const HingeRows<Dense>& rows = problem.rows;
    if (rows.size() < 1000 + 20 * rows.unknowns())
      return Point::at(problem, Vector::Zero(rows.width()), executor);
    Index positive = 0;
    for (Index i = 0; i < rows.size(); ++i) positive += Index{rows.sign(i) > 0};
    Index negative = rows.size() - positive;
    // A rare class is kept whole.
    const Index steps[2] = {8 * negative < rows.size() ? 1 : 4, 8 * positive < rows.size() ? 1 : 4};
    const List<Index> places = positions_where(rows.size(), [&](Index i) {
      const auto side = Index{rows.sign(i) > 0};
      positive -= side;
      negative -= 1 - side;
      return ((negative + side * (positive - negative)) & (steps[side] - 1)) == 0;
    });
    const List<double> weights = map(
        places, [&](Index i) { return real(steps[Index{rows.sign(i) > 0}]) * problem.weights[i]; });
    const HingeRows<Dense> some = rows.select(places);
    const Problem sample{some, weights, problem.penalty};
    Point rough = cold_start(sample, executor);
    HingeFit fit(sample, rough, executor);
    fit.approach(fit.crossings(), 10);
    return Point::at(problem, rough.theta, executor);
  }

  /// The optimal θ without its padding, or an empty one if there was no convergence.
  Vector solve() {
    const Index expected = crossings();
    Index count = 16 + 2 * expected + std::min({6 * unknowns_, 40 * (expected + 1), rows_ / 5});
    if (expected > 50 + 2 * unknowns_) {
      approach(expected, 4);
      count = std::max(set_.size(), 6 * unknowns_);
    }
    // After smoothed steps, a new screen pays only if it costs as little as a few pivots.
    if (set_.size() == 0 || rows_ < 200 * unknowns_) screen_.widen(problem_, theta_, count, set_);

    HingePivots<Dense> pivots(problem_, set_, theta_);
    for (const Index row : positions_of(point_.held)) pivots.hold(row);
    for (;;) {
      const PivotEnd end = pivots.run(screen_.pull(), executor_);
      if (end == PivotEnd::stuck) return {};
      if (end == PivotEnd::optimal && screen_.holds(problem_, theta_)) {
        if (screen_.mend_pull(problem_, theta_, pivots.sum_of_multipliers())) continue;
        break;
      }
      if (end == PivotEnd::strayed) set_.patience *= 3;
      count = std::min(count + count / 16 + 1, rows_);
      screen_.widen(problem_, theta_, count, set_);
    }
    point_.fixes_intercept = pivots.fixes_intercept();
    Vector theta = theta_.head(unknowns_);
    if (!point_.fixes_intercept) theta[0] += intercept_correction(problem_, theta_);
    return theta;
  }

  /// After `solve`, makes the point a start for other problems on the same rows.
  void keep_point() {
    point_.held = sorted_distinct(Span<Index>(set_.places).slice(0, set_.held).copy());
    set_.held = 0;
    screen_.measure(problem_, theta_);
    screen_.narrow(theta_, -1, set_);
    point_.held_pull = problem_.penalty.cwiseProduct(theta_) - screen_.pull();
  }

 private:
  /// About how many rows must cross the margin to balance the gradient.
  Index crossings() const {
    double total = 0;
    Index weighted = 0;
    for (Index i = 0; i < rows_; i += 1 + rows_ / 64) {
      total += problem_.weights[i];
      weighted += Index{problem_.weights[i] > 0};
    }
    const double imbalance =
        (problem_.penalty.cwiseProduct(theta_) - screen_.pull() - point_.held_pull).norm();
    const double count = imbalance * real(weighted) / total;
    return count < real(rows_) ? static_cast<Index>(count) : rows_;
  }

  /// Takes smoothed steps on an ever narrower band and an ever smaller set, until the band has
  /// about `finest` rows per unknown.
  void approach(Index expected, Index finest) {
    point_.held.clear();
    const bool cold = theta_.isZero(0);
    screen_.widen(problem_, theta_, cold ? rows_ : 16 + 7 * expected + 2 * unknowns_, set_);
    const auto away = [&](Index i) { return std::abs(set_.shortfalls[i]); };
    double breadth = cold ? 4 : std::min(4.0, 2 * rough_cutoff(set_.size(), set_.size() / 2, away));
    HingeNewton<Dense> newton(problem_, set_, theta_, executor_);
    Index band_before = 2 * set_.size();
    for (int round = 0; round < 40; ++round) {
      executor_.check_stop();
      const auto step = newton.step(screen_.pull(), breadth);
      if (step.band == 0) return;
      if (step.strayed) screen_.widen(problem_, theta_, set_.size() * 3 / 2, set_);
      if (step.strayed || !step.settled) continue;
      if (const Index kept = step.band * 3 / 2 + 2 * unknowns_; 4 * kept < 3 * set_.size()) {
        const auto distance = [&](Index i) { return set_.distance(i); };
        screen_.narrow(theta_, rough_cutoff(set_.size(), kept, distance), set_);
      }
      // If a narrow band keeps its rows, they all lie on the margin, and only pivots can part them.
      const bool stalls = breadth < 0.3 && 10 * step.band > 9 * band_before;
      if (stalls || step.band <= 50 + finest * unknowns_) return;
      band_before = step.band;
      breadth /= 3;
    }
  }

  /// Where those of `places` that are in the set stand in it. Both are ascending.
  List<Index> positions_of(const List<Index>& places) const {
    List<Index> positions;
    for (const Index place : places) {
      const auto at = std::ranges::lower_bound(set_.places, place);
      if (at != set_.places.end() && *at == place) positions.push_back(at - set_.places.begin());
    }
    return positions;
  }

  const Problem& problem_;
  Point& point_;
  Vector& theta_;
  HingeScreen<Dense>& screen_;
  const Executor& executor_;
  Index rows_;
  Index unknowns_;
  HingeSet<Dense> set_;
};

}  // namespace foldwise::detail
