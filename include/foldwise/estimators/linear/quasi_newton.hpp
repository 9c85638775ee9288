#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "foldwise/estimators/linear/evaluation.hpp"
#include "foldwise/estimators/linear/secants.hpp"

namespace foldwise::detail {

/// Minimises a convex loss plus ½ Σ penaltyⱼθⱼ² for one penalty after another, by L-BFGS with a
/// Hessian of the loss from somewhere nearby. The caller evaluates the loss, so that many can share
/// each pass: roughly on the way, and exactly at the end or once rough values have misled.
template <class Dense = Matrix>
class QuasiNewton {
 public:
  /// How far from the solution a search may end. On standardised columns that is also about how
  /// far the margins are out.
  static constexpr double tolerance = 1e-6;

  /// Starts from zero, with `curvature` for the Hessian's diagonal. `hessian_cost` is that of a
  /// whole Hessian, in evaluations.
  QuasiNewton(Index size, Index margins, double curvature, double hessian_cost)
      : trial_(VectorOf<Dense>::Zero(size)),
        margins_(margins),
        flat_curvature_(curvature),
        hessian_cost_(hessian_cost) {}

  /// Where to evaluate next or, once converged, the solution.
  const VectorOf<Dense>& point() const { return trial_; }
  bool wants_hessian() const { return wants_hessian_; }
  bool wants_exact() const { return careful_ || finishing_; }
  /// The last steps are so short that the gradients at their ends tell the loss.
  bool wants_loss() const {
    return careful_ || !finishing_ || !based_ || !is_finite(value_) || inferred_ >= 3;
  }
  bool careful() const { return careful_; }
  bool converged() const { return converged_; }
  bool failed() const { return broken_ || evaluations_ >= 3000; }
  bool running() const { return !converged_ && !failed(); }

  /// The last point that was accepted.
  const Evaluation<Dense>& here() const { return here_; }
  const std::shared_ptr<const Curvature<Dense>>& curvature() const { return curvature_; }
  const std::shared_ptr<const Preconditioner<Dense>>& preconditioner() const {
    return preconditioner_;
  }
  bool has_hessian_here() const {
    return curvature_ && own_curvature_ && based_ && curvature_->taken_at == here_.theta;
  }
  /// About what share of the objective is left to gain from here(), and from point().
  double gain() const { return based_ ? -slope_ / value_ : infinity; }
  double next_gain() const { return gain() * square(std::min(rate_, 0.5)); }

  void start_at(VectorOf<Dense> theta) { trial_ = std::move(theta); }
  void ask_for_hessian() { wants_hessian_ = true; }
  /// Says that exact values cost little more than rough ones, once there is one close by.
  void finish_early() { early_ = true; }
  void tighten(double factor) { tolerance_ = tolerance / std::max(1.0, factor); }
  void ask_for_exact() { careful_ = true; }

  /// A Hessian for the next aim(). One of other rows only guides: it may hide a direction in which
  /// these rows have little curvature, so the search gets its own before it ends.
  void use(std::shared_ptr<const Curvature<Dense>> curvature, bool of_these_rows) {
    curvature_ = std::move(curvature);
    own_curvature_ = of_these_rows;
    age_ = 0;
  }

  /// Steers by `guide` from here on, unless the search has a Hessian of its own.
  void follow(std::shared_ptr<const Guide<Dense>> guide) {
    if (curvature_) return;
    guide_ = std::move(guide);
    secants_ = {};
    age_ = 0;
    factor();
  }

  /// Another point for the next aim() to start from.
  void learn(Evaluation<Dense> at) {
    at.curvature = nullptr;
    if (known_.size() == most_known) known_.erase(known_.begin());
    known_.push_back(std::move(at));
  }

  /// Lets the next aim() go on from a search that has not ended.
  void leave() {
    if (evaluations_ > 0) learn(here_);
  }

  void forget() { known_.clear(); }

