#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>

#include "foldwise/io/csv/decode.hpp"
#include "foldwise/io/csv/layout.hpp"
#include "foldwise/io/csv/options.hpp"
#include "foldwise/io/csv/room.hpp"
#include "foldwise/io/csv/totals.hpp"
#include "foldwise/io/csv/typing.hpp"
#include "foldwise/io/table.hpp"

namespace foldwise {
namespace detail::csv {

inline void check(const CsvOptions& options) {
  const char decimal = options.decimal.value_or('.');
  require(decimal == '.' || decimal == ',', "read_csv: --decimal is ", shown({&decimal, 1}),
          ", but it must be '.' or ','");
  const char delimiter = options.delimiter.value_or(',');
  require(delimiter != '"' && delimiter != '\r' && delimiter != '\n' && (delimiter & 0x80) == 0,
          "read_csv: --delimiter must be an ASCII character other than a quote or a line end");
  require(options.header_line.value_or(1) >= 1, "read_csv: --header-line is ",
          options.header_line.value_or(1), ", but lines count from 1");
  require(!(options.header_line && options.no_header),
          "read_csv: --header-line and --no-header contradict each other; give one");
}

/// Refuses a row that is short, or that has a value beyond the last column.
inline void check_width(const Record& record, const Layout& layout) {
  const Index width = layout.names.size();
  Index fields = record.size();
  while (fields > width && record[fields - 1].empty()) --fields;
  if (fields == width) return;
  refuse("read_csv: line ", record.line, " has ", fields, fields == 1 ? " field" : " fields",
         ", but line ", layout.first_line, " sets ", width, " columns: field ",
         fields < width ? text(fields + 1, " is absent")
                        : text(fields, ", ", shown(record[fields - 1]), ", has no column"),
         "; correct the line, or give --delimiter or --header-line N");
}

/// The rows of a file, column by column.
struct Body {
  List<Cells> cells;
  List<Index> lines;

  Body(Source source, const Layout& layout, Span<std::string> missing)
      : cells(layout.names.size()) {
    const Index rows_to_judge_by = std::clamp<Index>(100'000 / (cells.size() + 1), 4, 1000);
    source.from(layout.first_line).for_each_record(layout.delimiter, [&](const Record& record) {
      if (layout.has_header && record.line == layout.first_line) return true;
      check_width(record, layout);
      add(record, missing);
      if (lines.size() == rows_to_judge_by) expect(source);
      return true;
    });
    require(!lines.empty(), "read_csv: there are no rows after the header on line ",
            layout.first_line, "; if that line is a row, give --no-header");
    require(std::in_range<Row>(lines.size()), "read_csv: there are ", lines.size(),
            " rows, but the limit is ", std::numeric_limits<Row>::max());
  }

 private:
  void add(const Record& record, Span<std::string> missing) {
    const std::string_view* next = record.cells.data();
    const auto unless_gap = [&](std::string_view cell) {
      const bool gap = is_missing(cell) || std::ranges::count(missing, cell) > 0;
      return gap ? cell.substr(0, 0) : cell;
    };
    if (record.padded && missing.empty()) {
      // The byte at an empty cell can be read too, which spares a branch on its size.
      for (Cells& column : cells) {
        const std::string_view cell = *next++;
        column.add(may_spell_gap(*cell.data()) ? unless_gap(cell) : cell, true);
      }
    } else {
      for (Cells& column : cells) column.add(unless_gap(*next++), record.padded);
    }
    lines.push_back(record.line);
  }

  /// Reserves for the whole file, and a tenth more, as if it went on as it began.
  void expect(Source source) {
    const std::size_t left = source.from(lines.back() + 1).text.size();
    const std::size_t all = source.from(lines.front()).text.size();
    const double factor = 1.1 * real(all) / real(all - left);
    for (Cells& column : cells) column.expect(factor);
    lines.reserve(static_cast<Index>(factor * real(lines.size())));
  }
};

/// The name of an index column: none, or what pandas or readr called it on an earlier trip.
inline bool names_index(std::string_view name) {
  return name.empty() || name.starts_with("Unnamed: 0") || name == "...1";
}

/// Names the columns, and drops from `cells` those that are not part of the table.
inline List<Column> name_columns(const Layout& layout, List<Cells>& cells,
                                 List<std::string>& notes) {
  List<Column> columns;
  List<Cells> kept;
  std::unordered_map<std::string, Index> fields;
  for (Index j = 0; j < cells.size(); ++j) {
    const std::string& name = layout.names[j];
    if (name.empty() && cells[j].all_missing()) continue;
    if (layout.has_header && columns.empty() && names_index(name)) {
      notes.push_back(text("Left out field ", j + 1, ": an index column without a name."));
      continue;
    }
    columns.push_back({name.empty() ? text("column", j + 1) : name});
    kept.push_back(std::move(cells[j]));
    if (const auto [earlier, is_new] = fields.emplace(columns.back().name, j); !is_new) {
      refuse("read_csv: line ", layout.first_line, " names both field ", earlier->second + 1,
             " and field ", j + 1, " ", shown(earlier->first),
             "; rename one, or give --no-header if the line is a row");
    }
  }
  require(!columns.empty(), "read_csv: no column has a name or a value");
  cells = std::move(kept);
  return columns;
}

/// Reads to the end, so a pipe will do as well as a file.
inline std::string file_bytes(const std::filesystem::path& path) {
  const auto fail = [&] {
    const std::string reason = std::generic_category().message(errno);
    refuse("read_csv: cannot read '", path.string(), "': ", reason);
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail();
  std::string bytes;
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown) make_room(bytes, size);
  std::string block(1 << 16, '\0');
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block, 0, count);
  }
  if (std::ferror(file.get())) fail();
  return bytes;
}

}  // namespace detail::csv

/// Reads a table from the bytes of a CSV file, in any of the forms that docs/tables.md lists.
inline Table parse_csv(std::string_view bytes, const CsvOptions& options = {}) {
  namespace csv = detail::csv;
  csv::check(options);
  std::string converted;
  const csv::Source source{csv::as_utf8(bytes, options.encoding, converted)};
  const csv::Layout layout = csv::find_layout(source, options);
  csv::Body body(source, layout, options.missing);

  List<std::string> notes;
  if (!layout.has_header) {
    notes.push_back("There is no header, so the columns are named column1, column2 and so on.");
  } else if (layout.first_line > 1) {
    notes.push_back(
        detail::text("Skipped what is above the header on line ", layout.first_line, "."));
  }
  if (csv::ends_with_totals(body.cells)) {
    notes.push_back(detail::text("Left out line ", body.lines.back(), ": a row of totals."));
    for (csv::Cells& cells : body.cells) cells.remove_last();
    body.lines.pop_back();
  }
  List<Column> columns = csv::name_columns(layout, body.cells, notes);
  const csv::Names names(detail::map(columns, [](const Column& column) { return column.name; }));
  for (const std::string& name : options.text_columns) {
    columns[names.place_of(name)].type = ColumnType::text;
  }
  csv::fill_columns(columns, body.cells, body.lines, layout.delimiter, options);
  for (Index j = 0; j < columns.size(); ++j) {
    if (columns[j].type == ColumnType::text) body.cells[j] = {};
  }
  return {std::move(columns), std::move(body.cells), std::move(body.lines), std::move(notes)};
}

inline Table read_csv(const std::filesystem::path& path, const CsvOptions& options = {}) {
  return parse_csv(detail::csv::file_bytes(path), options);
}

}  // namespace foldwise
