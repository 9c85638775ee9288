#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "foldwise/estimators/linear/hinge_edges.hpp"
#include "foldwise/estimators/linear/hinge_kinks.hpp"

namespace foldwise::detail {

enum class PivotEnd { optimal, strayed, stuck };

/// The exact optimum over a HingeSet, by a primal active-set method.
///
/// A row's multiplier α is w if it is short of the margin and 0 if it is clear. Some rows are held
/// on the margin, and θ is optimal when multipliers in [0, w] for those make Pθ = Σ α z. A pivot
/// releases the held row with the steepest edge, and takes Newton's direction with the rest held.
/// It goes to the exact minimum along it, past any number of kinks, and holds the row it stops at.
template <class Dense = Matrix>
class HingePivots {
  using Vector = VectorOf<Dense>;

 public:
  HingePivots(const HingeProblem<Dense>& problem, HingeSet<Dense>& set, Vector& theta)
      : penalty_(problem.penalty),
        set_(set),
        theta_(theta),
        edges_(penalty_, problem.rows.unknowns()),
        slopes_(theta.size()),
        squares_(theta.size()),
        steepness_(theta.size()),
        direction_(theta.size()) {}

  /// Holds a row that is on the margin, unless it depends on those that are held.
  void hold(Index row) {
    if (!edges_.hold(set_.z[row])) return;
    set_.sides[row] = set_.motions[row] = 0;
    set_.exchange(set_.held++, row);
  }

  /// `pull` is Σ α z over the rows outside the set. The set may have grown since the last call.
  PivotEnd run(const Vector& pull, const Executor& executor) {
    // Updates gather rounding error, so only sums that are fresh can show that θ is optimal.
    moves_ = rough_moves_left_ = 0;
    for (bool fresh = true; ++steps_ < 2000 + 200 * edges_.size();) {
      if (fresh) refresh(pull);
      executor.check_stop();
      const double slope = choose_direction();
      if (!is_finite(slope)) break;
      if (slope == 0 && fresh && settled_) return PivotEnd::optimal;
      if (slope < 0 && !move(slope))
        return is_finite(set_.radius) ? PivotEnd::strayed : PivotEnd::stuck;
      if (slope == 0) rough_moves_left_ = 0;
      fresh = slope == 0;
    }
    return PivotEnd::stuck;
  }

  double sum_of_multipliers() const {
    return std::accumulate(set_.multipliers.begin(), set_.multipliers.end(), 0.0);
  }

  /// Whether a multiplier lies strictly between its bounds, so that only one intercept is optimal.
  bool fixes_intercept() const {
    for (Index k = 0; k < set_.held; ++k) {
      const double value = set_.multipliers[k];
      const double weight = set_.weights[k];
      if (std::min(value, weight - value) > 1e-6 * weight + noise(k)) return true;
    }
    return false;
  }

 private:
  static constexpr double tiny_move = 1e-6;  // Of a shortfall.
  static constexpr double rounding = 1e-13;  // Of a sum, beside the sizes of its terms.

  Eigen::Map<const Vector> z(Index row) const { return {set_.z[row], theta_.size()}; }

  /// Whether the row is so near that rounding decides its side. It then keeps the one that it has.
  bool is_on_margin(Index row) const {
    return std::abs(set_.shortfalls[row]) <=
           1e-11 + 4 * epsilon * z(row).cwiseAbs().dot(theta_.cwiseAbs());
  }

  /// Puts held rows back on the margin, and sums the gradient anew.
  void refresh(const Vector& pull) {
    set_.measure(theta_, 0, set_.held);
    edges_.update();
    edges_.basis().add_up(0, set_.held, [&](Index k) { return set_.shortfalls[k]; }, theta_.data());
    set_.measure(theta_, set_.held, set_.size());
    for (Index i = set_.held; i < set_.size(); ++i) {
      if (set_.sides[i] == 0 || (set_.sides[i] * set_.shortfalls[i] < 0 && !is_on_margin(i)))
        set_.sides[i] = std::copysign(1.0, set_.shortfalls[i]);
      set_.multipliers[i] = (1 + set_.sides[i]) / 2 * set_.weights[i];
    }
    gradient_ = penalty_.cwiseProduct(theta_);
    mass_ = gradient_.cwiseAbs() + pull.cwiseAbs();
    gradient_ -= pull;
    for (Index i = 0; i < set_.size(); ++i) {
      if (set_.multipliers[i] != 0) set_multiplier(i, std::exchange(set_.multipliers[i], 0));
    }
  }