  /// Begins the search for a penalty. `factored` may stand in for the Hessian, with `secants` to
  /// correct it.
  void aim(VectorOf<Dense> penalty, std::shared_ptr<const Preconditioner<Dense>> factored = nullptr,
           Secants<Dense> secants = {}) {
    if (!curvature_ && penalty_.size() > 0) {
      // What a stand-in lacks is much the same under the next penalty.
      secants = std::move(secants_);
      secants.add_penalty(penalty - penalty_);
    }
    penalty_ = std::move(penalty);
    converged_ = broken_ = finishing_ = based_ = slid_ = false;
    evaluations_ = setbacks_ = inferred_ = 0;
    age_ = 0;
    secants_ = std::move(secants);
    const bool newton = factored != nullptr && known_.size() == 1;
    preconditioner_ = std::move(factored);
    const bool had_hessian = curvature_ != nullptr;
    if (!preconditioner_) factor();
    if (known_.empty()) return;
    if (curvature_ || !had_hessian) {
      step_from_known(newton);
    } else {
      trial_ = known_.back().theta;
    }
    // Such a penalty would swamp the objective until its coefficient is exactly zero.
    for (Index j = 0; j < trial_.size(); ++j) {
      if (!is_pinned(penalty_[j])) continue;
      based_ = based_ && std::abs(here_.theta[j]) < 1e-60;
      trial_[j] = 0;
    }
  }

  /// Takes the evaluation at point().
  void advance(Evaluation<Dense> at) {
    ++evaluations_;
    const bool infer = !wants_loss();
    if (infer) {
      at.loss = loss_near(here_, at);
      ++inferred_;
    }
    const double value = objective(at);
    if (based_ && !has_fallen(value, at)) return slid_ ? look_again() : backtrack(value);
    if (!is_finite(value)) return start_again();

    const bool stepped = based_ && is_finite(value_);
    const double before = stepped && step_ == 1 ? length_ : 0;
    // Between a rough gradient and an exact one, a short step shows mostly rounding.
    const bool comparable = at.exact == here_.exact || length_ > 1e-4;
    const bool fresh = at.curvature != nullptr;
    slid_ = stepped && comparable && !fresh && !guessed_ && learn_from_step(at);
    move_to(std::move(at));
    exact_value_ = here_.exact && !infer && !slid_;
    if (fresh) {
      use(here_.curvature, true);
      secants_ = {};
      factor();
      if (broken_ || !based_) return;
    }
    find_direction();
    if (before == 0) rate_ = 1;
    if (before > 0 && (comparable || guessed_)) measure_rate(length_ / before);
    guessed_ = false;
    // Newton's method squares the distance.
    if (fresh) rate_ = std::min(rate_, length_);
    // Float cannot see so small a gain, and may go round in circles.
    const bool circling = !here_.exact && curvature_ && gain() < 1e-5 && length_ > 0.7 * before;
    if (circling && ++setbacks_ > most_setbacks) return start_again();
    decide();
  }

 private:
  static constexpr Index most_setbacks = 8;  ///< Before rough values are given up.
  static constexpr Index most_known = 6;

  /// `newton` says that the Hessian is that of the known point, so the step squares the distance.
  void step_from_known(bool newton) {
    move_to(known_.back());
    exact_value_ = false;
    find_direction();
    guessed_ = known_.size() > 1;
    if (guessed_) {
      const auto solve = [&](const VectorOf<Dense>& right) {
        return secants_.solve(*preconditioner_, right);
      };
      VectorOf<Dense> guess = extrapolate(known_, penalty_, solve) - here_.theta;
      if (guess.dot(gradient_) < 0) set_direction(std::move(guess));
    }
    if (newton) rate_ = std::min(1.0, 3 * length_);
    step_forward(length_ * (newton ? std::min(rate_, guess_rate_) : guess_rate_));
  }

  /// Armijo's rule, with room for the rounding of the margins.
  bool has_fallen(double value, const Evaluation<Dense>& at) const {
    const double slack =
        exact_value_ && at.exact ? 1e-13 * std::clamp(at.theta.norm(), 1.0, 100.0) : 2e-6;
    return value <= value_ + 1e-4 * step_ * slope_ + slack * value_;
  }

