#pragma once

#include <algorithm>

#include "foldwise/estimators/polynomial/expansion.hpp"

// The Gram matrix of the monomials up to degree k holds only the moments up to degree 2k, most of
// them many times: x²·y² is also xy·xy. Each is summed once, as its first factors times its last.
//
// With gaps, u = v + f g, where g marks a gap, v is zero there and f is the split's fill. As v g =
// 0, a moment of u is a sum over the sets S of its columns: the powers of f for S, times the moment
// of v for its other columns over the rows that lack all of S. No split's fill enters those
// moments.
namespace foldwise::detail {

/// Where each such moment stands in one array of sums, and which products of columns give it.
template <class Dense = Matrix>
struct MomentLayout {
  /// The products of four columns with `count` adjacent ones, four sums for each of those.
  struct Strip {
    Index left[4] = {};
    Index first = 0;
    Index count = 0;
  };

  /// The sums of one set S. They depend only on its size, which they take off the degree.
  struct Block {
    List<Strip> strips = {};
    Index size = 0;
    Index terms = 0;             ///< How many the strips read.
    List<Row> moments = {};      ///< The place of each monomial's sum.
    List<Row> with_target = {};  ///< The place of each term's product with the target.
  };

  struct GapSet {
    Index start = 0;     ///< Of its Block among the sums.
    Index next_gap = 0;  ///< It grows by this gap or a later one,
    Index children = 0;  ///< to the set at this place plus that gap.
  };

  /// One sum's part in a moment of u.
  struct Share {
    Row moment = 0;
    Row sum = 0;
    Row filled = 0;  ///< The monomial of the fills that multiplies it.
  };

  const Expansion* expansion;
  Index degree;
  Monomials monomials;  ///< Up to twice the degree. The terms lead.
  List<Block> blocks;   ///< By the size of the set.
  List<GapSet> sets;    ///< The empty one first.
  Index size = 0;
  List<Share> shares;
  List<Row> products;  ///< The monomial behind each entry of the lower triangle, by columns.

  MomentLayout(const Expansion& of, Index top_degree)
      : expansion(&of),
        degree(top_degree),
        monomials(of.basis.columns(), 2 * degree, true),
        sets{{}} {
    const Index gaps = of.fills.size();
    for (Index depth = 0, first = 0; depth <= std::min(gaps, 2 * degree); ++depth) {
      blocks.push_back(make_block(depth));
      for (const Index last = sets.size(); first < last; ++first) {
        sets[first].start = size;
        size += blocks.back().size;
        sets[first].children = sets.size() - sets[first].next_gap;
        for (Index gap = sets[first].next_gap; gap < gaps && depth < 2 * degree; ++gap) {
          sets.push_back({.next_gap = gap + 1});
        }
      }
    }
    List<Index> gap_of(of.basis.columns(), -1);
    for (Index gap = 0; gap < gaps; ++gap) gap_of[of.fills[gap].column] = gap;
    shares.reserve(size);
    add_shares({}, gap_of);
    add_products(of.terms);
  }

  /// Each column with gaps adds about as many sums as another column would. They may take the
  /// memory of the largest Gram matrix.
  static bool affordable(const Expansion& of, Index degree) {
    const Index columns = of.basis.columns() + of.fills.size();
    return of.fills.empty() || count_terms(columns, 2 * degree, true) <= 2.5e7;
  }

  /// The moments with the target follow the others.
  Index target_moment(Index term) const { return monomials.count(2 * degree) + term; }

 private:
  /// A monomial, with some of its columns taken from the gaps.
  struct Way {
    Index degree = 0;
    Index monomial = 0;
    Index present = 0;  ///< The monomial of the factors that come from v.
    Index filled = 0;   ///< That of the others.
    Index set = 0;
    Index depth = 0;  ///< The size of the set.
  };

