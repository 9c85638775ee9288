#pragma once

#include <algorithm>

#include "foldwise/estimators/polynomial/gram_sum.hpp"
#include "foldwise/estimators/polynomial/moment_layout.hpp"

namespace foldwise::detail {

/// Sums the moments of a MomentLayout, from which the Gram matrix follows for any fills.
template <class Dense = Matrix>
class MomentSum {
 public:
  using Layout = MomentLayout<Dense>;

  MomentSum(const Data& data, const Layout& layout)
      : data_(&data), layout_(&layout), sums_(Dense::Zero(layout.size, 1)) {}

  const Matrix& x() const { return data_->x(); }
  Index doubles() const { return sums_.size(); }
  void merge(const MomentSum& other) { sums_ += other.sums_; }

  void add(Span<Row> rows) { add({rows, x(), rows}); }
  void add(const PlacedRows& rows) {
    const Expansion& expansion = *layout_->expansion;
    const Panel panel = expansion.weighted(*data_, rows);
    add_block(layout_->blocks[0], panel.all(), sums_.data());
    if (expansion.fills.empty()) return;
    // A row of zeros past the end pads the sets' rows to whole packs.
    for (Index j = 0; j <= expansion.terms; ++j) panel[j][panel.rows()] = 0;
    const auto gaps = map(sequence(expansion.fills.size()), [&](Index gap) {
      return RowSet::marked_by(panel, expansion.indicator(gap));
    });
    const Batch batch{panel, Panel(panel.rows(), expansion.terms + 1), gaps};
    add_larger_sets(batch, 0, 0, RowSet::marked_by(panel, 0));
  }

  Gram gram() const {
    const Layout& layout = *layout_;
    const Index terms = layout.expansion->terms;
    const auto sum_of = [&](Index j) {
      if (j < terms) return sums_(layout.blocks[0].moments[j]);
      const auto& set = layout.sets[layout.sets[0].children + j - layout.expansion->indicator(0)];
      return sums_(set.start + layout.blocks[1].moments[0]);
    };
    Gram gram{Dense::Zero(terms + 1, terms + 1), mean_fills(*layout.expansion, sum_of)};
    const List<double> moments = filled_moments(gram.fills);
    const Row* product = layout.products.data();
    for (Index b = 0; b < terms; ++b) {
      for (Index a = b; a < terms; ++a) gram.lower(a, b) = moments[*product++];
      gram.lower(terms, b) = moments[layout.target_moment(b)];
    }
    gram.lower(terms, terms) = sums_(layout.blocks[0].with_target[terms]);
    return gram;
  }

 private:
  using Block = typename Layout::Block;

  struct Batch {
    const Panel& panel;
    Panel packed;  ///< Room for the rows of one set.
    const List<RowSet>& gaps;
  };

  /// The moments of u, and then those with the target.
  List<double> filled_moments(const Fills& fills) const {
    const Monomials& monomials = layout_->monomials;
    List<double> fill_of(layout_->expansion->basis.columns());
    for (const Fill& fill : fills) fill_of[fill.column] = fill.value;
    List<double> powers(fills.empty() ? 1 : layout_->target_moment(0), 1.0);
    for (Index m = 1; m < powers.size(); ++m) {
      powers[m] = powers[monomials.parent(m)] * fill_of[monomials.column(m)];
    }
    List<double> moments(layout_->target_moment(layout_->expansion->terms));
    for (const auto& share : layout_->shares) {
      moments[share.moment] += powers[share.filled] * sums_(share.sum);
    }
    return moments;
  }

  static void add_block(const Block& block, Columns columns, double* sums) {
    vectorized([&]() __attribute__((always_inline)) {
      for (const auto& strip : block.strips) {
        const double* left[4];
        unrolled<4>([&](Index v) { left[v] = columns[strip.left[v]]; });
        cross_strip(left, 4, columns.slice(strip.first, strip.count), sums, 4);
        sums += 4 * strip.count;
      }
    });
  }

  /// Adds to each set that extends `set`, which has `depth` members and these rows.
  void add_larger_sets(const Batch& batch, Index set, Index depth, const RowSet& rows) {
    for (Index gap = layout_->sets[set].next_gap; gap < batch.gaps.size(); ++gap) {
      const RowSet kept = rows & batch.gaps[gap];
      if (kept.empty()) continue;
      const Block& block = layout_->blocks[depth + 1];
      const Index child = layout_->sets[set].children + gap;
      add_block(block, pack(batch, block, kept), &sums_(layout_->sets[child].start));
      if (depth + 2 < layout_->blocks.size()) add_larger_sets(batch, child, depth + 1, kept);
    }
  }

  /// Copies the columns that the block reads, on these rows.
  static Columns pack(const Batch& batch, const Block& block, const RowSet& rows) {
    Row places[panel_rows + 4];
    Row* const end = rows.list(places);
    std::fill_n(end, 4, static_cast<Row>(batch.panel.rows()));
    Columns packed = batch.packed.all();
    packed.height = round_up(end - places, 4);
    vectorized([&, from = batch.panel.all(), packed]() __attribute__((always_inline)) {
      const Index target = packed.count - 1;
      for (Index i = 0; i < packed.height; i += 4) {
        const Row at[4] = {places[i], places[i + 1], places[i + 2], places[i + 3]};
        for (Index j = 0, terms = block.terms; j < terms; ++j) {
          gather_pack(from[j], at).store(packed[j] + i);
        }
        gather_pack(from[target], at).store(packed[target] + i);
      }
    });
    return packed;
  }

  const Data* data_;
  const Layout* layout_;
  Dense sums_;
};

}  // namespace foldwise::detail
