#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "foldwise/core/errors.hpp"
#include "foldwise/core/list.hpp"

namespace cli {

using namespace foldwise;
using detail::join;
using detail::map;
using detail::refuse;
using detail::require;
using detail::text;

inline List<std::string> split_at(char separator, std::string_view whole) {
  List<std::string> pieces{""};
  for (const char character : whole) {
    if (character == separator) {
      pieces.emplace_back();
    } else {
      pieces.back() += character;
    }
  }
  return pieces;
}

/// Whether all of `written` is a number of that type, which `value` then gets.
template <class Value>
bool read_number(const std::string& written, Value& value) {
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), value);
  return error == std::errc{} && end == written.data() + written.size();
}

/// The numbers of a list such as "4,8,16". `what` names it in an error.
template <class Value>
List<Value> listed(const std::string& what, const std::string& written) {
  return map(split_at(',', written), [&](const std::string& piece) {
    Value value{};
    require(read_number(piece, value), what, " = ", written, ", but it must list ",
            std::integral<Value> ? "whole " : "", "numbers with commas");
    return value;
  });
}

/// An option's value of the form name:field=value:field=value,value.
class Spec {
 public:
  struct Field {
    std::string name;
    std::string value;
  };

  explicit Spec(const std::string& written) : written_(written) {
    const List<std::string> pieces = split_at(':', written);
    name_ = pieces[0];
    for (Index i = 1; i < pieces.size(); ++i) {
      const auto equals = pieces[i].find('=');
      require(equals != std::string::npos && equals + 1 < pieces[i].size(), "'", written, "': '",
              pieces[i], "' must have the form field=value");
      const std::string field = pieces[i].substr(0, equals);
      require(find(field) == nullptr, "'", written, "' sets ", field,
              " twice; list its values with commas");
      fields_.push_back({field, pieces[i].substr(equals + 1)});
    }
  }

  const std::string& written() const { return written_; }
  const std::string& name() const { return name_; }
  const List<Field>& fields() const { return fields_; }

  /// A spec per combination of the listed values, the last field changing fastest.
  List<Spec> combinations() const {
    List<std::string> all{name_};
    for (const Field& field : fields_) {
      const List<std::string> values = split_at(',', field.value);
      require(all.size() * values.size() <= 100'000, "'", written_,
              "' lists over 100000 combinations");
      List<std::string> longer;
      for (const std::string& start : all) {
        for (const std::string& value : values)
          longer.push_back(text(start, ":", field.name, "=", value));
      }
      all = std::move(longer);
    }
    return map(all, [](const std::string& one) { return Spec(one); });
  }

  /// Sets `value` if the spec has this field. An enum needs its possible `values`.
  template <class Value>
  void read(std::string_view field, Value& value, std::initializer_list<Value> values = {}) {
    known_.emplace_back(field);
    const Field* found = find(field);
    if (found == nullptr) return;
    const std::string& given = found->value;
    const std::string complaint =
        text("'", written_, "': ", field, " = ", given, ", but it must be ");
    if constexpr (std::same_as<Value, std::string>) {
      value = given;
    } else if constexpr (std::same_as<Value, bool>) {
      require(given == "true" || given == "false", complaint, "true or false");
      value = given == "true";
    } else if constexpr (std::is_enum_v<Value>) {
      const auto spelt = [](Value each) { return to_string(each); };
      const auto match = std::ranges::find(values, given, spelt);
      require(match != values.end(), complaint, "one of ", join(map(values, spelt), ", "));
      value = *match;
    } else if (std::same_as<Value, Index> && given == "unlimited") {
      value = std::numeric_limits<Value>::max();
    } else {
      require(read_number(given, value), complaint,
              std::integral<Value> ? "a whole number" : "a number");
    }
  }

  /// Refuses any field that was not read.
  void finish() const {
    for (const Field& field : fields_) {
      require(std::ranges::find(known_, field.name) != known_.end(), "'", written_, "': ", name_,
              " has no field '", field.name, "'", known_.empty() ? "" : "; its fields are ",
              join(known_, ", "));
    }
  }

 private:
  const Field* find(std::string_view field) const {
    const auto found = std::ranges::find(fields_, field, &Field::name);
    return found == fields_.end() ? nullptr : &*found;
  }

  std::string written_;
  std::string name_;
  List<Field> fields_;
  List<std::string> known_;
};

}  // namespace cli
