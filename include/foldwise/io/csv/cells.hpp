#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "foldwise/core/list.hpp"
#include "foldwise/io/csv/octets.hpp"

namespace foldwise::detail::csv {

/// Whether one of is_missing's words starts so.
constexpr bool may_spell_gap(char first) {
  return first == 'N' || first == 'n' || first == '#' || first == '<';
}

/// Whether the cell is a gap as R, pandas, SQL or a spreadsheet writes one. "None" is an answer,
/// "Na" an element and "Nan" a name, so they are not.
inline bool is_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 11> words = {
      "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "#N/A", "<NA>", "NULL", "null"};
  return cell.empty() || (may_spell_gap(cell[0]) && std::ranges::find(words, cell) != words.end());
}

/// A cell of a Cells.
struct StoredCell : std::string_view {
  Octet head = 0;  ///< Its first eight bytes, with zeros past its end.
};

/// A column's cells as they were written, packed with a NUL after each. A gap is an empty cell.
class Cells {
 public:
  /// So many bytes are copied at once, and may be read from the start of any cell.
  static constexpr std::size_t reach = 16;

  Index size() const { return size_; }
  bool all_missing() const { return static_cast<Index>(used_) == size_; }
  double mean_bytes() const { return real(used_) / real(size_) - 1; }
  bool contains(char c) const {
    return std::string_view(bytes_.data(), used_).find(c) != std::string_view::npos;
  }

  /// `padded` says that `reach` bytes from the cell's start can be read, whatever its size.
  [[gnu::always_inline]] void add(std::string_view cell, bool padded) {
    const std::size_t end = used_ + cell.size();
    if (end + reach >= bytes_.size()) grow(end + reach + 1);
    char* const out = bytes_.data() + used_;
    used_ = end + 1;
    ++size_;
    if (padded && cell.size() <= reach) {
      std::memcpy(out, cell.data(), reach);
    } else {
      std::ranges::copy(cell, out);
    }
    out[cell.size()] = '\0';
  }

  /// Makes room for `factor` times the cells so far, which spares the copies of gradual growth.
  void expect(double factor) {
    bytes_.reserve(static_cast<std::size_t>(factor * real(used_)) + reach);
  }

  /// There must be two cells or more.
  std::string_view last() const { return bytes_.data() + bytes_.rfind('\0', used_ - 2) + 1; }
  void remove_last() {
    used_ -= last().size() + 1;
    --size_;
  }

  /// Calls `visit` on each cell while it returns true, and says whether it always did.
  [[gnu::always_inline]] bool all_of(const auto& visit) const {
    for (const char *at = bytes_.data(), *const end = at + used_; at != end;) {
      const Octet octet = load_octet(at);
      const Octet ends = marks_of(octet, '\0');
      const StoredCell cell = ends != 0
                                  ? StoredCell{{at, count_before(ends)}, octet & mask_before(ends)}
                                  : StoredCell{{at}, octet};
      if (!visit(cell)) return false;
      at += cell.size() + 1;
    }
    return true;
  }

 private:
  /// A page at a time, so that room which is never used is never touched.
  [[gnu::noinline]] void grow(std::size_t needed) {
    bytes_.reserve(needed);
    bytes_.resize(std::min(needed + 4096, bytes_.capacity()));
  }

  std::string bytes_;
  std::size_t used_ = 0;
  Index size_ = 0;
};

}  // namespace foldwise::detail::csv
