#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "foldwise/io/csv/cells.hpp"
#include "foldwise/io/csv/options.hpp"
#include "foldwise/io/csv/words.hpp"

namespace foldwise::detail::csv {

/// The trimmed cells of one row, as views of the file's text.
struct Record {
  Index line = 1;  ///< Where it starts.
  List<std::string_view> cells = {};
  /// The cells that had doubled quotes. Shared, so that a copy's views stay valid.
  List<std::shared_ptr<const std::string>> unescaped = {};
  bool padded = false;  ///< Cells::reach bytes can be read from the start of each cell.

  Index size() const { return cells.size(); }
  std::string_view operator[](Index i) const { return cells[i]; }
};

/// Splits text into records by RFC 4180, with any line ends, and with spaces allowed around cells.
/// Cells stay in place: a callback and a copy for each, as with libcsv, cost too much on short
/// ones.
class RecordReader {
 public:
  RecordReader(std::string_view text, Index first_line, char delimiter)
      : at_(text.data()), end_(at_ + text.size()), line_(first_line), delimiter_(delimiter) {}

  /// Reads the next record that is not blank, and says whether there was one.
  bool next(Record& record) {
    while (at_ != end_) {
      read_line(record);
      if (!std::ranges::all_of(record.cells, &std::string_view::empty)) return true;
    }
    return false;
  }

 private:
  bool ends_cell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }
  bool skip(char c) {
    if (at_ == end_ || *at_ != c) return false;
    ++at_;
    return true;
  }

  void skip_spaces() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\t') && *at_ != delimiter_) ++at_;
  }

  void read_line(Record& record) {
    record.line = line_;
    record.cells.clear();
    record.unescaped.clear();
    while (read_plain_cells(record)) {
      skip_spaces();
      const std::string_view cell = trimmed(skip('"') ? quoted_cell(record) : bare_cell());
      if (std::ssize(cell) > TableLimits::cell_bytes || record.size() == TableLimits::columns) {
        refuse_size(record);
      }
      record.cells.emplace_back(cell.data(), cell.size());
      if (!skip(delimiter_)) break;
    }
    record.padded = record.unescaped.empty() && std::cmp_greater_equal(end_ - at_, Cells::reach);
    skip('\r');
    skip('\n');
    ++line_;
  }

  /// Reads on while cells are short and need no trimming or unquoting, and says whether the line
  /// has more.
  bool read_plain_cells(Record& record) {
    using Bytes = TextBlock::Bytes;
    while (end_ - at_ >= TextBlock::size && *at_ != '"' &&
           record.size() + TextBlock::size < TableLimits::columns) {
      const TextBlock block(at_);
      const auto delimiter = static_cast<signed char>(delimiter_);
      const std::uint32_t breaks = block.where([&](Bytes c) { return c == delimiter; });
      const std::uint32_t ends = block.where([](Bytes c) { return (c == '\n') | (c == '\r'); });
      const std::uint32_t odd = block.where([](Bytes c) { return (c <= ' ') | (c == '"'); });
      const std::uint32_t stops = breaks | ends;
      const std::uint32_t halts = ends | (odd & ~stops & (1 | breaks << 1 | stops >> 1));
      const std::uint32_t halt = halts & (0 - halts);
      std::uint32_t taken = stops & (halt | (halt - 1));
      if (taken == 0) break;

      const char* const start = at_;
      const char* first = start;
      std::string_view* out = found_.data();
      for (; taken != 0; taken &= taken - 1) {
        const char* const last = start + std::countr_zero(taken);
        *out++ = {first, last};
        first = last + 1;
      }
      record.cells.insert(record.cells.end(), found_.data(), out);
      const bool line_ended = (halt & ends) != 0;
      at_ = line_ended ? first - 1 : first;
      if (halt != 0) return !line_ended;
    }
    return true;
  }

  /// A quote inside such a cell, as in 5" nail, is only a character.
  std::string_view bare_cell() {
    const char* const first = at_;
    const char* last = first;
    while (last != end_ && !ends_cell(*last)) ++last;
    at_ = last;
    return {first, last};
  }

  std::string_view quoted_cell(Record& record) {
    const char* const first = at_;
    bool doubled = false;
    for (;; doubled = true) {
      at_ = std::find(at_, end_, '"');
      if (!skip('"')) refuse_quote(record);
      if (!skip('"')) break;
    }
    const std::string_view cell(first, at_ - 1);
    skip_spaces();
    if (at_ != end_ && !ends_cell(*at_)) refuse_quote(record);
    line_ += line_ends(cell);
    return doubled ? unescape(cell, record) : cell;
  }

  static std::string_view unescape(std::string_view cell, Record& record) {
    std::string plain;
    for (std::size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2u : 1u) plain += cell[i];
    return *record.unescaped.emplace_back(std::make_shared<const std::string>(std::move(plain)));
  }

  [[noreturn]] void refuse_quote(const Record& record) const {
    refuse("read_csv: line ", line_, ", field ", record.size() + 1,
           " opens a quote that does not close at the end of the cell; close it, write a quote "
           "inside quotes as \"\", or give --delimiter");
  }

  [[noreturn]] static void refuse_size(const Record& record) {
    require(record.size() < TableLimits::columns, "read_csv: line ", record.line,
            " is over the limit of ", TableLimits::columns,
            " columns; a table has a line per case");
    refuse("read_csv: line ", record.line, ", field ", record.size() + 1, " is over the limit of ",
           TableLimits::cell_bytes, " bytes; look for a stray quote, or shorten the cell");
  }

  const char* at_;
  const char* end_;
  Index line_;
  char delimiter_;
  std::array<std::string_view, TextBlock::size> found_ = {};
};

/// Text that starts on a given line of its file.
struct Source {
  std::string_view text;
  Index line = 1;

  /// What is left from line `first` on.
  Source from(Index first) const {
    Source rest = *this;
    for (; rest.line < first && !rest.text.empty(); ++rest.line) {
      take_while(rest.text, [](char c) { return c != '\r' && c != '\n'; });
      take(rest.text, "\r");
      take(rest.text, "\n");
    }
    return rest;
  }

  /// Calls `visit` on each record that is not blank, for as long as it returns true.
  void for_each_record(char delimiter, const auto& visit) const {
    RecordReader reader(text, line, delimiter);
    Record record;
    while (reader.next(record)) {
      if (!visit(std::as_const(record))) return;
    }
  }
};

}  // namespace foldwise::detail::csv
