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
    add_larger_sets(0, 0, sequence<Row>(panel.rows()), panel,
                    Panel(panel.rows(), expansion.terms + 1));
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
    const Filled filled(layout, sums_.data(), gram.fills);
    const Row* product = layout.products.data();
    for (Index b = 0; b < terms; ++b) {
      for (Index a = b; a < terms; ++a) gram.lower(a, b) = filled.moments[*product++];
      gram.lower(terms, b) = filled.with_target[b];
    }
    gram.lower(terms, terms) = sums_(layout.blocks[0].with_target[terms]);
    return gram;
  }

 private:
  using Block = typename Layout::Block;

  /// The moments of u. It builds every monomial a factor at a time, once for each way of taking
  /// some of its columns from the gaps.
  class Filled {
   public:
    List<double> moments, with_target;

    Filled(const Layout& layout, const double* sums, const Fills& fills)
        : moments(layout.monomials.count(2 * layout.degree)),
          with_target(layout.expansion->terms),
          layout_(layout),
          sums_(sums),
          fills_(fills),
          gap_of_(layout.expansion->basis.columns(), -1) {
      for (Index gap = 0; gap < fills.size(); ++gap) gap_of_[fills[gap].column] = gap;
      add({}, 0);
    }

   private:
    struct Way {
      Index monomial = 0;
      Index present = 0;  ///< The monomial of the factors that come from v.
      Index set = 0;
      Index depth = 0;  ///< The size of the set.
      double factor = 1;
      bool ends_in_gap = false;
    };

    [[gnu::always_inline]] void add(const Way& way, Index degree) {
      const Block& block = layout_.blocks[way.depth];
      const double* sums = sums_ + layout_.sets[way.set].start;
      moments[way.monomial] += way.factor * sums[block.moments[way.present]];
      if (degree == 2 * layout_.degree) return;
      if (degree <= layout_.degree) {
        with_target[way.monomial] += way.factor * sums[block.with_target[way.present]];
      }
      extend(way, degree + 1);
    }

    [[gnu::noinline]] void extend(Way way, Index degree) {
      const Monomials& monomials = layout_.monomials;
      const Index last = monomials.column(way.monomial);
      const Index longer = monomials.times(way.monomial, last) - last;
      const Index present = monomials.times(way.present, last) - last;
      const Index children = layout_.sets[way.set].children;
      for (Index j = last; j < gap_of_.size(); ++j) {
        // A column that repeats comes from where it came before.
        const bool repeats = j == last && way.monomial != 0;
        if (!repeats || !way.ends_in_gap) {
          add({longer + j, present + j, way.set, way.depth, way.factor, false}, degree);
        }
        const Index gap = gap_of_[j];
        if (gap < 0 || (repeats && !way.ends_in_gap)) continue;
        add({longer + j, way.present, repeats ? way.set : children + gap,
             way.depth + (repeats ? 0 : 1), way.factor * fills_[gap].value, true},
            degree);
      }
    }

    const Layout& layout_;
    const double* sums_;
    const Fills& fills_;
    List<Index> gap_of_;
  };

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

  /// Adds to each set that extends `set`, which has `depth` members and the `rows` of `panel`.
  void add_larger_sets(Index set, Index depth, Span<Row> rows, const Panel& panel,
                       const Panel& scratch) {
    if (depth + 1 == layout_->blocks.size()) return;
    const Expansion& expansion = *layout_->expansion;
    const Block& block = layout_->blocks[depth + 1];
    Row kept[panel_rows + 4];
    for (Index gap = layout_->sets[set].next_gap; gap < expansion.fills.size(); ++gap) {
      const Index count = marked_rows(panel[expansion.indicator(gap)], rows, kept);
      if (count == 0) continue;
      std::fill_n(kept + count, 4, static_cast<Row>(panel.rows()));
      Columns packed = scratch.all();
      packed.height = round_up(count, 4);
      vectorized([&, from = panel.all(), packed]() __attribute__((always_inline)) {
        for (Index i = 0; i < packed.height; i += 4) {
          const Row at[4] = {kept[i], kept[i + 1], kept[i + 2], kept[i + 3]};
          for (Index j = 0, end = block.terms; j < end; ++j) {
            gather_pack(from[j], at).store(packed[j] + i);
          }
          gather_pack(from[expansion.terms], at).store(packed[expansion.terms] + i);
        }
      });
      const Index child = layout_->sets[set].children + gap;
      add_block(block, packed, &sums_(layout_->sets[child].start));
      add_larger_sets(child, depth + 1, {kept, count}, panel, scratch);
    }
  }

  const Data* data_;
  const Layout* layout_;
  Dense sums_;
};

}  // namespace foldwise::detail
