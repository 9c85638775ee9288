#pragma once

#include <algorithm>
#include <concepts>
#include <utility>

#include "foldwise/estimators/polynomial/expansion.hpp"
#include "foldwise/estimators/polynomial/row_chunk.hpp"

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

  /// The columns that multiply one RowChunk, and where their sums start.
  struct Tile {
    List<Index> factors = {};
    Index start = 0;
  };

  /// The sums of one set S. They depend only on its size, which they take off the degree.
  struct Block {
    List<Strip> strips = {};  ///< For the empty set, which has all the rows.
    List<Tile> tiles = {};    ///< For the others. One with nothing but a weight to sum has none.
    Index size = 0;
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

  Index degree;
  Monomials monomials;  ///< Up to twice the degree. The terms lead.
  List<Block> blocks;   ///< By the size of the set.
  List<GapSet> sets;    ///< The empty one first.
  Index size = 0;
  List<Share> shares;
  List<Row> products;  ///< The monomial behind each entry of the lower triangle, by columns.

  MomentLayout(const Expansion& of, Index top_degree)
      : degree(top_degree), monomials(of.basis.columns(), 2 * degree, true), sets{{}} {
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
    return count_terms(columns, 2 * degree, true) <= 2.5e7;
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

  /// One column's products with those from `first` up to `last`.
  struct Pairing {
    Index left = 0;
    Index first = 0;
    Index last = 0;
  };

  Block make_block(Index depth) const {
    const Index order = 2 * degree - depth;
    Block block{.moments = List<Row>(monomials.count(order))};
    if (order == 0) {
      block.size = 1;
      return block;
    }
    const Index terms = monomials.count(std::min(order, degree));
    const Pairing plain{0, 0, terms};

    // The last factors of a longer monomial start at or after the column where the others end.
    List<Pairing> longer;
    for (Index left = 1; left < monomials.count(std::max<Index>(order - degree, 0)); ++left) {
      Index power = 0;
      for (Index i = 0; i < degree; ++i) power = monomials.times(power, monomials.column(left));
      longer.push_back({left, power, terms});
    }
    sort_by(longer, [](const Pairing& pairing) { return pairing.first; });

    // The target follows the terms, so the empty set takes its square along.
    const Index target = monomials.count(degree);
    if (depth <= degree)
      block.with_target.resize(monomials.count(degree - depth) + (depth == 0 ? 1 : 0));
    const Pairing targeted{target, 0, block.with_target.size()};

    const auto note = [&](Index left, Index right) {
      Row& place =
          left == target ? block.with_target[right] : block.moments[monomials.product(right, left)];
      place = static_cast<Row>(block.size);
    };
    if (depth > 0) {
      longer.append(List<Pairing>{plain, targeted});
      add_tiles(block, longer, terms, note);
      return block;
    }
    add_strips(block, longer, note);
    // A strip needs four columns on its left, so these two stand on the right.
    for (const Pairing& turned : {plain, targeted}) {
      add_strips(block,
                 map(sequence(turned.last),
                     [&](Index term) { return Pairing{term, turned.left, turned.left + 1}; }),
                 [&](Index term, Index column) { note(column, term); });
    }
    return block;
  }

  /// The pairings' `first` must not fall. Calls note(left, right) as the block comes to each sum.
  template <std::invocable<Index, Index> Note>
  static void add_strips(Block& block, const List<Pairing>& pairings, const Note& note) {
    for (Index i = 0; i < pairings.size(); i += 4) {
      Strip strip{.first = pairings[i].first, .count = pairings[i].last - pairings[i].first};
      for (Index v = 0; v < 4; ++v)
        strip.left[v] = pairings[std::min(i + v, pairings.size() - 1)].left;
      for (Index right = strip.first; right < pairings[i].last; ++right) {
        for (Index v = 0; v < 4; ++v, ++block.size) note(strip.left[v], right);
      }
      block.strips.push_back(strip);
    }
  }

  template <std::invocable<Index, Index> Note>
  static void add_tiles(Block& block, const List<Pairing>& pairings, Index terms,
                        const Note& note) {
    for (Index first = 0; first < terms; first += RowChunk::width) {
      const Index last = first + RowChunk::width;
      Tile tile{.start = block.size};
      for (const Pairing& pairing : pairings) {
        if (pairing.last <= first || pairing.first >= last) continue;
        tile.factors.push_back(pairing.left);
        for (Index right = first; right < last; ++right, ++block.size) {
          if (right >= pairing.first && right < pairing.last) note(pairing.left, right);
        }
      }
      block.tiles.push_back(std::move(tile));
    }
  }
};

}  // namespace foldwise::detail
