#pragma once

#include <algorithm>
#include <concepts>
#include <utility>

#include "foldwise/core/numeric/products.hpp"

namespace foldwise::detail {

/// The design holds zero in its gaps, where each fit has fills f of its own. With G marking the
/// gaps of some rows, that adds G (f θ) to the margins, and f Gᵀ slopes to the gradient. As matrix
/// products, these cost the same however many gaps there are.
template <std::floating_point Scalar>
class GapBlock {
 public:
  /// `fills` has an entry per column of θ: a value for each column of x, or null for zeros.
  GapBlock(const Matrix& x, Span<Index> gap_columns, List<const double*> fills, Index rows)
      : x_(x),
        gap_columns_(std::ranges::count(fills, nullptr) < fills.size() ? gap_columns
                                                                       : Span<Index>()),
        fills_(std::move(fills)),
        marks_(rows, gap_columns_.size()) {}

  /// Marks the columns that have a gap in these rows.
  void load(Span<Row> rows) {
    marked_.clear();
    marks_.set_rows(rows.size());
    for (const Index j : gap_columns_) {
      if (mark(x_.data() + j * x_.rows(), rows, marks_[marked_.size()])) {
        marks_.zero_padding(marked_.size());
        marked_.push_back(j);
      }
    }
  }

  /// `thetas` start with the intercept.
  void add_to_margins(const Scalar* thetas, ColumnsOf<Scalar> margins) {
    if (marked_.empty()) return;
    shifts_.resize(marked_.size() * fills_.size());
    for_each_fill([&](Index place, Index k, Index j, double fill) {
      shifts_[place] = static_cast<Scalar>(fill * thetas[k * (1 + x_.cols()) + 1 + j]);
    });
    Prefetch none;
    outer_products(marks(), {shifts_.data(), 1, marked_.size()}, margins, Into::add, none);
  }

  void add_to_gradients(ColumnsOf<Scalar> slopes, Columns gradients) {
    if (marked_.empty()) return;
    sums_.clear();
    sums_.resize(marked_.size() * fills_.size());
    add_cross_product(marks(), slopes, sums_.data(), marked_.size());
    for_each_fill([&](Index place, Index k, Index j, double fill) {
      gradients[k][1 + j] += fill * sums_[place];
    });
  }

 private:
  ColumnsOf<Scalar> marks() const { return marks_.slice(0, marked_.size()); }

  /// Returns whether there is a gap.
  static bool mark(const double* values, Span<Row> rows, Scalar* out) {
    return vectorized([=]() __attribute__((always_inline)) {
      Doubles found{};
      Index i = 0;
      for (; i + 4 <= rows.size(); i += 4) {
        const Doubles marks =
            select(gaps_in(gather_pack(values, &rows[i])), Doubles::all(1), Doubles{});
        store_as(marks, out + i);
        found += marks;
      }
      double count = found.sum();
      for (; i < rows.size(); ++i) count += out[i] = is_nan(values[rows[i]]) ? 1 : 0;
      return count > 0;
    });
  }

  /// Calls visit(a place that counts the calls, column of θ, marked column of x, its fill).
  template <std::invocable<Index, Index, Index, double> Visit>
  void for_each_fill(const Visit& visit) const {
    for (Index k = 0, place = 0; k < fills_.size(); ++k) {
      for (const Index j : marked_) visit(place++, k, j, fills_[k] != nullptr ? fills_[k][j] : 0);
    }
  }

  const Matrix& x_;
  Span<Index> gap_columns_;
  List<const double*> fills_;
  PanelOf<Scalar> marks_;
  List<Index> marked_;
  List<Scalar> shifts_;
  List<double> sums_;
};

}  // namespace foldwise::detail