  /// A stand-in for the Hessian only guesses how far to go. Along a short step the gradient changes
  /// evenly, so `at` then slides to the lowest point, as in conjugate gradients. True if it did.
  bool learn_from_step(Evaluation<Dense>& at) {
    VectorOf<Dense> step = at.theta - here_.theta;
    VectorOf<Dense> change = at.gradient - here_.gradient + penalty_.cwiseProduct(step);
    const double best = -gradient_.dot(step) / change.dot(step);
    const bool stands_in = preconditioner_->stands_in();
    const bool slides = stands_in && at.exact == here_.exact && best > 0.2 && best < 4 &&
                        step.norm() < 0.3 && setbacks_ < 3;
    secants_.remember(std::move(step), preconditioner_->balanced(std::move(change)),
                      guide_ && stands_in ? 6 : secants_.most);
    if (slides) {
      at = between(here_, at, best);
      secants_.stretch(best);
    } else if (stands_in || length_ > 0.5) {
      secants_.rescale(*preconditioner_);
    } else if (best > 2) {
      secants_.lengthen(*preconditioner_);
    }
    return slides;
  }

  void measure_rate(double ratio) {
    if (guessed_) return void(guess_rate_ = ratio);
    // A step that makes no headway is often followed by one that makes up for it.
    rate_ = rate_ < std::min(ratio, 1.0) ? ratio * std::pow(rate_ / ratio, 0.3) : ratio;
  }

  double objective(const Evaluation<Dense>& at) const {
    return at.loss + penalty_.cwiseProduct(at.theta).dot(at.theta) / 2;
  }

  void move_to(Evaluation<Dense> at) {
    here_ = std::move(at);
    value_ = objective(here_);
    gradient_ = here_.gradient + penalty_.cwiseProduct(here_.theta);
    based_ = true;
  }

  void factor() {
    wants_hessian_ = !curvature_ && hessian_cost_ < 30;
    if (curvature_) {
      auto factored = std::make_shared<const Preconditioner<Dense>>(*curvature_, penalty_);
      if (factored->sound()) return void(preconditioner_ = std::move(factored));
      broken_ = curvature_->exact;
      if (based_) start_again();
      wants_hessian_ = true;
      curvature_ = nullptr;
    }
    preconditioner_ =
        guide_ ? std::make_shared<const Preconditioner<Dense>>(guide_, penalty_)
               : std::make_shared<const Preconditioner<Dense>>(flat_curvature_, penalty_, margins_);
  }

  void find_direction() {
    gradient_ = preconditioner_->balanced(std::move(gradient_));
    set_direction(secants_.solve(*preconditioner_, -gradient_));
  }

  void set_direction(VectorOf<Dense> direction) {
    direction_ = std::move(direction);
    slope_ = gradient_.dot(direction_);
    // A diagonal knows nothing of correlated columns, so its steps understate the distance left.
    length_ = direction_.norm() * (preconditioner_->diagonal() ? 10 : 1);
    const bool sure = !preconditioner_->stands_in() || (guide_ && guide_->vetted);
    doubt_ = sure || length_ == 0 ? 0 : farthest() / length_;
  }

  /// How far away the solution is if the loss has no curvature to add to the penalty. One that is
  /// too weak to be seen beside the gradient's rounding gives no bound.
  double farthest() const {
    double squares = 0;
    for (Index j = 0; j < penalty_.size(); ++j)
      squares += penalty_[j] > 5e-7 * flat_curvature_ ? square(gradient_[j] / penalty_[j]) : 0;
    return std::sqrt(squares);
  }

  /// The last step is taken unseen, and leaves about `rate_` of its own length to go. Even at
  /// worst, the solution must be within ten times the tolerance.
  bool would_be_last(double length) const {
    const double left = preconditioner_->stands_in() ? 1 : std::clamp(3 * rate_, 0.1, 1.0);
    return length * std::max(left, doubt_ / 10) <= tolerance_;
  }

  /// Curvature can fall by orders over a long way, and an old Hessian then makes steps look short.
  bool trusts_hessian() const {
    if (!curvature_) return true;
    // The penalty is a floor under the curvature. Where it is none, a Hessian ages sooner.
    const auto weak = [&](double penalty) {
      return penalty > 0 && penalty < 1e-7 * curvature_->diagonal(0);
    };
    const bool floorless = std::any_of(penalty_.data(), penalty_.data() + penalty_.size(), weak);
    return own_curvature_ && (here_.theta - curvature_->taken_at).norm() <= (floorless ? 0.01 : 4);
  }

