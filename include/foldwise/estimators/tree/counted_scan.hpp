#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "foldwise/estimators/tree/cuts.hpp"
#include "foldwise/estimators/tree/node_summary.hpp"

namespace foldwise::detail {

/// Gini's gain for the cut after each level of the coded columns, a pack of columns at a time.
template <Task T>
class CountedScan {
 public:
  using Columns = typename ClassCounts<T>::Columns;
  using Window = typename ClassCounts<T>::Window;

  /// Appends a result per column, and narrows the windows of `counts` to the levels in use. The
  /// gain of a column that cannot win may be too low.
  void operator()(const List<Columns>& packs, const NodeSummary<T>& node, ClassCounts<T>& counts,
                  Index min_leaf, ColumnGain* results) {
    levels_.reserve(packs.back().levels_before + packs.back().levels);
    running_.reserve(node.classes.size());
    vectorized([&]() __attribute__((always_inline)) {
      const GiniGain gain(node.totals, node.classes, node.rows);
      float bar = -static_cast<float>(node.rows);
      for (Index i = 0; i < packs.size(); ++i) {
        Sweep sweep{&packs[i], &node, counts.of(packs[i], 0), min_leaf, &counts.windows[i]};
        node.rows <= small_node ? scan_in_floats(sweep, gain, bar) : scan_in_doubles(sweep, gain);
        for (Index lane = 0; const auto& column : packs[i].columns) {
          *results++ = {column.column, sweep.cuts[lane], sweep.best[lane]};
          ++lane;
        }
      }
    });
  }

  /// The levels on either side of a scanned column's first cut whose gain is `enough`.
  std::pair<Index, Index> locate(const Columns& pack, Index lane, const Window& window,
                                 double enough) const {
    const Level* levels = levels_.data() + pack.levels_before;
    const auto wins = [&](const Level& level) {
      return level.settled && level.left[lane] > 0 && std::max(0.0, level.gains[lane]) >= enough;
    };
    Index lower = window.first;
    while (!wins(levels[lower])) ++lower;
    Index upper = lower + 1;
    while (levels[upper].rows[lane] == levels[lower].rows[lane]) ++upper;
    return {lower, upper};
  }

 private:
  static constexpr Index lanes = Columns::lanes;
  /// Up to this many rows, floats hold squared counts exactly.
  static constexpr Index small_node = 4096;

  /// The cuts after one level of a pack.
  struct alignas(32) Level {
    Row rows[lanes] = {};  ///< Up to and at the level.
    Row left[lanes] = {};  ///< The same, or -1 where no cut is allowed.
    float squares[lanes] = {};
    float products[lanes] = {};
    float rough_gains[lanes] = {};
    double gains[lanes] = {};
    bool settled = false;  ///< `gains` has been computed.
  };

  /// One of the node's classes during a sweep.
  struct alignas(32) Running {
    Row counts[lanes] = {};  ///< So far.
    Index offset = 0;        ///< Of its counts among the pack's.
    double total = 0;
    float small_total = 0;
  };

  /// What the scan of one pack reads, and what it finds.
  struct Sweep {
    const Columns* pack = nullptr;
    const NodeSummary<T>* node = nullptr;
    const Row* counts = nullptr;
    Index min_leaf = 1;
    Window* window = nullptr;
    Row cuts[lanes] = {};
    double best[lanes] = {};
  };

  /// Computes the gains of the lower or upper four lanes of a level.
  [[gnu::always_inline]] static void settle(Sweep& sweep, const GiniGain& gain, Level& level,
                                            int half, const Doubles& squares,
                                            const Doubles& products) {
    const Index first = half * Doubles::size;
    const Doubles found = gain(half_as_doubles(Ints::load(level.left), half), squares, products);
    found.store(level.gains + first);
    max(Doubles::load(sweep.best + first), found).store(sweep.best + first);
    level.settled = true;
  }

  [[gnu::always_inline]] void scan_in_doubles(Sweep& sweep, const GiniGain& gain) const {
    for_levels<Doubles>(sweep, [&](Level& level, const Doubles* squares, const Doubles* products)
                                   __attribute__((always_inline)) {
                                     settle(sweep, gain, level, 0, squares[0], products[0]);
                                     settle(sweep, gain, level, 1, squares[1], products[1]);
                                   });
  }

