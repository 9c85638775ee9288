#pragma once

#include <algorithm>

#include "foldwise/estimators/knn/points.hpp"
#include "foldwise/estimators/knn/training.hpp"
#include "foldwise/estimators/knn/vote.hpp"

namespace foldwise::detail::knn {

/// Answers queries from their shortlists, and measures only as many rows as the votes depend on.
template <class Space>
class Poll {
 public:
  static constexpr bool exact =
      true;  ///< If it declines a shortlist, it must be given the neighbours.
  using Estimate = typename Space::Estimate;

  /// `voters` must be in order of k.
  Poll(const Data& data, Span<Voter> voters)
      : data_(&data), voters_(voters), ballot_(data, voters) {
    by_majority_ = !data.has_weights();
    for (const Voter& voter : voters) {
      by_majority_ &= voter.vote == Vote::uniform && !voter.out->has_probabilities();
    }
  }

  /// Starts to fetch what `offer` is sure to touch, which in a large table is far from the cache.
  [[gnu::always_inline]] void expect(const Query<Space>& query, Span<Row> rows) const {
    for (const Row row : rows) __builtin_prefetch(data_->target().data() + row);
    __builtin_prefetch(voters_[0].values + query.place, 1);
  }

  void take(const Query<Space>& query, Span<Neighbour> found) {
    ballot_.count(found, query.k, query.place);
  }

  /// False if a row that is not on the list could change the answer.
  bool offer(const Query<Space>& query, const Shortlist<Estimate>& list) {
    const auto& metric = query.training->metric;
    const Span<Entry> members = members_of(list, query.training->members);
    if (members.size() < query.k) return false;
    const Index k = data_->classes() > 0 && list.two_sided && metric.ranks(query.point)
                        ? settle(query, members, list.horizon)
                        : query.k;
    if (k == 0) return true;
    if (metric.likely(query.row, members[k - 1].distance) >= list.horizon) return false;

    nearest_.reset(k);
    const auto measure = [&](Span<Entry> some) {
      // Apart from the insertions, whose branches would keep the sums from overlapping.
      metric.measure(query.point, some, distances_.data());
      for (Index i = 0; i < some.size(); ++i) nearest_.offer(distances_[i], some[i].row);
      return metric.bound(query.point, nearest_.reach());
    };
    const auto excluded = [&](Entry entry) {
      return metric.excludes(query.row, entry, nearest_.reach());
    };
    Estimate bound = measure(members.slice(0, k));
    for (Index next = k;;) {
      Index count = 0;
      for (; count < 8 && next < members.size() && members[next].distance <= bound; ++next) {
        members_[count] = members[next];  // Over one that has been dealt with.
        count += excluded(members[next]) ? 0 : 1;
      }
      if (count == 0) break;
      bound = measure(members.slice(0, count));
    }
    if (bound >= list.horizon && !excluded({list.horizon, any_row})) return false;
    ballot_.count(nearest_.found(), k, query.place);
    return true;
  }

 private:
  using Entry = Nearby<Estimate>;

  /// The training rows of a list, with a copy repeated.
  Span<Entry> members_of(const Shortlist<Estimate>& list, const Membership<>& members) {
    const Span<Entry> rows = list.rows;
    reserve(rows.size());
    Index size = 0;
    for_each_passing(
        rows.size(), [&](Index i) { return list.members_only || members.has(rows[i].row); },
        [&, to = members_.data()](Index i) { to[size++] = rows[i]; });
    if (members.may_repeat()) {
      Index from = size;
      for (Index i = 0; i < from; ++i) size += members.copies(members_[i].row) - 1;
      reserve(size);
      for (Index to = size; to > from;) {
        const Entry entry = members_[--from];
        for (Row copy = members.copies(entry.row); copy > 0; --copy) members_[--to] = entry;
      }
    }
    return {members_.data(), size};
  }

  void reserve(Index size) {
    if (size < members_.size()) return;
    members_.resize(2 * size + 1);
    distances_.resize(2 * size + 1);
    others_.resize(2 * size + 1);
  }

  /// Whatever the exact order, a class takes all the votes if no row of another could be among the
  /// k nearest, and wins if fewer than k/2 could. Answers from the largest k down while that holds,
  /// and returns the largest k that is left, or 0.
  Index settle(const Query<Space>& query, Span<Entry> members, Estimate horizon) {
    Index leader = data_->class_of(members[0].row);
    Index count = list_others(members, leader);
    if (by_majority_ && 2 * count > members.size()) {
      leader = majority(members.slice(0, query.k));
      count = list_others(members, leader);
    }
    others_[count] = horizon;

    // Of the values of k that allow the same number of others, the largest is the first to fail.
    Index left = query.k;
    while (left >= voters_[0].k) {
      const Index allowed = by_majority_ ? std::min((left - 1) / 2, count) : 0;
      if (others_[allowed] <= query.training->metric.rival(members[left - 1].distance)) break;
      left = 2 * allowed;
    }
    for (Index v = voters_.size() - 1; v >= 0; --v) {
      const Voter& voter = voters_[v];
      if (voter.k <= left) return voter.k;
      if (voter.k > query.k) continue;
      voter.values[query.place] = real(leader);
      if (by_majority_ || !voter.out->has_probabilities()) continue;
      double* const shares = voter.out->probabilities_of(query.place);
      std::fill_n(shares, data_->classes(), 0.0);
      shares[leader] = 1;
    }
    return 0;
  }

  /// Lists the estimates of the rows of other classes, and returns their number.
  Index list_others(Span<Entry> rows, Index leader) {
    const double* const classes = data_->target().data();
    Index count = 0;
    for_each_passing(
        rows.size(), [&](Index i) { return static_cast<Index>(classes[rows[i].row]) != leader; },
        [&, to = others_.data()](Index i) { to[count++] = rows[i].distance; });
    return count;
  }

  /// The class of more than half of the rows, if there is one: Boyer and Moore's vote.
  Index majority(Span<Entry> rows) const {
    Index leader = 0;
    Index lead = 0;
    for (const Entry& entry : rows) {
      const Index own = data_->class_of(entry.row);
      leader += (own - leader) & -Index{lead == 0};
      lead += 2 * Index{own == leader} - 1;
    }
    return leader;
  }

  const Data* data_ = nullptr;
  Span<Voter> voters_;
  Ballot<Space::squared> ballot_;
  bool by_majority_ = false;
  Nearest<> nearest_;
  List<Entry> members_;
  List<double> distances_;
  List<Estimate> others_;  // Of the members of other classes, and then of the rows not listed.
};

}  // namespace foldwise::detail::knn
