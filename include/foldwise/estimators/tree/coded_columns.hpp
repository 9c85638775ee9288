#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "foldwise/core/data.hpp"
#include "foldwise/core/dataset.hpp"

namespace foldwise::detail {

/// A column of few distinct values, as each row's place among them.
template <std::unsigned_integral Code>
struct CodedColumn {
  static constexpr Index max_levels = 256;

  Index column = 0;
  List<double> levels = {};  ///< Ascending.
  List<Code> codes = {};     ///< By row.

  /// Has no levels if the column has gaps, or if keeping its rows in order costs less than counting
  /// the classes at each level: with many levels, or with most rows at the lowest.
  static CodedColumn of(const Data& data, Index column) {
    const double* values = data.x().data() + column * data.rows();
    CodedColumn coded{column, {}, List<Code>(data.rows())};
    if (!coded.number(values, std::min(data.classes() == 2 ? max_levels / 2 : max_levels,
                                       data.rows() / data.classes())))
      return {};
    // Counting pays for every level in every node, and an order only for the rows above the lowest,
    // though for less with two classes.
    const auto lowest =
        static_cast<Code>(std::ranges::min_element(coded.levels) - coded.levels.begin());
    const double above = 1 - real(std::ranges::count(coded.codes, lowest)) / real(data.rows());
    if (above < 0.15 + real(coded.levels.size()) / (data.classes() == 2 ? 150 : 500)) return {};
    coded.renumber_ascending();
    return coded;
  }

 private:
  /// Numbers the values as they first appear, through an open hash table.
  bool number(const double* values, Index most) {
    constexpr int bits = 12;
    std::array<std::int16_t, 1 << bits> slots{};  // A code plus 1, or 0.
    std::array<std::uint64_t, max_levels + 1> keys{infinity_bits};
    Code* out = codes.data();
    for (Index row = 0, rows = codes.size(); row < rows; ++row) {
      const auto key = std::bit_cast<std::uint64_t>(values[row]);
      std::uint64_t slot = (key ^ key >> 32) * golden_bits >> (64 - bits);
      while (keys[static_cast<std::size_t>(slots[slot])] != key) {
        if (slots[slot] != 0) {
          slot = (slot + 1) % slots.size();
          continue;
        }
        if (levels.size() == most || is_nan(values[row])) return false;
        levels.push_back(values[row]);
        slots[slot] = static_cast<std::int16_t>(levels.size());
        keys[static_cast<std::size_t>(levels.size())] = key;
      }
      out[row] = static_cast<Code>(slots[slot] - 1);
    }
    return true;
  }

  /// This also joins 0 and -0, whose bits differ.
  void renumber_ascending() {
    const List<double> seen = std::exchange(levels, sorted_distinct(levels));
    std::array<Code, max_levels> places{};
    for (std::size_t i = 0; const double value : seen)
      places[i++] = static_cast<Code>(std::ranges::lower_bound(levels, value) - levels.begin());
    for (Code& code : codes) code = places[code];
  }
};

/// Eight coded columns side by side, which are counted and scanned together, a lane each.
template <std::unsigned_integral Code>
struct ColumnPack {
  static constexpr Index lanes = 8;

  List<CodedColumn<Code>> columns = {};  ///< Without their codes. Spare lanes repeat the last.
  List<Code> codes = {};                 ///< By row, then lane.
  Index levels = 0;                      ///< No column has more.
  Index levels_before = 0;               ///< In the packs before this one.

  /// Packs together columns of about as many levels.
  static List<ColumnPack> of(List<CodedColumn<Code>> coded) {
    sort_by(coded, [](const CodedColumn<Code>& column) { return -column.levels.size(); });
    List<ColumnPack> packs;
    for (Index first = 0, before = 0; first < coded.size(); first += lanes) {
      const Index rows = coded[first].codes.size();
      // An odd number keeps the classes' counts from meeting in a few sets of the cache.
      ColumnPack pack{{}, List<Code>(rows * lanes), coded[first].levels.size() | 1, before};
      for (Index lane = 0; lane < lanes; ++lane) {
        const CodedColumn<Code>& column = coded[std::min(first + lane, coded.size() - 1)];
        if (first + lane < coded.size()) pack.columns.push_back({column.column, column.levels});
        const Code* from = column.codes.data();
        Code* to = pack.codes.data() + lane;
        for (Index row = 0; row < rows; ++row) to[row * lanes] = from[row];
      }
      before += pack.levels;
      packs.push_back(std::move(pack));
    }
    return packs;
  }
};

}  // namespace foldwise::detail
