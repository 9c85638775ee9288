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

  /// The layout has gaps just if the expansion has indicators.
  MomentSum(const Data& data, const Expansion& expansion, const Layout& layout)
      : data_(&data),
        expansion_(&expansion),
        layout_(&layout),
        sums_(Dense::Zero(layout.size, 1)) {}

  const Matrix& x() const { return data_->x(); }
  Index doubles() const { return sums_.size(); }
  void merge(const MomentSum& other) { sums_ += other.sums_; }

  void add(Span<Row> rows) { add({rows, x(), rows}); }
  void add(const PlacedRows& rows) {
    const Expansion& expansion = *expansion_;
    const Panel panel = expansion.weighted(*data_, rows);
    add_strips(panel.all());
    if (!expansion.indicators) return;
    Batch batch{panel.all(), map(sequence(expansion.fills.size()), [&](Index gap) {
                  return RowSet::marked_by(panel, expansion.indicator(gap));
                })};
    batch.by_depth.resize(layout_->blocks.size());
    list_larger_sets(batch, 0, 0, RowSet::marked_by(panel, 0));
    add_listed(batch);
  }

  Gram gram() const {
    const Layout& layout = *layout_;
    const Index terms = expansion_->terms;
    const auto sum_of = [&](Index j) {
      if (j < terms) return sums_(layout.blocks[0].moments[j]);
      const auto& set = layout.sets[layout.sets[0].children + j - expansion_->indicator(0)];
      return sums_(set.start + layout.blocks[1].moments[0]);
    };
    Gram gram{Dense::Zero(terms + 1, terms + 1), mean_fills(*expansion_, sum_of)};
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
  /// A set that some rows of a panel lack: where its sums start, and where those rows are listed.
  struct Listed {
    Index start = 0;
    Index first = 0;
    Index count = 0;
  };

  struct Batch {
    /// The lists of so many rows share L2 cache with the panel.
    static constexpr Index capacity = 1 << 15;

    Columns panel;
    List<RowSet> gaps;
    List<List<Listed>> by_depth = {};
    Eigen::Matrix<Row, Eigen::Dynamic, 1> rows = decltype(rows)(capacity + panel_rows);
    Index listed = 0;
  };

  /// The moments of u, and then those with the target.
  List<double> filled_moments(const Fills& fills) const {
    const Monomials& monomials = layout_->monomials;
    List<double> fill_of(expansion_->basis.columns());
    for (const Fill& fill : fills) fill_of[fill.column] = fill.value;
    List<double> powers(fills.empty() ? 1 : layout_->target_moment(0), 1.0);
    for (Index m = 1; m < powers.size(); ++m) {
      powers[m] = powers[monomials.parent(m)] * fill_of[monomials.column(m)];
    }
    List<double> moments(layout_->target_moment(expansion_->terms));
    for (const auto& share : layout_->shares) {
      moments[share.moment] += powers[share.filled] * sums_(share.sum);
    }
    return moments;
  }

  void add_strips(Columns panel) {
    vectorized([&]() __attribute__((always_inline)) {
      double* sums = sums_.data();
      for (const auto& strip : layout_->blocks[0].strips) {
        const double* left[4];
        unrolled<4>([&](Index v) { left[v] = panel[strip.left[v]]; });
        cross_strip(left, 4, panel.slice(strip.first, strip.count), sums, 4);
        sums += 4 * strip.count;
      }
    });
  }

  /// Lists the rows of each set that extends `set`, which has `depth` members and these rows.
  void list_larger_sets(Batch& batch, Index set, Index depth, const RowSet& rows) {
    const bool last = layout_->blocks[depth + 1].tiles.empty();
    for (Index gap = layout_->sets[set].next_gap; gap < batch.gaps.size(); ++gap) {
      const RowSet kept = rows & batch.gaps[gap];
      if (kept.empty()) continue;
      const Index child = layout_->sets[set].children + gap;
      const Index start = layout_->sets[child].start;
      if (last && !data_->has_weights()) {
        sums_(start) += real(kept.size());
        continue;
      }
      Row* const first = &batch.rows[batch.listed];
      const Span<Row> list(first, kept.list(first) - first);
      if (last) {
        for (const Row row : list) sums_(start) += square(batch.panel[0][row]);
        continue;
      }
      batch.by_depth[depth + 1].push_back({start, batch.listed, list.size()});
      batch.listed += list.size();
      if (batch.listed > Batch::capacity) add_listed(batch);
      if (depth + 2 < layout_->blocks.size()) list_larger_sets(batch, child, depth + 1, kept);
    }
  }

  /// Every set takes its turn at a chunk while that is in cache.
  void add_listed(Batch& batch) {
    const auto& blocks = layout_->blocks;
    vectorized([&]() __attribute__((always_inline)) {
      RowChunk chunk(data_->has_weights());
      for (Index i = 0; batch.listed > 0 && i < blocks[1].tiles.size(); ++i) {
        chunk.load(batch.panel, i * RowChunk::width);
        for (Index depth = 1; depth < blocks.size() && i < blocks[depth].tiles.size(); ++depth) {
          const auto& tile = blocks[depth].tiles[i];
          for (const Listed& set : batch.by_depth[depth]) {
            chunk.add_products(batch.panel, tile.factors, {&batch.rows[set.first], set.count},
                               &sums_(set.start + tile.start));
          }
        }
      }
    });
    for (List<Listed>& sets : batch.by_depth) sets.clear();
    batch.listed = 0;
  }

  const Data* data_;
  const Expansion* expansion_;
  const Layout* layout_;
  Dense sums_;
};

}  // namespace foldwise::detail