  /// Ends the search, or chooses what the next evaluation must give.
  void decide() {
    // Far from zero, or where the loss is flat, rounding may forbid so short a step.
    const bool at_limit =
        std::abs(slope_) <= 1e-21 * value_ && length_ <= 1e-4 * here_.theta.norm();
    converged_ = (would_be_last(length_) || at_limit) && here_.exact && trusts_hessian();
    const double age = real(++age_) - hessian_cost_ / 4;
    if (curvature_ && !own_curvature_) {
      wants_hessian_ = length_ < 0.1 || age > 5;
    } else {
      const double steps_left =
          rate_ < 1 ? std::log(tolerance / length_) / std::log(rate_) : infinity;
      wants_hessian_ = age > (finishing_ ? 3 : 0) && steps_left > hessian_cost_ + 3;
    }
    step_forward(length_ * std::min(rate_, 1.0));
    if (converged_) learn(here_);
  }

  /// `expected` is the length of the step after this one.
  void step_forward(double expected) {
    step_ = 1;
    trial_ = here_.theta + direction_;
    // Float resolves no smaller gain.
    const bool lost = is_finite(value_) && gain() <= (rate_ > 0.5 ? 1e-12 : 1e-14);
    const bool close = early_ && !curvature_ && expected < 3e-5;
    const bool ending = would_be_last(expected) || lost || close;
    if (ending && !trusts_hessian()) wants_hessian_ = true;
    if (ending && !finishing_) age_ = 0;
    finishing_ = finishing_ || (ending && !wants_hessian_);
  }

  /// Goes to the lowest point of the parabola through what is known.
  void backtrack(double value) {
    if (!exact_value_ && (wants_exact() || ++setbacks_ > most_setbacks)) return start_again();
    const double lowest = -slope_ * step_ * step_ / (2 * (value - value_ - slope_ * step_));
    step_ = is_finite(lowest) ? std::clamp(lowest, step_ / 10, step_ / 2) : step_ / 10;
    trial_ = here_.theta + step_ * direction_;
  }

  /// An interpolation has misled, so the point itself is evaluated.
  void look_again() {
    ++setbacks_;
    trial_ = here_.theta;
    based_ = false;
  }

  /// Goes back to the last good point, and takes only exact values from there on.
  void start_again() {
    broken_ = broken_ || (careful_ && !based_);
    if (here_.theta.size() > 0) trial_ = here_.theta;
    careful_ = true;
    based_ = guessed_ = false;
    secants_ = {};
  }

  VectorOf<Dense> trial_;
  Index margins_;
  double flat_curvature_;
  double hessian_cost_;
  VectorOf<Dense> penalty_ = {}, gradient_ = {}, direction_ = {};
  Evaluation<Dense> here_ = {};
  List<Evaluation<Dense>> known_ = {};
  std::shared_ptr<const Curvature<Dense>> curvature_ = nullptr;
  std::shared_ptr<const Preconditioner<Dense>> preconditioner_ = nullptr;
  std::shared_ptr<const Guide<Dense>> guide_ = nullptr;
  Secants<Dense> secants_ = {};
  double tolerance_ = tolerance;
  double value_ = 0;
  double slope_ = 0;
  double step_ = 0;           ///< The share of direction_ that the trial takes.
  double length_ = 0;         ///< Of direction_.
  double doubt_ = 0;          ///< At worst, the solution is this many times length_ away.
  double rate_ = 1;           ///< The last step's length over that of the one before.
  double guess_rate_ = 0.02;  ///< The same, after an extrapolation.
  Index evaluations_ = 0;
  Index setbacks_ = 0;
  Index inferred_ = 0;  ///< Evaluations without the loss.
  Index age_ = 0;       ///< Of the Hessian, in steps.
  bool own_curvature_ = false;
  bool based_ = false;  ///< Whether the trial is a step from here_.
  bool exact_value_ = false;
  bool guessed_ = false;  ///< The trial is an extrapolation.
  bool slid_ = false;     ///< here_ is an interpolation.
  bool early_ = false;    ///< See finish_early().
  bool wants_hessian_ = false;
  bool finishing_ = false;  ///< The next step may be the last.
  bool careful_ = false;    ///< Takes only exact values.
  bool converged_ = false;
  bool broken_ = false;
};

}  // namespace foldwise::detail
