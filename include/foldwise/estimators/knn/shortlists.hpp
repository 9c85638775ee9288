#pragma once

#include <algorithm>
#include <memory>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/knn/forecast.hpp"
#include "foldwise/estimators/knn/neighbours.hpp"
#include "foldwise/estimators/knn/points.hpp"
#include "foldwise/estimators/knn/training.hpp"
#include "foldwise/estimators/knn/zeroed.hpp"

namespace foldwise::detail::knn {

/// Each row's nearest rows in the whole dataset, found once for every split, k and nesting level.
template <class Space>
class Shortlists {
 public:
  using Estimate = typename Space::Estimate;
  using Pointer = std::unique_ptr<const Shortlists>;

  /// By one search per row.
  static Pointer by_search(const Training<Space>& all, const Points<>& points,
                           const Forecast& forecast, const Executor& executor) {
    auto lists = std::make_unique<Shortlists>(all, forecast, executor);
    List<Query<Space>> queries(forecast.rows);
    for (Row row = 0; row < forecast.rows; ++row)
      queries[row] = {points[row], &all, row, lists->length_};
    all.space->search(Span<Query<Space>>(queries), Writer{lists.get()}, executor);
    return lists;
  }

  /// By one pass over the pairs of rows. Null if searching would be faster. `advanced` hears of
  /// each share of the work that is done.
  static Pointer by_pairs(const Training<Space>& all, const Forecast& forecast,
                          const Executor& executor, FunctionRef<void(double)> advanced) {
    if constexpr (Space::rescales) {
      if (all.space->favours_pairs(all, forecast.k)) {
        auto lists = std::make_unique<Shortlists>(all, forecast, executor);
        const auto write = [&](Row row, const Shortlist<float>& list) { lists->write(row, list); };
        all.space->all_pairs(lists->length_, executor).list(advanced, write);
        return lists;
      }
    }
    return nullptr;
  }

  /// The lists start empty, and such a list answers nothing.
  Shortlists(const Training<Space>& all, const Forecast& forecast, const Executor& executor)
      : length_(std::min(all.members.size(), forecast.shortlist_length())),
        entries_(forecast.rows * length_, executor),
        lists_(forecast.rows) {}

  const Shortlist<Estimate>& operator[](Row row) const { return lists_[row]; }

 private:
  /// Keeps the head of `list`. Threads may write different rows at once.
  void write(Row row, const Shortlist<Estimate>& list) {
    const Index size = std::min(list.rows.size(), length_);
    Nearby<Estimate>* const first = &entries_[row * length_];
    std::copy_n(list.rows.data(), size, first);
    const Estimate horizon = size < list.rows.size() ? list.rows[size].distance : list.horizon;
    lists_[row] = {{first, size}, horizon, list.two_sided};
  }

  struct Writer {
    static constexpr bool exact = false;  ///< Any shortlist will do.
    Shortlists* to = nullptr;

    bool offer(const Query<Space>& query, const Shortlist<Estimate>& list) const {
      to->write(query.row, list);
      return true;
    }
  };

  Index length_ = 0;
  Zeroed<Nearby<Estimate>> entries_;
  List<Shortlist<Estimate>> lists_;
};

}  // namespace foldwise::detail::knn
