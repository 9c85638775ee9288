#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <memory>
#include <numeric>
#include <utility>

#include "foldwise/estimators/knn/all_pairs.hpp"
#include "foldwise/estimators/knn/batch.hpp"
#include "foldwise/estimators/knn/forecast.hpp"
#include "foldwise/estimators/knn/scaled_metric.hpp"
#include "foldwise/estimators/knn/space.hpp"

namespace foldwise::detail::knn {

/// For Euclidean distance, one tree of integer codes rules most rows out, for the queries of many
/// splits at once. Every distance that counts is taken in double, under the query's own scaling.
template <std::same_as<Euclidean> Distance>
  requires DistancePolicy<Distance>
class Space<Distance> {
  static constexpr Index lanes = 48;

 public:
  using Estimate = float;
  using Metric = ScaledMetric<>;
  static constexpr bool squared = true;
  static constexpr bool rescales = true;

  Space(Distance /*distance*/, std::shared_ptr<const Points<>> points, const List<Row>& rows,
        Scaling scaling, bool /*centred*/, const Executor& executor)
      : points_(std::move(points)),
        size_(rows.size()),
        scaling_(std::move(scaling)),
        lattice_(*points_, rows, scaling_),
        cells_(lattice_, Partition<lanes>(lattice_, *points_, rows, executor), points_->rows(),
               executor) {}

  Metric metric(const Scaling& scaling) const { return {*points_, lattice_, scaling_, scaling}; }

  /// Tightens the bounds of a training set, if that pays for so many readings of shortlists.
  void sharpen(Training<Space>& training, const Scaling& scaling, Index queries, Index k) const {
    if (scaling.columns() >= many_columns && 4 * extra_rows(training, queries, k) > real(size_)) {
      training.metric.sharpen(lattice_, scaling, training.members);
    }
  }

  /// Lays the members out by leaf, if that pays for so many searches. Looked up by row, the members
  /// of a large table are far from the cache.
  void seat(Training<Space>& training, Index queries) const {
    if (32 * queries < size_) return;
    training.lanes.resize(cells_.size());
    for (Index cell = 0; cell < cells_.size(); ++cell) {
      if (cells_[cell].left > 0) continue;
      training.lanes[cell] = cells_.members_among(
          cell, ~std::uint64_t{0} >> (64 - cells_[cell].count), training.members);
    }
  }

  /// Adding a row to a new tree costs about as much as measuring six.
  bool suits(const Training<Space>& training, Index queries, Index k) const {
    if (queries > 32 && 3 * training.members.size() < size_) return false;
    return extra_rows(training, queries, k) <= 6 * real(size_);
  }

  /// Whether the tree rules out so little, to judge by a few rows, that `all_pairs` is faster.
  bool favours_pairs(const Training<Space>& all, Index k) const {
    // Pairs take half the products of a full search, and a list costs about 300,000 more.
    const double break_even = 0.5 + 3e5 / real(size_ * scaling_.columns());
    if (break_even >= 1) return false;
    List<Query<Space>> some;
    for (Index i = 0; i < 8; ++i) {
      const Row row = static_cast<Row>((2 * i + 1) * points_->rows() / 16);
      some.push_back({(*points_)[row], &all, row, k + 1});
    }
    double effort = 0;
    for_each_part(some, Executor(), [&](Part& part) {
      part.advance();
      part.collect(false);
      effort = part.effort(size_);
    });
    return effort > break_even;
  }

  AllPairs<lanes> all_pairs(Index length, const Executor& executor) const {
    return {lattice_, cells_, length, executor};
  }

  /// Offers each query's shortlist to a copy of `receiver`, one per thread. Where that is not
  /// enough, it searches again by exact distances. `answered` hears of each block of queries.
  template <class Receiver>
  void search(
      Span<Query<Space>> queries, const Receiver& receiver, const Executor& executor,
      FunctionRef<void(Index)> answered = [](Index) {}) const {
    for_each_part(queries, executor, [&](Part& part) {
      Receiver own = receiver;
      while (part.advance()) {
        part.collect(Receiver::exact);
        if constexpr (Receiver::exact) {
          for (Index q = 0; q < part.size(); ++q) own.expect(part.query(q), part.found(q));
        }
        typename Part::Set declined = 0;
        for (Index q = 0; q < part.size(); ++q) {
          if (!own.offer(part.query(q), part.shortlist(q))) declined |= typename Part::Set{1} << q;
        }
        if constexpr (Receiver::exact) {
          if (declined != 0) part.measure(declined);
          for (; declined != 0; declined &= declined - 1) {
            const Index q = std::countr_zero(declined);
            own.take(part.query(q), part.neighbours(q));
          }
        }
        answered(part.size());
      }
    });
  }

 private:
  using Part = Batch<Space, lanes>;

  /// A looser bound lets in more rows, steeply so in many dimensions.
  double extra_rows(const Training<Space>& training, Index queries, Index k) const {
    const double growth =
        std::pow(training.metric.looseness(), std::sqrt(real(scaling_.columns())));
    return real(queries) * std::min(real(k + 4) * (growth - 1), real(size_));
  }

  /// Puts the queries in the order of their leaves, and deals them out.
  void for_each_part(Span<Query<Space>> queries, const Executor& executor,
                     FunctionRef<void(Part&)> visit) const {
    List<Row> homes(queries.size());
    List<Row> positions(queries.size());
    executor.for_ranges(queries.size(), 4096, [&](Index first, Index count) {
      List<Code> code(lattice_.width());
      for (Index i = first; i < first + count; ++i) {
        homes[i] = cells_.home(queries[i].row);
        if (homes[i] < 0) {
          lattice_.encode(queries[i].point, code.data());
          homes[i] = cells_.home(code.data());
        }
        positions[i] = static_cast<Row>(cells_[homes[i]].first / (lanes / 4));
      }
    });
    // A few queries need no order, and must not pay for the size of the tree.
    const bool sorted = queries.size() > Part::Search::capacity;
    List<Index> starts(sorted ? size_ / (lanes / 4) + 2 : 0);
    for (Index i = 0; sorted && i < queries.size(); ++i) ++starts[positions[i] + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Zeroed<Homed> order(queries.size(), executor);
    for (Index i = 0; i < queries.size(); ++i)
      order[sorted ? starts[positions[i]]++ : i] = {i, homes[i]};

    // A part has a cost of its own, but the last one keeps the other threads waiting.
    const auto blocks = static_cast<Index>(std::sqrt(real(queries.size()) / 512));
    const Index grain = Part::Search::capacity * std::clamp<Index>(blocks, 1, 16);
    executor.for_ranges(queries.size(), grain, [&](Index first, Index count) {
      Part part(lattice_, cells_, queries, {&order[first], count});
      visit(part);
    });
  }

  std::shared_ptr<const Points<>> points_;
  Index size_ = 0;
  Scaling scaling_;
  Lattice<> lattice_;
  Cells<lanes> cells_;
};

}  // namespace foldwise::detail::knn
