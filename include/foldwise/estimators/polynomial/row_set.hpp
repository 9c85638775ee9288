#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// Some rows of a panel, a bit each.
class RowSet {
 public:
  /// Where a column of the panel is not zero.
  static RowSet marked_by(const Panel& panel, Index column) {
    RowSet set;
    vectorized(
        [&, values = panel[column], height = panel.height()]() __attribute__((always_inline)) {
          for (Index first = 0; first < height; first += 64) {
            Doubles::Bits found{};
            Doubles::Bits places{1, 2, 4, 8};
            for (Index i = first; i < std::min(first + 64, height); i += 4, places <<= 4) {
              found |= (Doubles{} < Doubles::load(values + i)).bits & places;
            }
            set.words_[first / 64] =
                static_cast<std::uint64_t>(found[0] | found[1] | found[2] | found[3]);
          }
        });
    return set;
  }

  bool empty() const { return (words_[0] | words_[1] | words_[2] | words_[3]) == 0; }

  Index size() const {
    Index count = 0;
    for (const std::uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  friend RowSet operator&(RowSet a, const RowSet& b) {
    unrolled<words>([&](Index k) { a.words_[k] &= b.words_[k]; });
    return a;
  }

  /// Writes the rows to `out`, and returns their end.
  Row* list(Row* out) const {
    for (Row k = 0; k < words; ++k) {
      for (std::uint64_t word = words_[k]; word != 0; word &= word - 1) {
        *out++ = 64 * k + std::countr_zero(word);
      }
    }
    return out;
  }

 private:
  static constexpr int words = 4;
  static_assert(64 * Index{words} == panel_rows);
  std::uint64_t words_[words] = {};
};

}  // namespace foldwise::detail
