#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "foldwise/core/function_ref.hpp"
#include "foldwise/estimators/knn/cells.hpp"

namespace foldwise::detail::knn {

/// Finds the rows within a limit of each of up to 64 nearby codes. The queries walk the cells
/// together, so a leaf is fetched once for all, and each drops out of those beyond its reach: a k-d
/// tree's pruning in few dimensions, and the speed of brute force in many.
template <Index Lanes>
class BlockSearch {
 public:
  using Set = std::uint64_t;  ///< A bit per query, or per row of a leaf.
  static constexpr Index capacity = 64;

  /// `size` queries may be set, up to the capacity.
  BlockSearch(const Lattice<>& lattice, const Cells<Lanes>& cells, Index size)
      : lattice_(&lattice),
        cells_(&cells),
        code_(lattice.width()),
        by_column_(divide_up(size, 16) * lattice.pairs()),
        terms_(size * lattice.pairs()),
        cuts_((divide_up(lattice.pairs(), slab) + 1) * capacity) {}

  void set(Index q, const double* point, Index home) {
    lattice_->encode(point, code_.data());
    const Index pairs = lattice_->pairs();
    // Skipping a few zeros would save less than the uneven loops cost.
    Index zeros = 0;
    for (Index j = 0; j < pairs; ++j) zeros += (code_[2 * j] | code_[2 * j + 1]) == 0 ? 1 : 0;
    const int dense = zeros <= 3 ? 1 : 0;
    Term* last = &terms_[q * pairs];
    const Term** const cuts = &cuts_[q];
    const Code* const code = code_.data();
    Sixteen* const group = &by_column_[q / 16 * pairs];
    cuts[0] = last;
    for (Index j = 0; j < pairs; ++j) {
      const Code a = code[2 * j];
      const Code b = code[2 * j + 1];
      std::memcpy(group[j].codes + q % 16 * 2, code + 2 * j, 2 * sizeof(Code));
      *last = {static_cast<std::int32_t>(j),
               {static_cast<Code>(-2 * a), static_cast<Code>(-2 * b)}};
      last += (a | b | dense) != 0 ? 1 : 0;
      cuts[(j / slab + 1) * capacity] = last;
    }
    terms_set_ += last - cuts[0];
    probes_[q] = {knn::squared_length(code_.data(), code_.size()), home};
  }

  Key squared_length(Index q) const { return probes_[q].squared_length; }

  /// The products that each of the `size` queries so far has taken, per row of a leaf.
  double effort(Index size) const { return real(scans_) * real(terms_set_) / real(size * size); }

  /// Calls meet(query, lanes, keys, cell) with the lanes of a leaf whose keys are below the query's
  /// limit. It has none at first, and `meet` returns the next.
  void run(Set queries, FunctionRef<Key(Index, Set, const Key*, Index)> meet) {
    std::fill_n(limits_, capacity, no_limit);
    const auto visit = [&](Index cell, Set active) {
      scans_ += std::popcount(active);
      for (Set hit = scan(cell, active); hit != 0; hit &= hit - 1) {
        const Index q = std::countr_zero(hit);
        limits_[q] = meet(q, lanes_[q], keys_[q], cell);
      }
    };
    // A query's own leaf comes first, since it lowers the limit most.
    Visit homes[capacity];
    Index count = 0;
    Index middle = 0;
    for (Set rest = queries; rest != 0; rest &= rest - 1) {
      const Index q = std::countr_zero(rest);
      const Index home = probes_[q].home;
      if (count == 0 || homes[count - 1].cell != home) homes[count++].cell = home;
      homes[count - 1].queries |= Set{1} << q;
      if (2 * std::popcount(rest) >= std::popcount(queries)) middle = q;
    }
    for (Index i = 0; i < count; ++i) visit(homes[i].cell, homes[i].queries);

    stack_.push_back({0, queries});
    while (!stack_.empty()) {
      auto [cell, active] = stack_.back();
      stack_.pop_back();
      const auto& at = (*cells_)[cell];
      if (at.left == 0)
        prefetch(Span<Code>(cells_->columns(cell)->codes, 2 * Lanes * lattice_->pairs()));
      // Over a few leaves a box rules out too little to pay.
      if (cell > 0 && (at.left == 0 || at.count > 8 * Lanes)) active = within_reach(cell, active);
      if (active == 0) continue;
      if (at.left == 0) {
        for (Index i = 0; i < count; ++i)
          active &= homes[i].cell == cell ? ~homes[i].queries : active;
        visit(cell, active);
      } else {
        const Code code = by_column_[middle / 16 * lattice_->pairs() + at.column / 2]
                              .codes[middle % 16 * 2 + at.column % 2];
        stack_.push_back({code > at.threshold ? at.left : at.left + 1, active});
        stack_.push_back({code > at.threshold ? at.left + 1 : at.left, active});
      }
    }
  }

