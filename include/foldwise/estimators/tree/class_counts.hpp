#pragma once

#include <algorithm>
#include <cstdint>

#include "foldwise/estimators/tree/coded_columns.hpp"
#include "foldwise/estimators/tree/order.hpp"

namespace foldwise::detail {

/// How many of a node's rows each class has at each level of each coded column. Whole numbers
/// subtract exactly, so the larger of two children takes its parent's less its sibling's.
/// Only the counts of the node's own classes and levels hold anything.
template <Task T>
class ClassCounts {
 public:
  using Columns = ColumnPack<std::uint8_t>;
  static constexpr Index lanes = Columns::lanes;

  /// The levels of a pack between which the node's rows lie. None, once it has no cut left.
  struct Window {
    Index first = 0;
    Index end = 0;
  };
  List<Window> windows;

  bool allocated() const { return counts_.data() != nullptr; }
  void allocate(const List<Columns>& packs, Index classes) {
    classes_ = classes;
    counts_.reserve((packs.back().levels_before + packs.back().levels) * classes * lanes);
  }
  void release() { counts_ = {}; }

  /// The counts of class k, by level and then lane.
  Row* of(const Columns& pack, Index k) const {
    return counts_.data() + (pack.levels_before * classes_ + k * pack.levels) * lanes;
  }

  void clear(const Columns& pack, const Window& window, Span<Index> classes) {
    for (const Index k : classes)
      std::fill(of(pack, k) + window.first * lanes, of(pack, k) + window.end * lanes, 0);
  }

  /// Adds `step` for each of `rows`.
  void add(const Columns& pack, Span<Row> rows, const Row* class_of, Row step) {
    const std::uint8_t* all_codes = pack.codes.data();
    Row* table = of(pack, 0);
    const Index stride = pack.levels * lanes;
    for (const Row row : rows) {
      Row* counts = table + class_of[row] * stride;
      const std::uint8_t* codes = all_codes + row * lanes;
      unrolled<lanes>([&](int lane) { (counts + lane)[codes[lane] * lanes] += step; });
    }
  }

  /// Adds `sign` times the counts of `other`.
  void add(const Columns& pack, const Window& window, Span<Index> classes, const ClassCounts& other,
           Row sign) {
    vectorized([&]() __attribute__((always_inline)) {
      for (const Index k : classes) {
        Row* to = of(pack, k);
        const Row* from = other.of(pack, k);
        for (Index i = window.first * lanes, end = window.end * lanes; i < end; i += lanes)
          mul_add(Ints::all(sign), Ints::load(from + i), Ints::load(to + i)).store(to + i);
      }
    });
  }

 private:
  Buffer<Row> counts_;
  Index classes_ = 0;
};

}  // namespace foldwise::detail
