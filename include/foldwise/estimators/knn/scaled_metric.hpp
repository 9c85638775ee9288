#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "foldwise/estimators/knn/collector.hpp"
#include "foldwise/estimators/knn/shortfall.hpp"

namespace foldwise::detail::knn {

/// The squared Euclidean distance under one training set's scaling and fills, and what can be said
/// of it from an estimate: the distance between codes, on a lattice that was made for other ones.
template <class = void>
class ScaledMetric {
 public:
  ScaledMetric(const Points<>& points, const Lattice<>& lattice, const Scaling& of_lattice,
               const Scaling& own)
      : points_(&points), difference_(own, 1) {
    // Each column counts more or less than on the lattice, and each fill has moved.
    double least = std::numeric_limits<double>::max();
    double most = 0;
    double total = 0;
    double drift = 0;
    for (Index j = 0; j < own.columns(); ++j) {
      if (own.gaps) drift += square((own.mean[j] - of_lattice.mean[j]) * lattice.steps(j));
      if (own.constant(j)) {
        flat_.push_back({j, own.mean[j], lattice.steps(j)});
      } else {
        const double weight = square(of_lattice.scale(j) / own.scale(j));
        least = std::min(least, weight);
        most = std::max(most, weight);
        total += weight;
      }
    }
    const Index varying = own.columns() - flat_.size();
    if (varying == 0) least = most = total = 1;
    looseness_ = total / real(std::max<Index>(varying, 1)) / least;
    steps_ = (1 + 1e-6) / (std::sqrt(least) * lattice.step());
    error_ = (lattice.error() + std::sqrt(drift)) * (1 + 1e-6);
    rival_ = widening(most / least);
    likely_ = widening(looseness_);
    const double leeway = 1 + 0.5 / std::sqrt(real(own.columns()));
    search_ = widening(std::min(most / least, leeway * looseness_));
  }

  double operator()(const double* point, Row row) const {
    return difference_.squared_length(point, (*points_)[row]);
  }
  void measure(const double* point, Span<Nearby<float>> entries, double* out) const {
    const auto values = [&](Index i) { return (*points_)[entries[i].row]; };
    const Index head = std::min<Index>(32, points_->stride());
    for (Index i = 0; i < entries.size(); ++i) prefetch(Span<double>(values(i), head));
    difference_.squared_lengths(point, entries.size(), values, out);
  }

  /// Prepares `excludes`, at the cost of measuring every row once. From then on, a query's point
  /// must be a row of the dataset.
  void sharpen(const Lattice<>& lattice, const Scaling& own, const Membership<>& members) {
    shortfall_ = {*points_, lattice, own, difference_, members};
  }
  /// Whether an entry on the list of row `from` is beyond `reach`, though `bound` may admit it.
  bool excludes(Row from, Nearby<float> entry, double reach) const {
    return shortfall_.holds() &&
           shortfall_.least(from, entry.row, std::max(0.0, entry.distance - error_)) > reach;
  }

  /// The greatest estimate that a training row within `reach` of the point can have.
  float bound(const double* point, double reach) const {
    // A column that is constant in training adds the same to the distance of every row.
    double rest = reach * (1 + 1e-9);
    double flat = 0;
    for (const Flat& column : flat_) {
      rest -= square(column.away(point));
      flat += square(column.away(point) * column.steps * (1 + 1e-6));
    }
    return capped(std::sqrt(square(std::sqrt(std::max(0.0, rest)) * steps_) + flat) + error_);
  }

  /// Whether `rival` holds for this point.
  bool ranks(const double* point) const {
    return std::ranges::all_of(flat_, [&](const Flat& column) { return column.away(point) == 0; });
  }
  /// The greatest estimate of a row that may be as near as one with this two-sided estimate.
  float rival(float estimate) const { return rival_(estimate); }
  /// Roughly the horizon that the list of row `from` needs, to settle a row with this estimate.
  float likely(Row from, float estimate) const {
    if (!shortfall_.holds()) return likely_(estimate);
    return std::min(likely_(estimate), capped(shortfall_.needed(from, estimate) + error_));
  }
  /// How far beyond the kth estimate a search should look, so that it seldom has to look again.
  Widening search() const { return search_; }
  /// The factor by which a typical squared distance exceeds its bound from below.
  double looseness() const { return looseness_; }

 private:
  struct Flat {
    Index column = 0;
    double value = 0;
    double steps = 0;

    double away(const double* point) const {
      return is_nan(point[column]) ? 0 : point[column] - value;
    }
  };

  /// Beyond every estimate, if it overflowed.
  static float capped(double value) { return static_cast<float>(value < 1e15 ? value : 1e15); }

  Widening widening(double ratio) const {
    const double factor = std::sqrt(ratio) * (1 + 1e-5);
    return {capped(factor), capped((factor + 1) * error_)};
  }

  const Points<>* points_ = nullptr;
  ScaledDifference<> difference_;
  List<Flat> flat_;
  Shortfall<> shortfall_;
  double looseness_ = 1;
  double steps_ = 1;  // The most per unit of distance.
  double error_ = 0;  // In steps, from rounding and fills.
  Widening rival_;
  Widening likely_;
  Widening search_;
};

}  // namespace foldwise::detail::knn
