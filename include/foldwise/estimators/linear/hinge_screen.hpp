#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/estimators/linear/hinge_set.hpp"

namespace foldwise::detail {

/// The rows outside the HingeSet. Each is taken to stay on its side of the margin, so together they
/// add only a linear term to the objective. A row's clearance is how far θ can move from where it
/// was last measured before that could be wrong.
template <class Dense = Matrix>
class HingeScreen {
  using Vector = VectorOf<Dense>;
  using Problem = HingeProblem<Dense>;
  using Set = HingeSet<Dense>;
  using Vectors = PackedVectors<double>;

 public:
  /// Puts every row outside, on its side at θ. Weights must be positive.
  HingeScreen(const Problem& problem, const Vector& theta, Executor executor)
      : executor_(std::move(executor)),
        measured_at_(theta),
        sides_(problem.rows.size()),
        clearances_(problem.rows.size()) {
    Vector closeness(size());
    List<double> masses(divide_up(size(), HingeRows<Dense>::batch));
    sum_pull(problem, [&](Index first, Index count, const Vectors& z) {
      z.dots(theta.data(), &clearances_[first], 0, count);
      z.squares(&closeness[first], count);
      double mass = 0;
      for (Index i = first; i < first + count; ++i) {
        const double shortfall = problem.rows.margin(i) - clearances_[i];
        closeness[i] = 1 / std::sqrt(closeness[i]);
        sides_[i] = side_at(shortfall);
        clearances_[i] = std::abs(shortfall) * closeness[i];
        mass += problem.weights[i] / closeness[i];
      }
      masses[first / HingeRows<Dense>::batch] = mass;
    });
    for (const double mass : masses) mass_ += mass;
    closeness_ = share_value(std::move(closeness));
  }

  /// Σ w z over the rows that are short of the margin.
  const Vector& pull() const { return pull_.sum; }
  bool is_short(Index place) const { return sides_[place] > 0; }

  /// Goes over from the weights `before` to the problem's. They differ at `changed`.
  void reweigh(const Problem& problem, Span<double> before, const List<Index>& changed) {
    List<Index> pulling =
        positions_where(changed.size(), [&](Index i) { return is_short(changed[i]); });
    for (Index& place : pulling) place = changed[place];
    for (const Index place : changed) {
      if (problem.weights[place] == 0) leave(place);
    }
    add_in_stripes(
        pull_, pulling.size(), 1024, executor_, [&](Index start, Index stripe, Pull& sum) {
          const Span<Index> places = Span<Index>(pulling).slice(start, stripe);
          problem.rows.for_batches(places, [&](Index first, Index some, const Vectors& z) {
            sum.add(z, 0, some, [&](Index i) {
              return problem.weights[places[first + i]] - before[places[first + i]];
            });
          });
        });
    subtracted_ = true;
  }

  /// Finds every clearance at θ. It is negative for a row that has crossed the margin.
  void measure(const Problem& problem, const Vector& theta) {
    if (drift(theta) == 0) return;
    measured_at_ = theta;
    executor_.parallel_if(size() > 16384).for_ranges(size(), 2048, [&](Index first, Index count) {
      problem.rows.products(theta, first, count, &clearances_[first]);
      for (Index i = first; i < first + count; ++i)
        clearances_[i] = clearance(problem, i, clearances_[i]);
    });
  }

  /// Adds to the set about the `count` rows nearest the margin at θ, and those that have crossed
  /// it.
  void widen(const Problem& problem, const Vector& theta, Index count, Set& set) {
    measure(problem, theta);
    const double radius = rough_cutoff(size() + set.size() - set.held, count, [&](Index i) {
      return i < size() ? clearances_[i] : set.distance(i - size() + set.held);
    });
    set.radius = radius;
    const Index first = set.size();
    const List<Index> places = within(set.radius);
    set.append(problem, places, *closeness_, executor_);
    add_pull(set.z, first, set.size(),
             [&](Index i) { return -real(is_short(set.places[i])) * set.weights[i]; });
    for (const Index place : places) leave(place);
    if (!is_finite(set.radius)) {
      pull_.setZero();
      subtracted_ = false;
    }
    set.measure(theta, first, set.size());
    set.chosen_at = set.shortfalls;
  }

  /// Takes back the set's rows that are more than `radius` from the margin.
  void narrow(const Vector& theta, double radius, Set& set) {
    const double moved = drift(theta);
    const List<Index> far =
        positions_where(set.size(), [&](Index i) { return set.distance(i) > radius; });
    for (const Index i : far) {
      sides_[set.places[i]] = side_at(set.shortfalls[i]);
      clearances_[set.places[i]] = set.distance(i) - moved;
    }
    add_pull(set.z, 0, set.size(),
             [&](Index i) { return real(is_short(set.places[i])) * set.weights[i]; });
    set.remove(far);
    set.radius = std::min(set.radius, radius);
    set.chosen_at = set.shortfalls;
  }

