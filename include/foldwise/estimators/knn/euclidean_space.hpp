#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <memory>
#include <numeric>
#include <utility>

#include "foldwise/estimators/knn/block_search.hpp"
#include "foldwise/estimators/knn/scaled_metric.hpp"
#include "foldwise/estimators/knn/space.hpp"

namespace foldwise::detail::knn {

/// For Euclidean distance, one tree of integer codes rules most rows out, for the queries of many
/// splits at once. Every distance that counts is taken in double, under the query's own scaling.
template <std::same_as<Euclidean> Distance>
  requires DistancePolicy<Distance>
class Space<Distance> {
 public:
  using Estimate = float;
  using Metric = ScaledMetric;
  static constexpr bool squared = true;
  static constexpr bool rescales = true;

  Space(Distance /*distance*/, std::shared_ptr<const Points> points, const List<Row>& rows,
        Scaling scaling, bool /*centred*/, const Executor& executor)
      : points_(std::move(points)),
        size_(rows.size()),
        scaling_(std::move(scaling)),
        lattice_(*points_, rows, scaling_),
        cells_(lattice_, *points_, rows, executor) {}

  Metric metric(const Scaling& scaling) const { return {*points_, lattice_, scaling_, scaling}; }

  /// A looser bound lets in more rows, steeply so in many dimensions. Adding a row to a new tree
  /// costs about as much as measuring six.
  bool suits(const Training<Space>& training, Index queries, Index k) const {
    if (queries > 32 && 3 * training.members.size() < size_) return false;
    const double growth =
        std::pow(training.metric.looseness(), std::sqrt(real(scaling_.columns())));
    return real(queries) * std::min(real(k + 4) * (growth - 1), real(size_)) <= 6 * real(size_);
  }

  /// Offers each query's shortlist to a copy of `receiver`, one per thread. Where that is not
  /// enough, it searches again by exact distances.
  template <class Receiver>
  void search(Span<Query<Space>> queries, const Receiver& receiver,
              const Executor& executor) const {
    List<Code> code(lattice_.width());
    List<Row> homes(queries.size());
    List<Row> starts(cells_.size() + 1, 0);
    for (Index i = 0; i < queries.size(); ++i) {
      homes[i] = cells_.home(queries[i].row);
      if (homes[i] < 0) {
        lattice_.encode(queries[i].point, code.data());
        homes[i] = cells_.home(code.data());
      }
      ++starts[homes[i] + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    List<Index> order(queries.size());
    for (Index i = 0; i < queries.size(); ++i) order[starts[homes[i]]++] = i;

    const Index grain = Search::capacity * std::clamp<Index>(order.size() / 1024, 1, 16);
    executor.for_ranges(order.size(), grain, [&](Index start, Index count) {
      Block block(*this, std::min(count, Search::capacity));
      Receiver own = receiver;
      for (Index first = start; first < start + count; first += Search::capacity) {
        block.queries.resize(std::min(Search::capacity, start + count - first));
        const Index size = block.queries.size();
        for (Index q = 0; q < size; ++q) block.queries[q] = queries[order[first + q]];
        for (Index q = 0; q < size; ++q) {
          if (q + 4 < size) prefetch(Span<double>(block.queries[q + 4].point, points_->stride()));
          block.search.set(q, block.queries[q].point, homes[order[first + q]]);
        }
        [[maybe_unused]] const Set unsettled = screen(block, own);
        if constexpr (Receiver::exact) {
          if (unsettled != 0) measure(block, unsettled, own);
        }
      }
    });
  }

 private:
  static constexpr Index lanes = 48;
  using Search = BlockSearch<lanes>;
  using Set = typename Search::Set;

  struct Block {
    Block(const Space& space, Index size)
        : search(space.lattice_, space.cells_, size), collectors(size), nearest(size) {}

    Search search;
    List<Query<Space>> queries;
    List<Collector> collectors;
    List<Nearest> nearest;
    List<Nearby<float>> sorted;
  };

  /// Returns the queries whose shortlists the receiver declined.
  template <class Receiver>
  Set screen(Block& block, Receiver& receiver) const {
    const Index count = block.queries.size();
    for (Index q = 0; q < count; ++q) {
      const Query<Space>& query = block.queries[q];
      block.collectors[q].reset(query.k,
                                Receiver::exact ? query.training->metric.search() : Widening{});
    }
    collect(block);
    Set declined = 0;
    for (Index q = 0; q < count; ++q) {
      Shortlist<float> list = block.collectors[q].sorted(block.sorted);
      // No point within this radius was drawn onto the ball.
      const double radius = std::sqrt(block.search.squared_length(q)) + lattice_.error() +
                            (list.rows.empty() ? 0 : list.rows.back().distance);
      list.two_sided = radius < Lattice::radius;
      if (!receiver.offer(block.queries[q], list)) declined |= Set{1} << q;
    }
    return declined;
  }

  static void collect(Block& block) {
    const Set all = ~Set{0} >> (Search::capacity - block.queries.size());
    block.search.run(all, [&](Index q, Set hits, const Key* keys, const Row* rows) {
      const Membership& members = block.queries[q].training->members;
      block.collectors[q].add(hits, keys, rows, [&](Row row) { return members.has(row); });
      return block.collectors[q].limit();
    });
  }

  template <class Receiver>
  static void measure(Block& block, Set queries, Receiver& receiver) {
    for (Index q = 0; q < block.queries.size(); ++q) block.nearest[q].reset(block.queries[q].k);
    block.search.run(queries, [&](Index q, Set hits, const Key* /*keys*/, const Row* rows) {
      const Query<Space>& query = block.queries[q];
      Nearest& nearest = block.nearest[q];
      for (; hits != 0; hits &= hits - 1) {
        const Row row = rows[std::countr_zero(hits)];
        const Row copies = query.training->members.copies(row);
        if (copies == 0) continue;
        const double distance = query.training->metric(query.point, row);
        for (Row copy = 0; copy < copies; ++copy) nearest.offer(distance, row);
      }
      return limit_at(query.training->metric.bound(query.point, nearest.reach()));
    });
    for (; queries != 0; queries &= queries - 1) {
      const Index q = std::countr_zero(queries);
      receiver.take(block.queries[q], block.nearest[q].found());
    }
  }

  std::shared_ptr<const Points> points_;
  Index size_ = 0;
  Scaling scaling_;
  Lattice lattice_;
  Cells<lanes> cells_;
};

}  // namespace foldwise::detail::knn
