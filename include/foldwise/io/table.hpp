#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "foldwise/io/csv/coded.hpp"
#include "foldwise/io/csv/words.hpp"

namespace foldwise {

enum class ColumnType { number, date, text };

struct Column {
  std::string name;
  ColumnType type = ColumnType::number;
  /// NaN is a gap. A date is days since 1970, and text is its place in `levels`.
  List<double> values = {};
  List<std::string> levels = {};  ///< Sorted by their bytes.
  /// Why the column cannot be used, such as a stray word among numbers; it then holds only gaps.
  /// The error waits until the column is asked for, so that an ignored column does no harm.
  std::string problem = {};
};

namespace detail::csv {

/// Finds columns by name, exactly if it can, or else without regard to case and spaces.
class Names {
 public:
  explicit Names(List<std::string> names) : names_(std::move(names)) {
    for (Index i = 0; i < names_.size(); ++i) places_[folded(names_[i])].push_back(i);
  }

  Index place_of(std::string_view name) const {
    const auto found = places_.find(folded(name));
    if (found == places_.end()) refuse("Table: no column is named ", shown(name), advice(name));
    const List<Index>& places = found->second;
    for (const Index place : places) {
      if (names_[place] == name) return place;
    }
    if (places.size() > 1) {
      refuse("Table: ", shown(name), " could be the column ", shown(names_[places[0]]), " or ",
             shown(names_[places[1]]), "; spell it exactly");
    }
    return places[0];
  }

 private:
  std::string advice(std::string_view name) const {
    if (names_.empty()) return "; the table has no columns";
    const std::string wanted = folded(name);
    const auto distances =
        map(names_, [&](const std::string& other) { return edit_distance(wanted, folded(other)); });
    const Index nearest = std::ranges::min_element(distances) - distances.begin();
    return text("; the nearest is ", shown(names_[nearest]));
  }

  List<std::string> names_;
  std::unordered_map<std::string, List<Index>> places_;
};

}  // namespace detail::csv

/// Named, typed columns of equal length. Make one with read_csv() or parse_csv().
class Table {
 public:
  /// `written` has an entry per column, which may be empty for a column of text.
  Table(List<Column> columns, List<detail::csv::Cells> written, List<Index> lines,
        List<std::string> notes)
      : columns_(std::move(columns)),
        written_(std::move(written)),
        lines_(std::move(lines)),
        notes_(std::move(notes)),
        names_(detail::map(columns_, [](const Column& column) { return column.name; })) {}

  Index rows() const { return lines_.size(); }
  const List<Column>& columns() const { return columns_; }
  /// The line of the file, from 1, on which the row starts.
  Index line(Index row) const { return lines_[row]; }
  /// What reading skipped or assumed, a sentence each.
  const List<std::string>& notes() const { return notes_; }

  /// The column's place in columns(). Case, spaces and underscores do not matter.
  Index place_of(std::string_view name) const { return names_.place_of(name); }

  /// Refuses a column that has a problem.
  const Column& column(std::string_view name) const& {
    const Column& found = columns_[place_of(name)];
    detail::require(found.problem.empty(), found.problem);
    return found;
  }
  Column column(std::string_view name) && { return std::as_const(*this).column(name); }

  /// The column as the text that the file holds, whatever its type: "007" stays "007".
  Column as_text(std::string_view name) const {
    const Index place = place_of(name);
    if (columns_[place].type == ColumnType::text) return columns_[place];
    detail::csv::Coded coded(written_[place]);
    return {columns_[place].name, ColumnType::text, std::move(coded.codes),
            std::move(coded.levels)};
  }

 private:
  List<Column> columns_;
  List<detail::csv::Cells> written_;
  List<Index> lines_;
  List<std::string> notes_;
  detail::csv::Names names_;
};

}  // namespace foldwise
