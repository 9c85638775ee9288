#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "foldwise/core/data.hpp"
#include "foldwise/core/predictions.hpp"
#include "foldwise/estimators/knn/neighbours.hpp"

namespace foldwise {

/// How a neighbour's distance scales its vote. With the last two, exact matches alone vote.
enum class Vote { uniform, distance, inverse_square };

inline std::string_view to_string(Vote vote) {
  constexpr std::string_view names[] = {"uniform", "distance", "inverse_square"};
  return names[static_cast<int>(vote)];
}

namespace detail::knn {

/// A candidate, and where its predictions go.
struct Voter {
  Index k = 1;
  Vote vote = Vote::uniform;
  Predictions* out = nullptr;
  double* values = nullptr;  ///< Those of `out`.

  static Voter of(Index k, Vote vote, Predictions& out) {
    return {k, vote, &out, out.values.data()};
  }
};

/// Turns one list of neighbours into the predictions of many candidates, in one pass per kind of
/// vote. `Squared` says that the distances are squares.
template <bool Squared>
class Ballot {
 public:
  /// `voters` must be in order of k.
  Ballot(const Data& data, Span<Voter> voters)
      : data_(&data),
        voters_(voters),
        classes_(data.classes()),
        sure_(std::max<Index>(2, classes_)),
        tied_(sure_.size()),
        shared_(sure_.size()) {
    for (const Voter& voter : voters) kinds_ |= 1U << static_cast<int>(voter.vote);
  }

  /// Answers for the voters whose k is at most `most`.
  void count(Span<Neighbour> found, Index most, Index place) {
    require(found.size() >= most, "Knn: distances overflow; use smaller units");
    for (unsigned kinds = kinds_; kinds != 0; kinds &= kinds - 1) {
      count(found, most, place, static_cast<Vote>(std::countr_zero(kinds)));
    }
  }

 private:
  /// The class with the most votes, and the most that any other has.
  struct Lead {
    Index best = 0;
    double most = 0;
    double next = 0;

    void raise(Index to, double votes) {
      next = std::max(next, std::min(most, votes) * real(to != best));
      best += (to - best) & -Index{votes > most};
      most = std::max(most, votes);
    }
  };

  void count(Span<Neighbour> found, Index most, Index place, Vote vote) {
    std::fill(sure_.begin(), sure_.end(), 0.0);
    Lead lead;
    Index counted = 0;
    Index end = 0;
    for (const Voter& voter : voters_) {
      if (voter.k > most) break;
      if (voter.vote != vote) continue;
      // Rows tied with the kth share the places that the nearer rows leave.
      const double kth = found[voter.k - 1].distance;
      const Index before = counted + end;
      end = std::max(end, voter.k);
      while (end < found.size() && found[end].distance <= kth * distance_tie) ++end;
      const bool tied = end > voter.k;
      for (; counted < voter.k && (!tied || found[counted].distance * distance_tie < kth);
           ++counted) {
        const Index own = add(sure_, found, counted, vote);
        lead.raise(own, sure_[own]);
      }
      Lead all = lead;
      if (tied) {
        // Many values of k may fall within one tie, which is summed once.
        if (counted + end != before) {
          std::fill(tied_.begin(), tied_.end(), 0.0);
          for (Index i = counted; i < end; ++i) add(tied_, found, i, vote);
        }
        const double share = real(voter.k - counted) / real(end - counted);
        for (Index c = 0; c < sure_.size(); ++c)
          all.raise(c, shared_[c] = sure_[c] + share * tied_[c]);
      }
      const List<double>& totals = tied ? shared_ : sure_;
      if (classes_ == 0) {
        voter.values[place] = data_->target()[found[0].row] + totals[1] / totals[0];
        continue;
      }
      const bool clear = all.next * distance_tie < all.most;
      voter.values[place] = real(clear ? all.best : break_tie(totals, all.most, found));
      if (voter.out->has_probabilities()) write_shares(totals, voter.out->probabilities_of(place));
    }
  }

  /// For classes the totals are votes. For numbers they are the sum of the votes, and of the votes
  /// times the target less the nearest row's.
  /// Returns the place of the vote.
  [[gnu::always_inline]] Index add(List<double>& totals, Span<Neighbour> found, Index i,
                                   Vote vote) const {
    double weight = data_->weight(found[i].row);
    if (vote != Vote::uniform && found[i].distance > 0) {
      const double closeness = found[0].distance / found[i].distance;
      weight *= (vote == Vote::inverse_square) == Squared ? closeness
                : Squared                                 ? std::sqrt(closeness)
                                                          : square(closeness);
    }
    const Index own = classes_ > 0 ? data_->class_of(found[i].row) : 0;
    totals[own] += weight;
    if (classes_ == 0) {
      totals[1] += weight * (data_->target()[found[i].row] - data_->target()[found[0].row]);
    }
    return own;
  }

  /// Of classes with equal votes, the one with the nearest row wins, and then the first.
  Index break_tie(const List<double>& totals, double most, Span<Neighbour> found) const {
    Index best = classes_;
    double reach = std::numeric_limits<double>::max();
    for (Index i = 0; i < found.size() && found[i].distance <= reach; ++i) {
      const Index own = data_->class_of(found[i].row);
      if (totals[own] * distance_tie < most) continue;
      reach = std::min(reach, found[i].distance * distance_tie);
      best = std::min(best, own);
    }
    return best;
  }

  void write_shares(const List<double>& totals, double* shares) const {
    double sum = 0;
    for (const double votes : totals) sum += votes;
    for (Index c = 0; c < classes_; ++c) shares[c] = totals[c] / sum;
  }

  const Data* data_ = nullptr;
  Span<Voter> voters_;
  Index classes_ = 0;
  unsigned kinds_ = 0;  // A bit per Vote in use.
  List<double> sure_;
  List<double> tied_;
  List<double> shared_;
};

}  // namespace detail::knn
}  // namespace foldwise
