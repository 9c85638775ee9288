#pragma once

#include <algorithm>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// At most panel_rows rows of a dataset, whose columns stand in the rows `places` of `x`.
struct PlacedRows {
  Span<Row> rows;
  const Matrix& x;
  Span<Row> places;
};

/// Shuffled folds interleave, so folds that each gather their own rows each fetch most cache lines
/// of the data. A sweep takes the folds' next rows together, a column at a time.
class Sweep {
 public:
  static constexpr Index capacity = 10 * panel_rows;

  /// For `parts` samples that have `rows` rows in all. Few columns stay in cache anyway.
  static bool pays(const Matrix& x, Index rows, Index parts) {
    return parts >= 3 && rows >= capacity && x.cols() >= 16;
  }

  /// Lays the parts' rows end to end, each padded to a multiple of 8.
  void assign(Span<Span<Row>> parts) {
    rows_.clear();
    starts_ = {0};
    for (const Span<Row> part : parts) {
      rows_.append(part);
      while (rows_.size() % 8 != 0) rows_.push_back(part.back());
      starts_.push_back(rows_.size());
    }
  }

  Index size() const { return rows_.size(); }
  Index start(Index part) const { return starts_[part]; }

  /// Calls visit_of(column, part)(place, the four values from that place on) for all of them.
  template <class VisitOf>
  void read(const Matrix& x, const VisitOf& visit_of) const {
    if (rows_.empty()) return;
    const Index first = std::ranges::min(rows_);
    vectorized([&, rows = rows_.data()]() __attribute__((always_inline)) {
      for (Index j = 0; j < x.cols(); ++j) {
        const double* from = x.data() + j * x.rows();
        // The processor does not foresee the jump to the next column.
        const double* ahead = x.data() + std::min((j + 1) * x.rows() + first, x.size() - size());
        for (Index part = 0; part + 1 < starts_.size(); ++part) {
          const auto visit = visit_of(j, part);
          for (Index i = starts_[part], end = starts_[part + 1]; i < end; i += 8) {
            __builtin_prefetch(ahead + i, 0, 2);
            visit(i, gather_pack(from, rows + i));
            visit(i + 4, gather_pack(from, rows + i + 4));
          }
        }
      }
    });
  }

 private:
  List<Row> rows_;
  List<Index> starts_;
};

/// Gives each of several samples its next rows: side by side in a copy if a Sweep pays, or in
/// place.
class Stage {
 public:
  /// Beside the work on very many columns, gathering them is nothing.
  Stage(const Matrix& x, Index rows, Index parts) : x_(&x) {
    if (!Sweep::pays(x, rows, parts) || x.cols() > 128) return;
    copy_.resize(Sweep::capacity + 8 * (parts | 1), x.cols());
    places_ = sequence<Row>(copy_.rows());
  }

  /// Takes at most Sweep::capacity rows in all, which must outlive their use.
  void load(Span<Span<Row>> parts) {
    parts_ = parts;
    if (places_.empty()) return;
    sweep_.assign(parts);
    sweep_.read(*x_, [&](Index column, Index) {
      return [to = &copy_(0, column)](Index place, const Doubles& values)
                 __attribute__((always_inline)) { values.store(to + place); };
    });
  }

  PlacedRows operator[](Index part) const {
    const Span<Row> rows = parts_[part];
    if (places_.empty()) return {rows, *x_, rows};
    return {rows, copy_, Span<Row>(places_).slice(sweep_.start(part), rows.size())};
  }

 private:
  const Matrix* x_;
  Matrix copy_;
  List<Row> places_;
  Sweep sweep_;
  Span<Span<Row>> parts_;
};

}  // namespace foldwise::detail
