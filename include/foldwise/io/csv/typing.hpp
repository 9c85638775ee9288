#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/io/csv/dates.hpp"
#include "foldwise/io/csv/room.hpp"
#include "foldwise/io/table.hpp"

namespace foldwise::detail::csv {

// Numbers and dates each have two conventions, numbered 0 and 1, and a cell such as 1,234 or
// 01/02/2024 is valid under both. One procedure settles either: the column's other cells decide,
// then the file's other columns, and failing those the user.

struct NumberForm {
  static constexpr ColumnType type = ColumnType::number;
  static constexpr std::string_view noun = "number";
  static constexpr std::string_view doubt =
      "could have a decimal or a thousands mark; give --decimal . or --decimal ,";
  static double read(std::string_view cell, int way) { return read_number(cell, way ? ',' : '.'); }
  /// `tiny` says that most cells have two bytes or fewer.
  [[gnu::always_inline]] static bool read_short(const StoredCell& cell, int way, bool tiny,
                                                double& value) {
    if (tiny && cell.size() <= 2 && read_pair(cell.head, cell.size(), value)) return true;
    return cell.size() <= sizeof(Octet) &&
           read_octet(cell.head, cell.size(), way ? ',' : '.', value);
  }
  /// A quick way to rule out most words.
  static bool may_read(std::string_view cell) {
    return std::ranges::none_of(cell, [](char c) { return is_letter(c) && to_lower(c) != 'e'; });
  }
  static bool may_differ(const Cells& cells) { return cells.contains('.') || cells.contains(','); }
};

struct DateForm {
  static constexpr ColumnType type = ColumnType::date;
  static constexpr std::string_view noun = "date";
  static constexpr std::string_view doubt =
      "could start with the day or the month; give --date-order dmy or --date-order mdy";
  static double read(std::string_view cell, int way) {
    return read_date(cell, way ? DateOrder::month_first : DateOrder::day_first);
  }
  static bool read_short(const StoredCell&, int, bool, double&) { return false; }
  /// A date starts with at most four digits or with a name, and goes on with a mark or a name.
  static bool may_read(std::string_view cell) {
    if (take_while(cell, is_digit).size() > 4) return false;
    const std::size_t letters = take_while(cell, is_letter).size();
    return letters == 0 || letters >= 3;
  }
  static bool may_differ(const Cells& cells) {
    return !cells.all_of([](std::string_view cell) {
      const bool year_first = take_while(cell, is_digit).size() == 4;
      return year_first || cell.empty();
    });
  }
};

/// The values of all the cells, if every one can be read in this way.
template <class Form>
std::optional<List<double>> read_all(const Cells& cells, int way) {
  List<double> values;
  const bool tiny = cells.mean_bytes() <= 2;
  double batch[256];  // Only a column that starts well is given memory.
  double* next = batch;
  const auto flush = [&]() __attribute__((always_inline)) {
    if (values.empty()) make_room(values, cells.size());
    values.insert(values.end(), batch, std::exchange(next, batch));
  };
  const bool valid = cells.all_of([&](const StoredCell& cell) __attribute__((always_inline)) {
    if (next == std::end(batch)) flush();
    double& value = *next++;
    if (Form::read_short(cell, way, tiny, value)) return true;
    value = cell.empty() ? not_a_number : Form::read(cell, way);
    return cell.empty() || !is_nan(value);
  });
  if (!valid) return std::nullopt;
  flush();
  return values;
}

inline std::string_view cell_at(const Cells& cells, Index row) {
  std::string_view found;
  cells.all_of([&](std::string_view cell) {
    found = cell;
    return row-- > 0;
  });
  return found;
}

inline void set_problem(Column& column, Index line, std::string_view cell, std::string_view why) {
  column.problem =
      text("read_csv: line ", line, ", column ", shown(column.name), ": ", shown(cell), " ", why);
  std::ranges::fill(column.values, not_a_number);
  column.levels.clear();
}

/// Reads the columns of one file that are of one form.
template <class Form>
class FormReader {
 public:
  explicit FormReader(std::optional<int> given) : given_(given) {}

  /// Fills the column if all its cells are of this form. It must stay in place until settle().
  bool read(const Cells& cells, Column& column) {
    auto values = read_all<Form>(cells, given_.value_or(0));
    if (!given_ && values && Form::may_differ(cells)) open_.push_back({&column, &cells});
    if (!given_ && !values) {
      values = read_all<Form>(cells, 1);
      some_need_second_ |= values.has_value();
    }
    if (!values) return false;
    column.type = Form::type;
    column.values = std::move(*values);
    return true;
  }

