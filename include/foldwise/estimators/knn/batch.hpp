#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "foldwise/estimators/knn/block_search.hpp"
#include "foldwise/estimators/knn/collector.hpp"
#include "foldwise/estimators/knn/training.hpp"

namespace foldwise::detail::knn {

/// A query, by its place in a list, and the leaf in which its point falls.
struct Homed {
  Index query = 0;
  Index home = 0;
};

/// One thread's part of a Euclidean search, which it takes a block of nearby queries at a time.
template <class Space, Index Lanes>
class Batch {
 public:
  using Search = BlockSearch<Lanes>;
  using Set = typename Search::Set;

  Batch(const Lattice<>& lattice, const Cells<Lanes>& cells, Span<Query<Space>> queries,
        Span<Homed> part)
      : lattice_(&lattice),
        cells_(&cells),
        all_(queries),
        rest_(part),
        search_(lattice, cells, std::min(part.size(), Search::capacity)),
        collectors_(std::min(part.size(), Search::capacity)) {}

  Index size() const { return size_; }
  const Query<Space>& query(Index q) const { return queries_[q]; }

  /// After a first and only block, the share of the products of a full search that it took.
  double effort(Index rows) const {
    return search_.effort(size_) * Lanes / real(rows * lattice_->pairs());
  }

  /// Moves to the next block, if there is one.
  bool advance() {
    size_ = std::min(rest_.size(), Search::capacity);
    for (Index q = 0; q < size_; ++q) queries_[q] = all_[rest_[q].query];
    // In loops of their own, the misses of the cache overlap.
    for (Index q = 0; q < size_; ++q) __builtin_prefetch(queries_[q].point);
    for (Index q = 0; q < size_; ++q) {
      if (q + 4 < size_) prefetch(Span<double>(queries_[q + 4].point, 2 * lattice_->pairs() - 1));
      search_.set(q, queries_[q].point, rest_[q].home);
    }
    rest_ = rest_.slice(size_, rest_.size() - size_);
    return size_ > 0;
  }

  /// Finds each query's k rows of least estimate and, if `widened`, their likely rivals.
  void collect(bool widened) {
    for (Index q = 0; q < size_; ++q) {
      const Query<Space>& query = queries_[q];
      collectors_[q].reset(query.k, widened ? query.training->metric.search() : Widening{});
    }
    const Set all = ~Set{0} >> (Search::capacity - size_);
    search_.run(all, [&](Index q, Set hits, const Key* keys, Index cell) {
      const Training<Space>& training = *queries_[q].training;
      hits = training.lanes.empty() ? cells_->members_among(cell, hits, training.members)
                                    : hits & training.lanes[cell];
      return collectors_[q].add(hits, keys, cells_->leaf(cell).rows);
    });
    for (Index q = 0; q < size_; ++q) collectors_[q].finish();
  }

  /// The rows that `collect` found, in no order.
  Span<Row> found(Index q) const { return collectors_[q].rows(); }

  /// What `collect` found. It lasts until the next call.
  Shortlist<float> shortlist(Index q) {
    Shortlist<float> list = collectors_[q].sorted(sorted_);
    list.two_sided = lattice_->surrounds(search_.squared_length(q), list.rows);
    list.members_only = true;
    return list;
  }

  /// Searches by exact distances, which no estimate can mislead.
  void measure(Set some) {
    for (Index q = 0; q < size_; ++q) nearest_[q].reset(queries_[q].k);
    search_.run(some, [&](Index q, Set hits, const Key* /*keys*/, Index cell) {
      const Training<Space>& training = *queries_[q].training;
      for (; hits != 0; hits &= hits - 1) {
        const Row row = cells_->leaf(cell).rows[std::countr_zero(hits)];
        const Row copies = training.members.copies(row);
        if (copies == 0) continue;
        const double distance = training.metric(queries_[q].point, row);
        for (Row copy = 0; copy < copies; ++copy) nearest_[q].offer(distance, row);
      }
      return limit_at(training.metric.bound(queries_[q].point, nearest_[q].reach()));
    });
  }

  /// What `measure` found.
  Span<Neighbour> neighbours(Index q) const { return nearest_[q].found(); }

 private:
  const Lattice<>* lattice_ = nullptr;
  const Cells<Lanes>* cells_ = nullptr;
  Span<Query<Space>> all_;
  Span<Homed> rest_;
  Index size_ = 0;
  Search search_;
  Query<Space> queries_[Search::capacity] = {};
  List<Collector<>> collectors_;
  Nearest<> nearest_[Search::capacity] = {};
  List<Nearby<float>> sorted_;
};

}  // namespace foldwise::detail::knn
