#pragma once

#include <algorithm>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/knn/neighbours.hpp"
#include "foldwise/estimators/knn/points.hpp"
#include "foldwise/estimators/knn/training.hpp"

namespace foldwise::detail::knn {

/// Each row's nearest rows in the whole dataset, found once for every split, k and nesting level.
template <class Space>
class Shortlists {
 public:
  using Estimate = typename Space::Estimate;

  Shortlists(const Training<Space>& all, const Points<>& points, Index rows, Index length,
             const Executor& executor)
      : entries_(rows * length), lists_(rows) {
    List<Query<Space>> queries(rows);
    for (Row row = 0; row < rows; ++row) queries[row] = {points[row], &all, row, length, row};
    all.space->search(Span<Query<Space>>(queries), Writer{this}, executor);
  }
  Shortlists(const Shortlists&) = delete;
  Shortlists& operator=(const Shortlists&) = delete;

  const Shortlist<Estimate>& operator[](Row row) const { return lists_[row]; }

 private:
  struct Writer {
    static constexpr bool exact = false;  ///< Any shortlist will do.
    Shortlists* to = nullptr;

    bool offer(const Query<Space>& query, const Shortlist<Estimate>& list) const {
      const Index size = std::min(list.rows.size(), query.k);
      Nearby<Estimate>* const first = &to->entries_[query.place * query.k];
      std::copy_n(list.rows.data(), size, first);
      const Estimate horizon = size < list.rows.size() ? list.rows[size].distance : list.horizon;
      to->lists_[query.place] = {{first, size}, horizon, list.two_sided};
      return true;
    }
  };

  List<Nearby<Estimate>> entries_;
  List<Shortlist<Estimate>> lists_;
};

}  // namespace foldwise::detail::knn
