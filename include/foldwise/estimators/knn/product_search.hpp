#pragma once

#include <algorithm>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/knn/points.hpp"
#include "foldwise/estimators/knn/selection.hpp"
#include "foldwise/estimators/knn/training.hpp"
#include "foldwise/estimators/knn/vote.hpp"

namespace foldwise::detail::knn {

/// Answers one split from all its Euclidean distances, as |a|² + |b|² - 2a·b in double. A matrix
/// product takes five of them in the time of one difference, so this wins where bounds would leave
/// a fifth of the rows to measure.
template <class = void>
class ProductSearch {
 public:
  ProductSearch(const Points<>& points, const Scaling& scaling, const Membership<>& members)
      : points_(&points), difference_(scaling, 1), members_(&members), rows_(members.rows()) {}

  /// Counts the k neighbours of each row tested[place].
  void answer(Span<Row> tested, Span<Index> places, Index k, Ballot<true> ballot) const {
    const List<Row> queries = map(places, [&](Index place) { return tested[place]; });
    const Products products = products_with(queries);
    const Index size = rows_.size();
    Nearest<> nearest;
    List<Key> keys(size);
    for (Index q = 0; q < queries.size(); ++q) {
      const auto lengths = [&](Index i) { return products.of_queries[q] + products.of_rows[i]; };
      const auto estimate = [&](Index i) { return lengths(i) - 2 * products.cross[q * size + i]; };
      const auto offer = [&](Index i) {
        double distance = estimate(i);
        const bool finite = is_finite(lengths(i));
        if (finite && distance - 1e-9 * lengths(i) > nearest.reach()) return;
        // If more than four bits have cancelled, ties and exact matches need the difference.
        if (!finite || distance < lengths(i) / 16) {
          distance = difference_.squared_length((*points_)[queries[q]], (*points_)[rows_[i]]);
        }
        for (Row copy = members_->copies(rows_[i]); copy > 0; --copy)
          nearest.offer(distance, rows_[i]);
      };
      // The likely neighbours go first, and keep the rest out. Numbers sort as their top bits do.
      for (Index i = 0; i < size; ++i)
        keys[i] = static_cast<Key>(magnitude_bits(estimate(i)) >> 39);
      const Key limit = limit_for(keys, std::min(k, size), k / 4, 1 << 24);
      nearest.reset(k);
      for_each_passing(size, [&](Index i) { return keys[i] < limit; }, offer);
      for (Index i = 0; i < size; ++i) {
        if (keys[i] >= limit) offer(i);
      }
      ballot.count(nearest.found(), k, places[q]);
    }
  }

 private:
  struct Products {
    List<double> of_queries;  ///< With themselves.
    List<double> of_rows;
    List<double> cross;  ///< A column per query.
  };

  Products products_with(Span<Row> queries) const {
    constexpr Index strip = 4;
    Products sums{List<double>(queries.size()), List<double>(rows_.size()),
                  List<double>(queries.size() * rows_.size())};
    const Panel left(panel_rows, strip);
    const Panel right(panel_rows, queries.size());
    for (Index column = 0; column < difference_.size(); column += panel_rows) {
      const Columns all = load(queries, column, right, sums.of_queries.data());
      for (Index i = 0; i < rows_.size(); i += strip) {
        const Span<Row> some(&rows_[i], std::min(strip, rows_.size() - i));
        const Columns four = load(some, column, left, &sums.of_rows[i]);
        for (Index next = i + strip; next < std::min(i + 2 * strip, rows_.size()); ++next) {
          prefetch(Span<double>((*points_)[rows_[next]] + column, four.height));
        }
        add_cross_product(four, all, &sums.cross[i], rows_.size());
      }
    }
    return sums;
  }

  /// Scales some rows' values from column `first` on, and adds their squares to `lengths`. The
  /// origin is a training row, so that an offset costs no digits.
  Columns load(Span<Row> rows, Index first, const Panel& panel, double* lengths) const {
    const Index count = std::min(panel_rows, difference_.size() - first);
    const double* const origin = (*points_)[rows_[0]];
    const Columns to{panel[0], count, panel.all().stride, rows.size()};
    difference_.with([=, this](const auto& difference) __attribute__((always_inline)) {
      for (Index i = 0; i < rows.size(); i += 4) {
        const double* from[4];
        double* into[4];
        Doubles squares[4] = {};
        unrolled<4>([&](Index v) {
          from[v] = (*points_)[rows[std::min(i + v, rows.size() - 1)]];
          into[v] = to[std::min(i + v, rows.size() - 1)];
        });
        for (Index j = 0; j < count; j += Doubles::size) {
          unrolled<4>([&](Index v) __attribute__((always_inline)) {
            const Doubles values = difference(from[v], origin, first + j);
            values.store(into[v] + j);
            squares[v] = mul_add(values, values, squares[v]);
          });
        }
        const Doubles totals = sums_of(squares[0], squares[1], squares[2], squares[3]);
        for (Index v = 0; v < std::min<Index>(4, rows.size() - i); ++v) lengths[i + v] += totals[v];
      }
    });
    return to;
  }

  const Points<>* points_ = nullptr;
  ScaledDifference<> difference_;
  const Membership<>* members_ = nullptr;
  List<Row> rows_;
};

}  // namespace foldwise::detail::knn
