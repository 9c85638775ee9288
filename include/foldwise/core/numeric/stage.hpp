#pragma once

#include <algorithm>

#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// At most panel_rows rows of a dataset, whose columns stand in the rows `places` of `x`.
struct PlacedRows {
  Span<Row> rows;
  const Matrix& x;
  Span<Row> places;
};

/// Shuffled folds interleave, so folds that each gather their own rows each fetch most cache lines
/// of the data. A stage reads a stretch of the data once, and lays each fold's rows side by side.
class Stage {
 public:
  static constexpr Index capacity = 10 * panel_rows;

  /// For `parts` samples that have `rows` rows in all. Few columns stay in cache anyway, and beside
  /// the work on very many the gathering is nothing, so these are left in place.
  Stage(const Matrix& x, Index rows, Index parts) : x_(&x) {
    if (parts < 3 || rows < capacity || x.cols() < 16 || x.cols() > 128) return;
    copy_.resize(capacity + 8, x.cols());
    places_ = sequence<Row>(capacity);
  }

  /// Takes the next rows of each part, at most `capacity` in all. They must outlive their use.
  template <class Parts>
  void load(const Parts& parts) {
    parts_.assign(parts.begin(), parts.end());
    if (places_.empty()) return;
    rows_.clear();
    starts_.clear();
    for (const Span<Row> part : parts_) {
      starts_.push_back(rows_.size());
      rows_.append(part);
    }
    if (!rows_.empty()) copy_rows();
  }

  PlacedRows operator[](Index part) const {
    const Span<Row> rows = parts_[part];
    if (places_.empty()) return {rows, *x_, rows};
    return {rows, copy_, Span<Row>(places_).slice(starts_[part], rows.size())};
  }

 private:
  void copy_rows() {
    while (rows_.size() % 8 != 0) rows_.push_back(rows_.back());
    const Index first = std::ranges::min(rows_);
    vectorized([&, count = rows_.size(), rows = rows_.data()]() __attribute__((always_inline)) {
      for (Index j = 0; j < copy_.cols(); ++j) {
        const double* from = x_->data() + j * x_->rows();
        double* to = copy_.data() + j * copy_.rows();
        // The processor does not foresee the jump to the next column.
        const Index next = std::min((j + 1) * x_->rows() + first, x_->size() - count);
        const double* ahead = x_->data() + next;
        for (Index i = 0; i < count; i += 8) {
          __builtin_prefetch(ahead + i, 0, 2);
          gather_pack(from, rows + i).store(to + i);
          gather_pack(from, rows + i + 4).store(to + i + 4);
        }
      }
    });
  }

  const Matrix* x_;
  Matrix copy_;
  List<Row> places_, rows_;
  List<Span<Row>> parts_;
  List<Index> starts_;
};

}  // namespace foldwise::detail
