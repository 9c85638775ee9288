#pragma once

#include <bit>
#include <cstdint>

#include "foldwise/estimators/knn/points.hpp"
#include "foldwise/estimators/knn/vote.hpp"

namespace foldwise::detail::knn {

/// The test rows of a split that equal an earlier one, and so have its answer. A row that is in the
/// data m times has m tied neighbours, so answering each would take quadratic time.
template <class = void>
class Twins {
 public:
  /// Takes them out of `places`, which are places in `rows`.
  Twins(const Points<>& points, Span<Row> rows, List<Index>& places) {
    const int bits =
        static_cast<int>(std::bit_width(2 * static_cast<std::uint64_t>(places.size()) + 2));
    List<Index> seen(Index{1} << bits, -1);
    Index kept = 0;
    for (const Index place : places) {
      // Rows that collide only lose a shortcut.
      Index& first = seen[static_cast<Index>(points.hash(rows[place]) >> (64 - bits))];
      if (first >= 0 && points.equal(rows[first], rows[place])) {
        pairs_.push_back({first, place});
      } else {
        places[kept++] = first = place;
      }
    }
    places.resize(kept);
  }

  void copy_answers(Span<Voter> voters, Index most) const {
    for (const Voter& voter : voters) {
      if (voter.k > most) break;
      for (const auto [from, to] : pairs_) voter.out->copy_rows(to, *voter.out, from, 1);
    }
  }

 private:
  struct Pair {
    Index from = 0;
    Index to = 0;
  };

  List<Pair> pairs_;
};

}  // namespace foldwise::detail::knn
