#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "foldwise/core/dataset.hpp"
#include "foldwise/io/csv/identifiers.hpp"
#include "foldwise/io/csv/levels.hpp"
#include "foldwise/io/csv/options.hpp"
#include "foldwise/io/csv/values.hpp"
#include "foldwise/io/table.hpp"

namespace foldwise {

/// The columns that are not features, by name. An empty name means that there is none.
struct Roles {
  std::string target;
  std::string weights = {};
  std::string groups = {};
  std::string time = {};
  std::string folds = {};  ///< Only kept from the features; column_values() reads it.
  List<std::string> ignore = {};
  List<std::string> keep = {};  ///< Features after all, though named like identifiers.
};

template <Task T>
struct TableData {
  Dataset<T> data;
  List<Index> rows;         ///< The table's row for each row of `data`.
  List<std::string> notes;  ///< What was left out and why, a sentence each.
};

namespace detail::csv {

/// Why a column makes no feature, or nothing if it makes one.
inline std::string_view reason_to_leave_out(const Column& column, Span<Index> rows, bool kept) {
  if (!kept && named_like_id(column)) return "it is named like an identifier (--keep uses it)";
  require(column.problem.empty(), column.problem);
  const auto has_value = [&](Index row) { return !is_nan(column.values[row]); };
  if (std::ranges::none_of(rows, has_value)) return "it has no values";
  if (column.type != ColumnType::text) return {};
  const Index distinct = used_levels(column, rows).size();
  if (distinct == std::ranges::count_if(rows, has_value) && 2 * distinct > rows.size()) {
    return "its text differs on every row, like an identifier";
  }
  require(distinct <= TableLimits::categories, "Table: column ", shown(column.name), " has ",
          distinct, " categories, but the limit is ", TableLimits::categories,
          "; merge the rare ones, or give --ignore ", shown(column.name));
  return {};
}

inline List<const Column*> feature_columns(const Table& table, const Roles& roles, Span<Index> rows,
                                           List<std::string>& notes) {
  List<char> has_role(table.columns().size(), false);
  List<std::string> names = {roles.weights, roles.groups, roles.time, roles.folds};
  names.append(roles.ignore);
  for (const std::string& name : names) {
    if (!name.empty()) has_role[table.place_of(name)] = true;
  }
  const Index target = table.place_of(roles.target);
  require(!has_role[target], "Table: column ", shown(roles.target),
          " is the target, so it cannot be ignored or have another role");

  List<char> kept(has_role.size(), false);
  for (const std::string& name : roles.keep) kept[table.place_of(name)] = true;

  List<const Column*> features;
  List<std::string> left_out;
  for (Index j = 0; j < has_role.size(); ++j) {
    if (has_role[j] || j == target) continue;
    const Column& column = table.columns()[j];
    if (const std::string_view reason = reason_to_leave_out(column, rows, kept[j] != 0);
        !reason.empty()) {
      left_out.push_back(text("Left out column ", shown(column.name), ": ", reason, "."));
      continue;
    }
    features.push_back(&column);
    if (column.type == ColumnType::date) {
      notes.push_back(
          text("Column ", shown(column.name), " holds dates, used as days since 1970."));
    }
  }
  if (features.empty()) {
    refuse("Table: no column is left to predict ", shown(roles.target), " from",
           left_out.empty() ? "" : ". ", join(left_out, " "));
  }
  notes.append(left_out);
  return features;
}

}  // namespace detail::csv

/// Whether the target is text or has two values, and so is more likely classes than a number.
inline bool suggests_classes(const Table& table, const std::string& target) {
  const Column& column = table.column(target);
  if (column.type == ColumnType::text) return true;
  List<double> seen;
  for (const double value : column.values) {
    if (detail::is_nan(value) || std::ranges::find(seen, value) != seen.end()) continue;
    seen.push_back(value);
    if (seen.size() > 2) break;
  }
  return seen.size() == 2;
}

/// A column's values on the given rows, none of which may be a gap.
inline Vector column_values(const Table& table, std::string_view name, Span<Index> rows) {
  return detail::csv::complete_values(table, table.column(name), rows);
}

/// The rows that have a target, with each column that has no role and is no identifier as a
/// feature.
template <Task T>
TableData<T> to_dataset(const Table& table, const Roles& roles) {
  namespace csv = detail::csv;
  constexpr bool classes = std::same_as<T, Classification>;
  const Column& target = classes
                             ? table.column(roles.target)
                             : csv::numeric_column(table, roles.target, "a regression's targets",
                                                   "give --task classification");
  List<Index> rows = csv::rows_with_value(target);
  detail::require(!rows.empty(), "Table: the target ", csv::shown(target.name),
                  " has no values; choose another --target");
  List<std::string> notes;
  if (const Index lost = table.rows() - rows.size(); lost > 0) {
    notes.push_back(detail::text("Left out ", lost, lost == 1 ? " row" : " rows",
                                 " without a value for ", csv::shown(target.name), "."));
  }
  Schema schema{.features = {}, .target = target.name};
  Vector y(rows.size());
  csv::copy_rows(target, rows, y.data());
  if constexpr (classes) csv::make_classes(target, rows, y, schema);
  csv::note_lookalikes(target.name, schema.class_names, notes);

  const List<const Column*> features = csv::feature_columns(table, roles, rows, notes);
  Matrix x(rows.size(), features.size());
  for (Index j = 0; j < features.size(); ++j) {
    const Column& column = *features[j];
    csv::copy_rows(column, rows, x.col(j).data());
    schema.features.push_back({column.name});
    if (column.type == ColumnType::text) {
      schema.features[j].categories = csv::keep_used_levels(column, rows, x.col(j));
      csv::note_lookalikes(column.name, schema.features[j].categories, notes);
    }
  }

  Dataset<T> data(std::move(x), std::move(y), std::move(schema));
  if (!roles.weights.empty()) data = data.with_weights(csv::weights_of(table, roles.weights, rows));
  if (!roles.groups.empty()) data = data.with_groups(csv::groups_of(table, roles.groups, rows));
  if (!roles.time.empty()) {
    const Column& time = csv::numeric_column(table, roles.time, "times", "dates will also do");
    data = data.with_times(csv::complete_values(table, time, rows));
  }
  return {std::move(data), std::move(rows), std::move(notes)};
}

inline Dataset<Classification> classification(const Table& table, const std::string& target) {
  return to_dataset<Classification>(table, {.target = target}).data;
}

inline Dataset<Regression> regression(const Table& table, const std::string& target) {
  return to_dataset<Regression>(table, {.target = target}).data;
}

/// Every row of the table as input for a model fitted under `schema`. Columns are matched by name
/// and categories by their text; a category that the schema lacks is a gap.
inline Matrix features_for(const Table& table, const Schema& schema) {
  Matrix x(table.rows(), schema.columns());
  const auto copy = [&](const Column& column, Index j) {
    std::ranges::copy(column.values, x.col(j).data());
  };
  for (Index j = 0; j < schema.columns(); ++j) {
    const Feature& feature = schema.features[j];
    if (!feature.categorical()) {
      copy(detail::csv::numeric_column(table, feature.name, "its values",
                                       "the model was fitted on numbers there"),
           j);
      continue;
    }
    std::unordered_map<std::string_view, double> known;
    for (Index code = 0; code < feature.categories.size(); ++code) {
      known.emplace(feature.categories[code], detail::real(code));
    }
    const Column column = table.as_text(feature.name);
    copy(column, j);
    detail::csv::recode(x.col(j), detail::map(column.levels, [&](const std::string& level) {
                          const auto found = known.find(level);
                          return found == known.end() ? detail::not_a_number : found->second;
                        }));
  }
  return x;
}

}  // namespace foldwise
