#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/knn/distance.hpp"
#include "foldwise/estimators/knn/neighbours.hpp"
#include "foldwise/estimators/knn/points.hpp"
#include "foldwise/estimators/knn/training.hpp"

namespace foldwise::detail::knn {

/// Some rows under one scaling, ready to be searched. For any distance, each query meets every row.
template <DistancePolicy Distance>
class Space {
 public:
  using Estimate = double;
  static constexpr bool squared = false;
  static constexpr bool rescales = false;  ///< Whether it can answer under another scaling.

  /// The estimates on a shortlist are the distances themselves.
  struct Metric {
    static void measure(const double* /*point*/, Span<Neighbour> entries, double* out) {
      for (const Neighbour& entry : entries) *out++ = entry.distance;
    }
    static bool excludes(Row /*from*/, Neighbour /*entry*/, double /*reach*/) { return false; }
    static double bound(const double* /*point*/, double reach) { return reach; }
    static bool ranks(const double* /*point*/) { return true; }
    static double rival(double estimate) { return estimate * distance_tie; }
    static double likely(Row /*from*/, double estimate) { return estimate; }
  };

  /// Without `centred`, the means only fill gaps.
  Space(Distance distance, const std::shared_ptr<const Points<>>& points, List<Row> rows,
        Scaling scaling, bool centred, const Executor& /*executor*/)
      : distance_(std::move(distance)),
        scaling_(std::move(scaling)),
        centred_(centred),
        rows_(std::move(rows)),
        values_(rows_.size() * scaling_.columns()) {
    for (Index i = 0; i < rows_.size(); ++i) {
      scale((*points)[rows_[i]], &values_[i * scaling_.columns()]);
    }
  }

  Metric metric(const Scaling& /*scaling*/) const { return {}; }
  /// Whether this many queries are better answered here than in a space of their training's own.
  bool suits(const Training<Space>& /*training*/, Index /*queries*/, Index /*k*/) const {
    return true;
  }

  /// Gives each query's neighbours to a copy of `receiver`, one per thread. If that only wants a
  /// shortlist, ties are cut off.
  template <class Receiver>
  void search(
      Span<Query<Space>> queries, const Receiver& receiver, const Executor& executor,
      FunctionRef<void(Index)> answered = [](Index) {}) const {
    const Index columns = scaling_.columns();
    executor.for_ranges(queries.size(), 32, [&](Index first, Index count) {
      const Span<Query<Space>> block = queries.slice(first, count);
      List<double> points(count * columns);
      List<Nearest<>> nearest(count);
      for (Index q = 0; q < count; ++q) {
        scale(block[q].point, &points[q * columns]);
        nearest[q].reset(block[q].k, !Receiver::exact);
      }
      for (Index i = 0; i < rows_.size(); ++i) {
        for (Index q = 0; q < count; ++q) {
          const Row copies = block[q].training->members.copies(rows_[i]);
          if (copies == 0) continue;
          const double distance = distance_(Span<double>(&points[q * columns], columns),
                                            Span<double>(&values_[i * columns], columns));
          require(is_finite(distance) && distance >= 0, "Knn: a distance is ", distance,
                  ", but it must be finite and not negative");
          for (Row copy = 0; copy < copies; ++copy) nearest[q].offer(distance, rows_[i]);
        }
      }
      Receiver own = receiver;
      for (Index q = 0; q < count; ++q) {
        const Span<Neighbour> found = nearest[q].found();
        if constexpr (Receiver::exact) {
          own.take(block[q], found);
        } else {
          const bool whole = found.size() == rows_.size();
          own.offer(
              block[q],
              {found, whole ? std::numeric_limits<double>::max() : found.back().distance, true});
        }
      }
      answered(count);
    });
  }

 private:
  void scale(const double* point, double* to) const {
    for (Index j = 0; j < scaling_.columns(); ++j) {
      // A value at the mean must be exactly zero, or Cosine would take its rounding for a
      // direction.
      const double mean = centred_ ? scaling_.mean[j] : 0;
      const double away = scaling_.filled(point[j], j) - mean;
      const double rounding =
          mean == 0 ? 0 : 4 * epsilon * (std::abs(mean) + 16 * scaling_.deviation[j]);
      to[j] = std::abs(away) <= rounding ? 0 : away / scaling_.scale(j);
    }
    if constexpr (requires { distance_.normalize(to, Index{}); }) {
      distance_.normalize(to, scaling_.columns());
    }
  }

  Distance distance_;
  Scaling scaling_;
  bool centred_ = false;
  List<Row> rows_;
  List<double> values_;
};

}  // namespace foldwise::detail::knn