  /// Whether every row is on its side at θ. If not, they have all been measured there.
  bool holds(const Problem& problem, const Vector& theta) {
    const List<Index> suspects = within(drift(theta), size() / 16);
    if (suspects.size() > size() / 16) {
      measure(problem, theta);
      return within(-std::numeric_limits<double>::min(), 0).empty();
    }
    std::atomic<bool> crossed = false;
    executor_.for_ranges(suspects.size(), 1024, [&](Index start, Index stripe) {
      const Span<Index> places = Span<Index>(suspects).slice(start, stripe);
      problem.rows.for_batches(places, [&](Index first, Index count, const Vectors& z) {
        double products[HingeRows<Dense>::batch];
        z.dots(theta.data(), products, 0, count);
        for (Index i = 0; i < count; ++i) {
          if (clearance(problem, places[first + i], products[i]) < 0) crossed = true;
        }
      });
    });
    if (crossed) measure(problem, theta);
    return !crossed;
  }

  /// Taking rows out of the pull leaves their rounding error in it. If that could show, beside the
  /// sum of all multipliers, the pull is summed afresh and the result is true.
  bool mend_pull(const Problem& problem, const Vector& theta, double multipliers_in_set) {
    if (!subtracted_ ||
        epsilon * mass_ * theta.norm() <= 1e-9 * (pull_.weight + multipliers_in_set))
      return false;
    sum_pull(problem, [](Index, Index, const Vectors&) {});
    return true;
  }

 private:
  using Side = signed char;  // 1 if short of the margin, -1 if clear of it, 0 if not outside.

  /// Σ w z over some rows, and Σ w.
  struct Pull {
    Vector sum = {};
    double weight = 0;

    void setZero() { *this = {Vector::Zero(sum.size())}; }
    void operator+=(const Pull& other) {
      sum += other.sum;
      weight += other.weight;
    }

    template <std::invocable<Index> Weight>
    void add(const Vectors& z, Index first, Index last, const Weight& weight_of) {
      double total = 0;
      const auto counted = [&](Index i) {
        total += weight_of(i);
        return weight_of(i);
      };
      z.add_up(first, last, counted, sum.data());
      weight += total;
    }
  };

  static Side side_at(double shortfall) { return static_cast<Side>(2 * int{shortfall > 0} - 1); }
  Index size() const { return sides_.size(); }
  double drift(const Vector& theta) const { return (theta - measured_at_).norm(); }

  double clearance(const Problem& problem, Index place, double product) const {
    const double distance = (problem.rows.margin(place) - product) * (*closeness_)[place];
    static constexpr double absent[] = {0, infinity, 0};
    return sides_[place] * distance + absent[sides_[place] + 1];
  }

  void leave(Index place) {
    sides_[place] = 0;
    clearances_[place] = infinity;
  }

  /// The places with a clearance of at most `radius`, or else some number above `most` of them.
  List<Index> within(double radius, Index most = unlimited) const {
    radius = std::min(radius, std::numeric_limits<double>::max());
    const double* clearances = clearances_.data();
    const auto near = [&](Index first, Index count) {
      List<Index> places =
          positions_where(count, [=](Index i) { return clearances[first + i] <= radius; }, most);
      for (Index& place : places) place += first;
      return places;
    };
    constexpr Index length = 1 << 16;
    if (size() <= length) return near(0, size());
    List<List<Index>> stripes(divide_up(size(), length));
    executor_.for_ranges(size(), length, [&](Index first, Index count) {
      stripes[first / length] = near(first, count);
    });
    for (Index i = 1; i < stripes.size() && stripes[0].size() <= most; ++i)
      stripes[0].append(stripes[i]);
    return std::move(stripes[0]);
  }

  template <std::invocable<Index> Weight>
  void add_pull(const Vectors& z, Index first, Index last, const Weight& weight) {
    add_in_stripes(pull_, last - first, z.stripe(), executor_,
                   [&](Index start, Index count, Pull& sum) {
                     sum.add(z, first + start, first + start + count, weight);
                   });
    subtracted_ = true;
  }

  /// Sums the pull, after prepare(first place, count, their z) has seen each batch.
  template <std::invocable<Index, Index, const Vectors&> Prepare>
  void sum_pull(const Problem& problem, const Prepare& prepare) {
    const Index width = problem.rows.width();
    pull_ = {Vector::Zero(width)};
    add_in_stripes(pull_, size(), stripe_length(size(), width, 2048), executor_,
                   [&](Index start, Index stripe, Pull& sum) {
                     problem.rows.for_batches(
                         sequence(stripe, start), [&](Index at, Index count, const Vectors& z) {
                           const Index first = start + at;
                           prepare(first, count, z);
                           sum.add(z, 0, count, [&](Index i) {
                             return real(is_short(first + i)) * problem.weights[first + i];
                           });
                         });
                   });
    subtracted_ = false;
  }

  Executor executor_;
  Vector measured_at_;
  List<Side> sides_;
  Vector clearances_;  // Not a List, so that the threads that fill it are the first to touch it.
  std::shared_ptr<const Vector> closeness_;
  Pull pull_ = {};
  double mass_ = 0;  // Σ w |z| over all rows.
  bool subtracted_ = false;
};

}  // namespace foldwise::detail
