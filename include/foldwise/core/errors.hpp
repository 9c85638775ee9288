#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace foldwise {

/// Input or a setting breaks a rule. The message names the value and the rule.
class InvalidArgument : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A fit failed or did not converge.
class FitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The run's stop token asked it to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the run was cancelled") {}
};

namespace detail {

/// A word or a number of a message. Messages are many, so each is only a list of these, and one
/// function that is never inlined does the joining.
class Piece {
 public:
  Piece(std::string_view words) : words_(words) {}
  Piece(const char* words) : words_(words) {}
  Piece(const std::string& words) : words_(words) {}
  template <class Number>
    requires std::integral<Number> || std::floating_point<Number>
  [[gnu::noinline]] Piece(Number value)
      : length_(std::to_chars(digits_, digits_ + sizeof digits_, value).ptr - digits_) {}

  std::string_view view() const {
    return length_ > 0 ? std::string_view(digits_, digits_ + length_) : words_;
  }

 private:
  std::string_view words_;
  char digits_[32];
  std::ptrdiff_t length_ = 0;
};

[[gnu::noinline]] inline std::string joined(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) out += piece.view();
  return out;
}

[[noreturn, gnu::cold]] inline void refuse_with(std::initializer_list<Piece> message) {
  throw InvalidArgument(joined(message));
}

/// Joins words and numbers. Numbers are exact, and the same in every locale.
template <class... Pieces>
std::string text(const Pieces&... pieces) {
  return joined({pieces...});
}

/// ":name=value" for an estimator's name, or nothing if the field has its usual value.
template <class Value>
std::string field_text(std::string_view name, Value value, Value usual) {
  if (value == usual) return "";
  if constexpr (std::is_enum_v<Value>) {
    return text(":", name, "=", to_string(value));
  } else {
    return text(":", name, "=", value);
  }
}

template <class... Pieces>
[[noreturn, gnu::cold]] void refuse(const Pieces&... message) {
  refuse_with({message...});
}

template <class... Pieces>
void require(bool holds, const Pieces&... message) {
  if (!holds) refuse(message...);
}

/// The pieces with `separator` between them.
std::string join(const auto& pieces, std::string_view separator) {
  std::string out;
  bool first = true;
  for (const auto& piece : pieces) {
    if (!first) out += separator;
    out += Piece(piece).view();
    first = false;
  }
  return out;
}

}  // namespace detail
}  // namespace foldwise