  void set_multiplier(Index row, double value) {
    const double change = value - std::exchange(set_.multipliers[row], value);
    vectorized([&]() __attribute__((always_inline)) {
      const double* values = set_.z[row];
      double* gradient = gradient_.data();
      double* mass = mass_.data();
      for (Index j = 0, width = gradient_.size(); j < width; j += Doubles::size) {
        const Doubles term = Doubles::all(change) * Doubles::load(values + j);
        (Doubles::load(gradient + j) - term).store(gradient + j);
        (Doubles::load(mass + j) + abs(term)).store(mass + j);
      }
    });
  }

  void set_side(Index row, double side) {
    set_.sides[row] = side;
    set_multiplier(row, real(side > 0) * set_.weights[row]);
  }

  /// Sets the direction, and returns the objective's slope along it: zero if nothing descends.
  double choose_direction() {
    edges_.resolve(gradient_, slopes_.data(), squares_.data());
    const double most_noise = square(rounding) * mass_.squaredNorm();
    const auto is_noise = [&](Index k, double value) {
      return !(square(value) > most_noise * squares_[k]) && std::abs(value) <= noise(k);
    };
    double slope = 0;
    for (Index k = set_.held; k < edges_.size(); ++k) {
      if (is_noise(k, slopes_[k])) slopes_[k] = 0;
      slope -= square(slopes_[k]);
    }
    direction_.setZero();
    // Half the slope is what the free directions add to the duality gap.
    if (-slope <= 1e-22 * penalty_.cwiseProduct(theta_).dot(theta_)) slope = 0;
    edges_.basis().add_up(
        set_.held, slope < 0 ? edges_.size() : 0, [&](Index k) { return -slopes_[k]; },
        direction_.data());
    // Releasing a row before the free directions are spent saves pivots, but can zigzag. So it
    // never follows a tiny step, nor undoes the last one, and a long search does without it.
    if (slope < 0 && (crawled_ || steps_ > 100 + 10 * edges_.size())) return slope;
    if (slope < 0 && set_.held > 0 && moves_ > 0) squares_[set_.held - 1] = infinity;

    // An edge is taken if it is about as steep as Newton's direction.
    const double to_beat = slope < 0 ? square(slope / direction_.norm()) * 0.5 : 0;
    for (double steepest = rate_edges(); steepest > to_beat; steepest = rate_edges()) {
      const Index k = std::ranges::find(steepness_, steepest) - steepness_.begin();
      if (!is_noise(k, excess(k))) return slope + release(k);
      squares_[k] = infinity;
    }
    if (slope == 0) take_multipliers();
    return slope;
  }

  /// What rounding could make of a zero slope along direction k.
  double noise(Index k) const { return rounding * edges_[k].cwiseAbs().dot(mass_); }

  /// Finds how steeply each edge descends, squared, and returns the most.
  double rate_edges() {
    return vectorized([&]() __attribute__((always_inline)) {
      Doubles most{};
      Doubles numbers{{0, 1, 2, 3}};
      for (Index k = 0; k < set_.held; k += Doubles::size, numbers += Doubles::all(4)) {
        const Doubles wanted = Doubles::load(&set_.multipliers[k]) + Doubles::load(&slopes_[k]);
        const Doubles outside = max(-wanted, wanted - Doubles::load(&set_.weights[k]));
        const auto descends = (Doubles{} < outside) & (numbers < Doubles::all(real(set_.held)));
        const Doubles steepness =
            select(descends, outside * outside / Doubles::load(&squares_[k]), Doubles{});
        steepness.store(&steepness_[k]);
        most = max(steepness, most);
      }
      return largest_lane(most);
    });
  }

