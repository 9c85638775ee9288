#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/linear/hinge_rows.hpp"

namespace foldwise::detail {

/// Roughly the `rank`th smallest positive finite value(i), from a histogram of some of them with
/// four bins to the octave. Infinite if that would leave few above it.
template <std::invocable<Index> Value>
double rough_cutoff(Index size, Index rank, const Value& value) {
  if (rank >= size) return infinity;
  constexpr int shift = 50;
  constexpr Index bins = 256;
  constexpr Index lowest = std::bit_cast<Index>(0x1p-56) >> shift;
  const Index step = rank / 96 | 1;
  int counts[bins] = {};
  Index total = 0;
  for (Index i = 0; i < size; i += step) {
    const double one = value(i);
    const int counted = int{one > 0} & int{is_finite(one)};
    counts[std::clamp<Index>((std::bit_cast<Index>(one) >> shift) - lowest, 0, bins - 1)] +=
        counted;
    total += counted;
  }
  Index left = rank / step;
  if (5 * left >= 4 * total) return infinity;
  Index bin = 0;
  for (; left >= counts[bin]; ++bin) left -= counts[bin];
  const Index within = (Index{1} << shift) / counts[bin] * left;
  return bin == bins - 1 ? infinity : std::bit_cast<double>(((lowest + bin) << shift) + within);
}

/// A copy of the rows near the margin, which alone take part in steps. Lists are padded with zeros.
template <class Dense = Matrix>
struct HingeSet {
  PackedVectors<double> z;
  PackedVectors<float> rounded = {z.width(), 0};  ///< Empty, or z and then a direction.
  List<Index> places = {};                        ///< In the problem.
  List<double> weights = {};
  List<double> margins = {};
  List<double> closeness = {};  ///< One over the length of z.
  List<double> shortfalls = {};
  List<double> motions = {};  ///< How fast shortfalls fall along the last direction.
  /// When the set was chosen, its shortfalls were these, and other rows were at least `radius`
  /// from the margin, in shortfall per unit of their length.
  List<double> chosen_at = {};
  double radius = infinity;
  double patience = 1;      ///< How many radii a row may move before it counts as a stray.
  Index held = 0;           ///< The first rows are held on the margin.
  List<double> sides = {};  ///< 1 if short of the margin, -1 if clear of it, 0 if held.
  List<double> multipliers = {};

  Index size() const { return places.size(); }
  Index height() const { return weights.size(); }

  void append(const HingeProblem<Dense>& problem, const List<Index>& more,
              const Vector& all_closeness, const Executor& executor) {
    const Index first = size();
    places.append(more);
    fit_lists();
    executor.for_ranges(more.size(), 1024, [&](Index start, Index count) {
      problem.rows.load(Span<Index>(more).slice(start, count), z[first + start]);
      for (Index i = first + start; i < first + start + count; ++i) {
        weights[i] = problem.weights[places[i]];
        margins[i] = problem.rows.margin(places[i]);
        closeness[i] = all_closeness[places[i]];
      }
    });
  }

  void exchange(Index i, Index k) {
    if (i == k) return;
    z.exchange(i, k);
    if (rounded.size() > 0) rounded.exchange(i, k);
    std::swap(places[i], places[k]);
    for (auto* list : lists()) std::swap((*list)[i], (*list)[k]);
  }

  /// Removes the rows at the given ascending positions. The last rows fill the holes.
  void remove(const List<Index>& positions) {
    for (auto at = positions.rbegin(); at != positions.rend(); ++at) {
      exchange(*at, size() - 1);
      places.pop_back();
    }
    fit_lists();
  }

  double distance(Index i) const { return std::abs(shortfalls[i]) * closeness[i]; }

  /// Finds the shortfalls of the rows from `first` up to `last`.
  void measure(const Vector& theta, Index first, Index last) {
    z.dots(theta.data(), shortfalls.data(), first, last);
    for (Index i = first; i < last; ++i) shortfalls[i] = margins[i] - shortfalls[i];
  }

  void aim(const Vector& direction) { aim(direction, held, size()); }
  void aim(const Vector& direction, Index first, Index last) {
    z.dots(direction.data(), motions.data(), first, last);
  }

  /// Keeps a copy of z in floats, for aim_roughly.
  void round_rows() {
    rounded.resize(size() + 1);
    vectorized([&]() __attribute__((always_inline)) {
      for (Index i = 0; i < size(); ++i) store_rounded(z[i], rounded[i]);
    });
  }

  /// As `aim`, to about seven digits, from half the memory.
  void aim_roughly(const Vector& direction) {
    vectorized(
        [&]() __attribute__((always_inline)) { store_rounded(direction.data(), rounded[size()]); });
    rounded.dots(rounded[size()], motions.data(), held, size());
  }

  /// Whether other rows are likely to stay on their sides after a step. The set's own rows are the
  /// guide; they are counted, so that a few far ones have no say.
  bool trusts(double step) const {
    if (!is_finite(radius)) return true;
    const double strays = vectorized([&]() __attribute__((always_inline)) {
      Doubles count{};
      for (Index i = 0; i < height(); i += Doubles::size) {
        const Doubles moved = Doubles::load(&shortfalls[i]) - Doubles::load(&chosen_at[i]) -
                              Doubles::all(step) * Doubles::load(&motions[i]);
        count += select(Doubles::all(patience * radius) < abs(moved) * Doubles::load(&closeness[i]),
                        Doubles::all(1), Doubles{});
      }
      return count.sum();
    });
    return strays <= 0.03 * real(size());
  }

  /// As much of a step as can be trusted. Nothing of an infinite one.
  double trusted(double step) const {
    if (!is_finite(step)) return 0;
    for (int halvings = 0; halvings < 200; ++halvings, step /= 2) {
      if (trusts(step)) return step;
    }
    return 0;
  }

  void advance(double step) {
    vectorized([&]() __attribute__((always_inline)) {
      add_multiple(-step, motions.data(), shortfalls.data(), height());
    });
  }

 private:
  [[gnu::always_inline]] void store_rounded(const double* values, float* to) const {
    for (Index j = 0, width = z.width(); j < width; j += Doubles::size)
      store_as_floats(Doubles::load(values + j), to + j);
  }

  std::array<List<double>*, 8> lists() {
    return {&weights, &margins,   &closeness, &shortfalls,
            &motions, &chosen_at, &sides,     &multipliers};
  }

  void fit_lists() {
    z.resize_for_overwrite(size());
    rounded.resize(0);
    for (auto* list : lists()) {
      list->resize(size());
      list->resize(round_up(size(), Doubles::size));
    }
  }
};

}  // namespace foldwise::detail
