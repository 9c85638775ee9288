#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>

#include "foldwise/core/list.hpp"

namespace foldwise::detail::knn {

template <std::floating_point Real>
struct Nearby {
  Real distance = 0;
  Row row = 0;
};

/// Stands for each of the rows that a list leaves out.
inline constexpr Row any_row = -1;

/// A row at its exact distance, which is squared if Euclidean.
using Neighbour = Nearby<double>;

/// Distances within this factor of each other are equal to rounding.
inline constexpr double distance_tie = 1 + 1e-10;

/// The rows nearest to a point, in order of an estimate of their distance.
template <std::floating_point Real>
struct Shortlist {
  Span<Nearby<Real>> rows = {};
  Real horizon = 0;        ///< No row with an estimate below this is missing.
  bool two_sided = false;  ///< The estimates bound the distances from above, not only from below.
  bool members_only = false;  ///< It was made for the training set that reads it.
};

/// Calls visit(i) for each i below `count` that passes the test, with no branch on any one test.
template <std::predicate<Index> Test, std::invocable<Index> Visit>
[[gnu::always_inline]] inline void for_each_passing(Index count, const Test& test,
                                                    const Visit& visit) {
  for (Index first = 0; first < count; first += 64) {
    std::uint64_t passed = 0;
    for (Index i = std::min(count, first + 64) - 1; i >= first; --i) passed += passed + test(i);
    for (; passed != 0; passed &= passed - 1) visit(first + std::countr_zero(passed));
  }
}

/// The k nearest of the rows offered, in order, and unless `exactly_k`, those tied with the kth.
template <class = void>
class Nearest {
 public:
  void reset(Index k, bool exactly_k = false) {
    k_ = k;
    exactly_k_ = exactly_k;
    size_ = 0;
    reach_ = std::numeric_limits<double>::max();
  }

  /// No row further away than this can get in.
  double reach() const { return reach_; }
  Span<Neighbour> found() const { return {found_.data(), size_}; }

  void offer(double distance, Row row) {
    if (distance > reach_) return;
    if (size_ == found_.size()) found_.resize(2 * size_ + k_ + 8);
    Neighbour* const first = found_.data();
    Neighbour* place = first + size_++;
    for (; place != first && place[-1].distance > distance; --place) *place = place[-1];
    *place = {distance, row};
    if (size_ < k_) return;
    reach_ = first[k_ - 1].distance * (exactly_k_ ? 1 : distance_tie);
    while (size_ > k_ && (exactly_k_ || first[size_ - 1].distance > reach_)) --size_;
  }

 private:
  List<Neighbour> found_;
  Index size_ = 0;
  Index k_ = 1;
  bool exactly_k_ = false;
  double reach_ = 0;
};

}  // namespace foldwise::detail::knn
