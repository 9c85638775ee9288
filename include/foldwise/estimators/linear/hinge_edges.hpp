#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/estimators/linear/hinge_rows.hpp"

namespace foldwise::detail {

/// A basis for θ that suits the rows held on the margin. Each of them has an edge, which moves its
/// θ·z by one and leaves the others' alone. The remaining directions are free: they move no held
/// row. In the metric of the penalty they are orthonormal, and orthogonal to the edges, so Newton's
/// step and the multipliers are read off the gradient's products with the basis. Holding or
/// releasing a row is a rank-one update.
template <class Dense = Matrix>
class HingeEdges {
  using Vector = VectorOf<Dense>;
  using Vectors = PackedVectors<double>;

 public:
  HingeEdges(const Vector& penalty, Index unknowns)
      : metric_(penalty),
        basis_(penalty.size(), unknowns),
        updates_(penalty.size(), 2 * most_waiting + 1),
        along_(unknowns + Doubles::size) {
    // The intercept has no penalty. One too small to matter stands in, and only steers steps.
    double least = infinity;
    for (Index j = 1; j < unknowns; ++j)
      least = std::min(least, metric_[j] = std::max(metric_[j], 1e-130));
    metric_[0] = 1e-12 * least;
    reset();
  }

  Index size() const { return basis_.size(); }

  /// Edges come first. They are up to date only after `update` or `resolve`.
  const Vectors& basis() const { return basis_; }
  Eigen::Map<const Vector> operator[](Index k) const { return {basis_[k], width()}; }

  void reset() {
    held_ = 0;
    waiting_.clear();
    std::fill_n(basis_[0], size() * width(), 0.0);
    for (Index j = 0; j < size(); ++j) basis_[j][j] = 1 / std::sqrt(metric_[j]);
  }

  /// Gives z the next edge, unless it depends on the held rows.
  bool hold(const double* z) {
    basis_.dots(z, along_.data(), held_, size());
    Index pivot = held_;
    double squares = 0;
    for (Index k = held_; k < size(); ++k) {
      squares += square(along_[k]);
      pivot = std::abs(along_[k]) > std::abs(along_[pivot]) ? k : pivot;
    }
    if (!(squares > 0)) return false;
    // A reflection of the free directions leaves one that moves z. Pivoting on the largest keeps
    // it accurate for columns of very different units.
    basis_.exchange(held_, pivot);
    std::swap(along_[held_], along_[pivot]);
    auto [probe, edge] = next_update();
    std::copy_n(z, width(), probe.data());
    edge.setZero();
    basis_.add_up(
        held_, size(), [&, scale = 1 / squares](Index k) { return along_[k] * scale; },
        edge.data());
    const double length = std::copysign(std::sqrt(squares), along_[held_]);
    const double scale = 1 / (length + along_[held_]);
    View mirror(updates_[2 * most_waiting], width());
    mirror = edge * (length * scale) + direction(held_) * scale;
    direction(held_++) = edge;
    vectorized([&]() __attribute__((always_inline)) {
      for (Index k = held_; k < size(); k += 4)
        subtract(basis_[k], size() - k, Doubles::load(&along_[k]), mirror.data());
    });
    return true;
  }

  /// Turns edge k, which is up to date, into the first free direction, and returns the factor that
  /// scaled it. The last edge takes its number.
  double release(Index k) {
    basis_.exchange(--held_, k);
    auto [probe, freed] = next_update();
    probe = metric_.cwiseProduct(direction(held_));
    const double factor = 1 / std::sqrt(probe.dot(direction(held_)));
    probe *= factor;
    freed = direction(held_) *= factor;
    return factor;
  }

  void update() {
    vectorized([&]() __attribute__((always_inline)) {
      for (Index first = 0; first < held_; first += 4) update_four(first);
    });
    waiting_.clear();
  }

  /// Writes each direction's product with the gradient, and its squared length, in whole packs.
  void resolve(const Vector& gradient, double* slopes, double* squares) {
    vectorized([&]() __attribute__((always_inline)) {
      const double* other = gradient.data();
      for (Index first = 0; first < size(); first += 4) {
        update_four(first);
        const double* directions[4];
        unrolled<4>([&](Index k) { directions[k] = basis_[std::min(first + k, size() - 1)]; });
        Doubles dots[4] = {};
        Doubles sums[4] = {};
        for (Index j = 0, end = width(); j < end; j += Doubles::size) {
          unrolled<4>([&](Index k) {
            const Doubles values = load_once(directions[k] + j);
            dots[k] = mul_add(values, Doubles::load(other + j), dots[k]);
            sums[k] = mul_add(values, values, sums[k]);
          });
        }
        sums_of(dots[0], dots[1], dots[2], dots[3]).store(slopes + first);
        sums_of(sums[0], sums[1], sums[2], sums[3]).store(squares + first);
      }
    });
    waiting_.clear();
  }

 private:
  using View = Eigen::Map<Vector>;
  static constexpr Index most_waiting = 4;

  Index width() const { return basis_.width(); }
  View direction(Index k) { return {basis_[k], width()}; }

  /// A probe and a target: each of today's edges is to lose its product with the one, times the
  /// other. Updates wait, so that several of them share one pass over the edges.
  std::pair<View, View> next_update() {
    if (waiting_.size() == most_waiting) update();
    const Index at = 2 * waiting_.size();
    waiting_.push_back(held_);
    return {View(updates_[at], width()), View(updates_[at + 1], width())};
  }

  [[gnu::always_inline]] void update_four(Index first) {
    for (Index i = 0; i < waiting_.size(); ++i) {
      const Index count = waiting_[i] - first;
      if (count <= 0) continue;
      const Doubles products = Vectors::four_dots(basis_[first], width(), count, updates_[2 * i]);
      subtract(basis_[first], count, products, updates_[2 * i + 1]);
    }
  }

  /// Takes a multiple of `target` from each of `count` directions, or from the first four.
  [[gnu::always_inline]] void subtract(double* directions, Index count, const Doubles& multiples,
                                       const double* target) const {
    const Index end = width();
    for (Index k = 0; count < 4 && k < count; ++k)
      add_multiple(-multiples[k], target, directions + k * end, end);
    Doubles factors[4];
    unrolled<4>([&](Index k) { factors[k] = Doubles::all(-multiples[k]); });
    for (Index j = 0; count >= 4 && j < end; j += Doubles::size) {
      const Doubles values = load_once(target + j);
      unrolled<4>([&](Index k) {
        double* at = directions + k * end + j;
        mul_add(factors[k], values, Doubles::load(at)).store(at);
      });
    }
  }

  Vector metric_;
  Vectors basis_;
  Index held_ = 0;
  Vectors updates_;
  List<Index> waiting_;  // How many edges each update is for.
  List<double> along_;
};

}  // namespace foldwise::detail