  /// Decides the columns that could be read both ways. `usual` says of a column's cells whether
  /// convention 0 goes without saying, when the file shows no other.
  void settle(Span<Index> lines, const auto& usual) {
    const auto is_usual = [&](const Open& open) { return usual(*open.cells); };
    if (!some_need_second_ && std::ranges::all_of(open_, is_usual)) return;
    bool some_need_first = false;
    for (Open& open : open_) {
      open.second = read_all<Form>(*open.cells, 1);
      some_need_first |= !open.second;
    }
    for (Open& open : open_) {
      if (!open.second) continue;
      if (some_need_second_ && !some_need_first) {
        open.column->values = std::move(*open.second);
      } else if (some_need_second_ || !(some_need_first || is_usual(open))) {
        doubt_first_difference(open, lines);
      }
    }
  }

  /// Gives a column of text a problem if it is really of this form, with stray words: if at least
  /// half of its cells, or most of its distinct values, can be read.
  bool find_stray(Column& column, Span<Index> lines) const {
    List<Index> hopeful;
    for (Index i = 0; i < column.levels.size(); ++i) {
      if (Form::may_read(column.levels[i])) hopeful.push_back(i);
    }
    List<bool> readable;
    Index levels = -1;
    for (const int way : {0, 1}) {
      if (given_ && way != *given_) continue;
      List<bool> marks(column.levels.size(), false);
      Index count = 0;
      for (const Index i : hopeful) {
        marks[i] = !is_nan(Form::read(column.levels[i], way));
        count += marks[i] ? 1 : 0;
      }
      if (count <= levels) continue;
      levels = count;
      readable = std::move(marks);
    }
    if (levels == 0) return false;
    Index lead = 0;
    Index stray = -1;
    for (Index row = column.values.size(); row-- > 0;) {
      if (is_nan(column.values[row])) continue;
      const bool reads = readable[static_cast<Index>(column.values[row])];
      lead += reads ? 1 : -1;
      if (!reads) stray = row;
    }
    if (lead < 0 && 2 * levels <= column.levels.size()) return false;
    column.type = Form::type;
    const std::string name = shown(column.name);
    set_problem(column, lines[stray], column.levels[static_cast<Index>(column.values[stray])],
                text("is not a ", Form::noun,
                     " like the column's others; correct it, or give "
                     "--missing WORD if it marks a gap, --text ",
                     name, " for categories, or --ignore ", name));
    return true;
  }

 private:
  /// A column that was read under convention 0, and might be valid under 1 as well.
  struct Open {
    Column* column;
    const Cells* cells;
    std::optional<List<double>> second = {};
  };

  static void doubt_first_difference(const Open& open, Span<Index> lines) {
    const List<double>& first = open.column->values;
    const auto same = [](double a, double b) { return is_nan(a) || a == b; };
    const Index row = std::ranges::mismatch(first, *open.second, same).in1 - first.begin();
    if (row == first.size()) return;
    set_problem(*open.column, lines[row], cell_at(*open.cells, row), Form::doubt);
  }

  std::optional<int> given_;
  bool some_need_second_ = false;
  List<Open> open_;
};

/// Gives each column its type and values. One whose type is already text keeps it.
inline void fill_columns(List<Column>& columns, Span<Cells> cells, Span<Index> lines,
                         char delimiter, const CsvOptions& options) {
  const auto way = [](const auto& given, auto second) {
    return given ? std::optional<int>(*given == second) : std::nullopt;
  };
  FormReader<NumberForm> numbers(way(options.decimal, ','));
  FormReader<DateForm> dates(way(options.date_order, DateOrder::month_first));
  for (Index j = 0; j < columns.size(); ++j) {
    Column& column = columns[j];
    const bool open = column.type != ColumnType::text;
    if (open && (numbers.read(cells[j], column) || dates.read(cells[j], column))) continue;
    Coded coded(cells[j]);
    column = {column.name, ColumnType::text, std::move(coded.codes), std::move(coded.levels)};
    if (open && !numbers.find_stray(column, lines)) dates.find_stray(column, lines);
  }
  // Semicolons come from the countries where 1.234 is over a thousand.
  numbers.settle(lines, [&](const Cells& all) { return delimiter != ';' && !all.contains(','); });
  // Nobody who writes 01.02.2024 puts the month first.
  dates.settle(lines, [](const Cells& all) { return !all.contains('/') && !all.contains('-'); });
}

}  // namespace foldwise::detail::csv