  /// How far the multiplier that would balance held row k lies above w, or below 0.
  double excess(Index k) const {
    const double wanted = set_.multipliers[k] + slopes_[k];
    return wanted - std::min(std::max(wanted, 0.0), set_.weights[k]);
  }

  /// Gives the held rows the multipliers that balance the gradient. If the last ones were far
  /// larger, so was the noise, and the gradient must be summed again.
  void take_multipliers() {
    double before = 0;
    double after = 0;
    for (Index k = 0; k < set_.held; ++k) {
      double& multiplier = set_.multipliers[k];
      before += multiplier;
      after += multiplier = std::clamp(multiplier + slopes_[k], 0.0, set_.weights[k]);
    }
    settled_ = before <= 100 * after;
  }

  /// Adds held row k's edge to the direction, and returns what that adds to the slope.
  double release(Index k) {
    const double violation = excess(k);
    set_side(k, std::copysign(1.0, violation));
    set_.shortfalls[k] = 0;
    set_.exchange(k, --set_.held);
    const double value = violation * edges_.release(k);
    direction_ -= value * edges_[set_.held];
    if (set_.held == 0) edges_.reset();
    return -square(value);
  }

  /// Finding how the rows move takes most of a pivot's time. So a long run finds it in floats,
  /// until it first seems to have arrived; a refresh and exact pivots then make up for that.
  void aim() {
    if (++moves_ == 4 && set_.size() * theta_.size() > 4096) {
      set_.round_rows();
      rough_moves_left_ = 5 * edges_.size();
    }
    if (rough_moves_left_ > 0) --rough_moves_left_;
    if (rough_moves_left_ > 0) return set_.aim_roughly(direction_);
    set_.aim(direction_);
  }

  /// Whether floats were accurate enough for a step that stops at this row.
  bool is_sound(double step, Index stop) const {
    if (!(direction_.norm() < 1e30)) return false;
    if (stop < 0) return is_finite(step);
    const double exact = z(stop).dot(direction_);
    return std::abs(set_.motions[stop] - exact) < 1e-3 * std::abs(exact) &&
           !(crawled_ && step * std::abs(exact) < tiny_move);
  }

  /// Goes to the minimum along the direction. False if it stopped short, where the set's trust
  /// ends.
  bool move(double first_slope) {
    double slope = first_slope;
    aim();
    kinks_.find(set_);
    bend_ = penalty_.cwiseProduct(direction_);
    const double curvature = bend_.dot(direction_);
    crossed_.clear();
    double step = 0;
    Index stop = -1;
    while (stop < 0) {
      const auto [at, row] = kinks_.pop();
      if (row < 0 || slope + at * curvature >= 0) {
        step = -slope / curvature;
        break;
      }
      step = at;
      slope += set_.weights[row] * std::abs(set_.motions[row]);
      if (slope + at * curvature >= 0) {
        stop = row;
      } else {
        crossed_.emplace_back(at, row);
      }
    }
    if (rough_moves_left_ > 0 && !is_sound(step, stop)) {
      rough_moves_left_ = 0;
      return move(first_slope);
    }
    const double trusted = set_.trusted(step);
    const bool whole = trusted == step;
    step = trusted;
    set_.advance(step);
    theta_ += step * direction_;
    gradient_ += step * bend_;
    mass_ += step * bend_.cwiseAbs();
    for (const auto& [at, row] : crossed_) {
      if (at <= step) set_side(row, -set_.sides[row]);
    }
    crawled_ = stop >= 0 && step * std::abs(set_.motions[stop]) < tiny_move;
    if (whole && stop >= 0) hold(stop);
    return whole;
  }

  const Vector& penalty_;
  HingeSet<Dense>& set_;
  Vector& theta_;
  HingeEdges<Dense> edges_;
  List<double> slopes_, squares_, steepness_;  // By direction.
  HingeKinks<Dense> kinks_;
  List<std::pair<double, Index>> crossed_;
  Vector gradient_;  // Pθ - Σ α z
  Vector mass_;      // The sum of its terms' sizes.
  Vector direction_, bend_;
  Index steps_ = 0;
  Index moves_ = 0;
  Index rough_moves_left_ = 0;
  bool settled_ = false;
  bool crawled_ = false;
};

}  // namespace foldwise::detail