  /// Those of `way`, and of every way that has further factors.
  void add_shares(const Way& way, const List<Index>& gap_of) {
    const auto add = [&](Index moment, const List<Row>& places) {
      shares.push_back({static_cast<Row>(moment),
                        static_cast<Row>(sets[way.set].start + places[way.present]),
                        static_cast<Row>(way.filled)});
    };
    add(way.monomial, blocks[way.depth].moments);
    if (way.degree <= degree) add(target_moment(way.monomial), blocks[way.depth].with_target);
    if (way.degree == 2 * degree) return;
    for (Index j = monomials.column(way.monomial); j < gap_of.size(); ++j) {
      // A column that repeats comes from where it came before.
      const auto ends_in_j = [&](Index m) { return m != 0 && monomials.column(m) == j; };
      Way longer = way;
      ++longer.degree;
      longer.monomial = monomials.times(way.monomial, j);
      if (!ends_in_j(way.filled)) {
        longer.present = monomials.times(way.present, j);
        add_shares(longer, gap_of);
      }
      if (gap_of[j] < 0 || ends_in_j(way.present)) continue;
      longer.present = way.present;
      longer.filled = monomials.times(way.filled, j);
      if (!ends_in_j(way.filled)) {
        longer.set = sets[way.set].children + gap_of[j];
        ++longer.depth;
      }
      add_shares(longer, gap_of);
    }
  }

  void add_products(Index terms) {
    List<Row> column(terms);
    for (Index b = 0; b < terms; ++b) {
      column[0] = static_cast<Row>(b);
      for (Index a = 1; a < terms; ++a) {
        column[a] =
            static_cast<Row>(monomials.times(column[monomials.parent(a)], monomials.column(a)));
      }
      products.append(Span<Row>(column).slice(b, terms - b));
    }
  }

  Block make_block(Index depth) const {
    const Index order = 2 * degree - depth;
    const Index half = (order + 1) / 2;
    Block block{.terms = monomials.count(half), .moments = List<Row>(monomials.count(order))};
    const auto moment = [&](Index a, Index b) -> Row& {
      return block.moments[monomials.product(a, b)];
    };
    add_strips(block, sequence(block.terms), [](Index) { return Index{0}; }, 1, moment);

    // The last factors of a longer monomial start at or after the column where the others end.
    List<Index> leading = sequence<Index>(monomials.count(order - half) - 1, 1);
    sort_by(leading, [&](Index term) { return monomials.column(term); });
    const auto first_partner = [&](Index term) {
      Index power = 0;
      for (Index i = 0; i < half; ++i) power = monomials.times(power, monomials.column(term));
      return power;
    };
    add_strips(block, leading, first_partner, block.terms, moment);

    if (depth > degree) return block;
    // The target follows the terms, so the empty set takes its square along.
    block.with_target.resize(monomials.count(degree - depth) + (depth == 0 ? 1 : 0));
    const Index target = expansion->terms;
    add_strips(
        block, sequence(block.with_target.size()), [&](Index) { return target; }, target + 1,
        [&](Index a, Index) -> Row& { return block.with_target[a]; });
    return block;
  }

  /// Pairs each of `lefts` with the columns from first_of(it), which must not fall, up to `last`.
  /// Notes the place of each product in place_of(left, right).
  template <class FirstOf, class PlaceOf>
  static void add_strips(Block& block, const List<Index>& lefts, const FirstOf& first_of,
                         Index last, const PlaceOf& place_of) {
    for (Index i = 0; i < lefts.size(); i += 4) {
      Strip strip{.first = first_of(lefts[i])};
      strip.count = last - strip.first;
      for (Index v = 0; v < 4; ++v) strip.left[v] = lefts[std::min(i + v, lefts.size() - 1)];
      for (Index right = strip.first; right < last; ++right) {
        for (const Index left : strip.left) place_of(left, right) = static_cast<Row>(block.size++);
      }
      block.strips.push_back(strip);
    }
  }
};

}  // namespace foldwise::detail