 private:
  /// Pairs of columns that all queries take before the next, so that they stay in the first cache.
  static constexpr Index slab = 64;

  /// Two columns of a query, times -2. Pairs of zeros are left out, which suits sparse data.
  struct Term {
    std::int32_t pair = 0;
    Code codes[2] = {};
  };

  struct Probe {
    Key squared_length = 0;
    Index home = 0;
  };

  /// A pair of columns of sixteen queries.
  struct alignas(64) Sixteen {
    Code codes[32] = {};
  };

  struct Visit {
    Index cell = 0;
    Set queries = 0;
  };

  Set within_reach(Index cell, Set active) const {
    return with_pair_products([&](auto add_products) __attribute__((always_inline)) {
      const Code* lower = cells_->lower(cell);
      const Code* upper = cells_->upper(cell);
      const Index pairs = lattice_->pairs();
      Set near = 0;
      for (Set rest = active; rest != 0;) {
        const Index q = std::countr_zero(rest) & ~15;
        rest &= ~(Set{0xffff} << q);
        const Sixteen* const group = &by_column_[q / 16 * pairs];
        Ints sums[2] = {};
        for (Index j = 0; j < pairs; ++j) {
          unrolled<2>([&](Index v) __attribute__((always_inline)) {
            const Shorts codes = Shorts::load(group[j].codes + 16 * v);
            const Shorts gap =
                codes - min(max(codes, repeat_pair(lower + 2 * j)), repeat_pair(upper + 2 * j));
            add_products(sums[v], gap, gap);
          });
        }
        unrolled<2>([&](Index v) {
          near |= Set{lane_bits(sums[v] < Ints::load(limits_ + q + 8 * v))} << (q + 8 * v);
        });
      }
      return active & near;
    });
  }

  /// Takes |a|² + |b|² - 2a·b for each query and row. Returns the queries that have a row in reach.
  Set scan(Index cell, Set active) {
    return with_pair_products([&](auto add_products) __attribute__((always_inline)) {
      constexpr int packs = Lanes / Ints::size;
      const Key* lengths = cells_->leaf(cell).squared_lengths;
      const auto* columns = cells_->columns(cell);
      Set hit = 0;
      for (Index at = 0; at + capacity < cuts_.size(); at += capacity) {
        const Term* const* cuts = &cuts_[at];
        hit = 0;
        for (Set rest = active; rest != 0; rest &= rest - 1) {
          const Index q = std::countr_zero(rest);
          const Key* start = at == 0 ? lengths : keys_[q];
          const Ints own = repeat(at == 0 ? probes_[q].squared_length : 0);
          Ints sums[packs];
          unrolled<packs>([&](Index v) { sums[v] = Ints::load(start + 8 * v) + own; });
          for (const Term* term = cuts[q]; term != cuts[q + capacity]; ++term) {
            const Shorts pair = repeat_pair(term->codes);
            const Code* codes = columns[term->pair].codes;
            unrolled<packs>([&](Index v) __attribute__((always_inline)) {
              add_products(sums[v], pair, Shorts::load(codes + 16 * v));
            });
          }
          Ints least = sums[0];
          unrolled<packs>([&](Index v) {
            least = min(least, sums[v]);
            sums[v].store(keys_[q] + 8 * v);
          });
          hit |= Set{lane_bits(least < repeat(limits_[q])) != 0} << q;
        }
      }
      for (Set rest = hit; rest != 0; rest &= rest - 1) {
        const Index q = std::countr_zero(rest);
        lanes_[q] = lanes_below(keys_[q], Lanes, repeat(limits_[q]));
      }
      return hit;
    });
  }

  alignas(64) Key keys_[capacity][Lanes] = {};  // Of the leaf last scanned,
  Set lanes_[capacity] = {};                    // and which of them are below the limit.
  Key limits_[capacity] = {};
  Probe probes_[capacity] = {};
  const Lattice<>* lattice_ = nullptr;
  const Cells<Lanes>* cells_ = nullptr;
  List<Code> code_;
  List<Sixteen> by_column_;
  List<Term> terms_;
  List<const Term*> cuts_;  // Where each query's terms for each slab begin.
  List<Visit> stack_;
  Index terms_set_ = 0;
  Index scans_ = 0;  // Of a leaf by a query.
};

}  // namespace foldwise::detail::knn
