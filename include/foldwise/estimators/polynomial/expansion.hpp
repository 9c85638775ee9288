#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/estimators/polynomial/monomials.hpp"

namespace foldwise::detail {

/// A column that has gaps, and the value of u that they hold.
struct Fill {
  Index column = 0;
  double value = 0;
};
using Fills = List<Fill>;

/// Turns rows into the columns of a least-squares problem: the monomials of centred and scaled
/// values u, then the centred target, and on request a 0/1 column for the gaps of each fill.
struct Expansion {
  std::shared_ptr<const Monomials> monomials;
  Index terms = 1;
  Scaling basis;
  double target_centre = 0;
  Fills fills = {};
  /// The fills are 0 and the indicators stand for them, so that sums over rows suit any fill.
  bool indicators = false;

  Index indicator(Index gap) const { return terms + 1 + gap; }
  Index width() const { return indicator(indicators ? fills.size() : 0); }

  /// Whether some term is a product of different columns.
  bool has_products() const { return monomials->interactions() && terms > 1 + basis.columns(); }

  Expansion with_fills(Fills own) const {
    return {monomials, terms, basis, target_centre, std::move(own)};
  }

  /// Without products, a fill adds multiples of its indicator to the powers of its column.
  /// Calls visit(term, gap, multiple) for each.
  template <std::invocable<Index, Index, double> Visit>
  void for_each_filled_term(const Fills& own, const Visit& visit) const {
    for (Index gap = 0; indicators && gap < own.size(); ++gap) {
      double power = 1;
      for (Index term = 1 + own[gap].column; term < terms; term += basis.columns()) {
        visit(term, gap, power *= own[gap].value);
      }
    }
  }

  /// Writes the indicators, and as many of the terms as the panel has room for.
  void load(const Matrix& x, Span<Row> rows, Panel& panel) const {
    panel.set_rows(rows.size());
    panel.fill(0, 1);
    if (terms == 1) return;
    basis.load(x, rows, panel.slice(1, x.cols()));
    vectorized([this, out = panel.all(), first = 1 + x.cols()]() __attribute__((always_inline)) {
      for (Index gap = 0; gap < fills.size(); ++gap) {
        double* values = out[1 + fills[gap].column];
        double* marks = indicators ? out[indicator(gap)] : nullptr;
        const Doubles fill = Doubles::all(fills[gap].value);
        for (Index i = 0; i < out.height; i += Doubles::size) {
          const Doubles u = Doubles::load(values + i);
          select(gaps_in(u), fill, u).store(values + i);
          if (marks != nullptr) select(gaps_in(u), Doubles::all(1), Doubles{}).store(marks + i);
        }
      }
      for (Index term = first; term < std::min(terms, out.count); ++term) {
        const double* parent = out[monomials->parent(term)];
        const double* factor = out[1 + monomials->column(term)];
        double* product = out[term];
        for (Index i = 0; i < out.height; i += Panel::padding) {
          unrolled<4>([&](Index v) {
            const Index at = i + 4 * v;
            (Doubles::load(parent + at) * Doubles::load(factor + at)).store(product + at);
          });
        }
      }
    });
  }

  /// Every column, with each row times the root of its weight.
  Panel weighted(const Data& data, const PlacedRows& placed) const {
    const Span<Row> rows = placed.rows;
    Panel panel(rows.size(), width());
    load(placed.x, placed.places, panel);
    double* target = panel[terms];
    const double* values = data.target().data();
    for (Index i = 0; i < rows.size(); ++i) target[i] = values[rows[i]] - target_centre;
    panel.zero_padding(terms);
    if (!data.has_weights()) return panel;
    for (Index i = 0; i < rows.size(); ++i) panel[0][i] = std::sqrt(data.weight(rows[i]));
    for (Index j = 1; j < width(); ++j) {
      multiply_elements(panel[j], panel[0], panel[j], panel.height());
    }
    return panel;
  }
  Panel weighted(const Data& data, Span<Row> rows) const {
    return weighted(data, {rows, data.x(), rows});
  }
};

/// Centred on the training rows themselves, where a gap is simply zero.
template <class Dense = Matrix>
Expansion own_expansion(const Data& data, Span<Row> train,
                        std::shared_ptr<const Monomials> monomials, Index terms,
                        const Executor& executor) {
  Expansion expansion{std::move(monomials), terms, scaling_of(data, train, executor),
                      data.target()[train[0]]};
  double offset = 0;
  for (const Row row : train) {
    offset += data.weight(row) * (data.target()[row] - expansion.target_centre);
  }
  expansion.target_centre += offset / expansion.basis.weight;
  return expansion;
}

/// A training set's fills: the mean of each column's values. sum_of(j) is the weighted sum of
/// column j of an expansion with indicators.
template <std::invocable<Index> SumOf>
Fills mean_fills(const Expansion& expansion, const SumOf& sum_of) {
  Fills fills = expansion.indicators ? expansion.fills : Fills();
  for (Index gap = 0; gap < fills.size(); ++gap) {
    const double present = sum_of(0) - sum_of(expansion.indicator(gap));
    // With hardly a value to go by, give up: the NaN sends the split to a fit of its own.
    fills[gap].value =
        present > 1e-6 * sum_of(0) ? sum_of(1 + fills[gap].column) / present : not_a_number;
  }
  return fills;
}

}  // namespace foldwise::detail