  /// Only levels whose gain in floats is above `bar`, which rises from pack to pack, are settled.
  [[gnu::always_inline]] void scan_in_floats(Sweep& sweep, const GiniGain& gain, float& bar) const {
    Floats highest = Floats::all(bar);
    for_levels<Floats>(sweep, [&](Level& level, const Floats* squares,
                                  const Floats* products) __attribute__((always_inline)) {
      const Floats rough = gain(as_floats(Ints::load(level.left)), *squares, *products);
      squares->store(level.squares);
      products->store(level.products);
      rough.store(level.rough_gains);
      level.settled = false;
      highest = max(highest, rough);
    });
    const float top = largest_of_eight(highest);
    if (top <= bar) return;
    // No term of a gain exceeds the number of rows, so this is many times its rounding.
    bar = std::max(bar, top - 1e-5F * static_cast<float>(sweep.node->rows));
    Level* levels = levels_.data() + sweep.pack->levels_before;
    for (Level& level : std::span(levels + sweep.window->first, levels + sweep.window->end)) {
      if (lane_bits(Floats::all(bar) < Floats::load(level.rough_gains)) == 0) continue;
      settle(sweep, gain, level, 0, load_floats(level.squares), load_floats(level.products));
      settle(sweep, gain, level, 1, load_floats(level.squares + 4),
             load_floats(level.products + 4));
    }
  }

  /// Calls visit(level, |L|², L·T) for each level of the window, with one or two packs of each sum.
  template <class Sums>
  [[gnu::always_inline]] void for_levels(Sweep& sweep, const auto& visit) const {
    const NodeSummary<T>& node = *sweep.node;
    const std::span running(running_.data(), running_.data() + node.classes.size());
    for (Index i = 0; Running & one : running) {
      const Index k = node.classes[i++];
      one = {
          {}, k * sweep.pack->levels * lanes, node.totals[k], static_cast<float>(node.totals[k])};
    }
    const Ints all = Ints::all(static_cast<Row>(node.rows));
    const Ints too_few = Ints::all(static_cast<Row>(sweep.min_leaf - 1));
    const Ints too_many = all - too_few;
    const Window window = *sweep.window;
    Level* level = levels_.data() + sweep.pack->levels_before + window.first;
    // A comparison that holds is -1, so these three count down.
    Ints cuts{};
    Ints empty{};  // Levels that a lane has no row at or under.
    Ints full{};   // Levels that it has no row over.
    Ints before{};
    for (const Row *counts = sweep.counts + window.first * lanes,
                   *end = sweep.counts + window.end * lanes;
         counts < end; counts += lanes, ++level) {
      Ints rows{};
      Sums squares[lanes / Sums::size] = {};
      Sums products[lanes / Sums::size] = {};
      const auto add = [&](int part, const Sums& count, const Sums& total)
                           __attribute__((always_inline)) {
                             squares[part] = mul_add(count, count, squares[part]);
                             products[part] = mul_add(count, total, products[part]);
                           };
      for (Running& one : running) {
        const Ints sums = Ints::load(one.counts) + Ints::load(counts + one.offset);
        sums.store(one.counts);
        rows += sums;
        if constexpr (std::same_as<Sums, Floats>) {
          add(0, as_floats(sums), Floats::all(one.small_total));
        } else {
          add(0, half_as_doubles(sums, 0), Doubles::all(one.total));
          add(1, half_as_doubles(sums, 1), Doubles::all(one.total));
        }
      }
      const auto allowed = (before < rows) & (too_few < rows) & (rows < too_many);
      cuts += {allowed.bits};
      empty += {(rows == Ints{}).bits};
      full += {(rows == all).bits};
      before = rows;
      rows.store(level->rows);
      select(allowed, rows, Ints::all(-1)).store(level->left);
      visit(*level, squares, products);
    }
    (-cuts).store(sweep.cuts);
    *sweep.window = largest_of_eight(-cuts) == 0 ? Window{}
                                                 : Window{window.first - largest_of_eight(empty),
                                                          window.end + 1 + largest_of_eight(full)};
  }

  Buffer<Level> levels_;  ///< By pack and level.
  Buffer<Running> running_;
};

}  // namespace foldwise::detail
