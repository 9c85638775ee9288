#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "foldwise/core/outcome.hpp"

// What ranks send each other: plain bytes, since they all run one build on one kind of machine.
namespace foldwise::detail {

template <class Value>
concept Bytes = std::is_arithmetic_v<Value> || std::is_enum_v<Value>;

template <Bytes Value>
std::string_view bytes_of(const Value* values, Index count) {
  return {reinterpret_cast<const char*>(values), static_cast<std::size_t>(count) * sizeof(Value)};
}

class MessageWriter {
 public:
  template <Bytes Value>
  void put(Value value) {
    bytes_ += bytes_of(&value, 1);
  }
  void put(const std::string& words) {
    put(words.size());
    bytes_ += words;
  }

  void put_failures(const Outcome& outcome) {
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      for (auto* at = outcome.failure(slot); at; at = outcome.failure(slot, at->split + 1)) {
        put(true);
        put(at->split);
        put(at->reason);
        put(at->bad_input);
      }
      put(false);
    }
  }

  /// The predictions, choices and failures of an outcome of one split.
  void put_split(const Outcome& outcome) {
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      const Predictions& made = outcome.predictions(slot);
      bytes_ += bytes_of(made.values.data(), made.values.size());
      bytes_ += bytes_of(made.probabilities.data(), made.probabilities.size());
      bytes_ += bytes_of(made.margins.data(), made.margins.size());
      const List<Choice> choices = outcome.choices(slot);
      put(!choices.empty());
      if (!choices.empty()) put(choices[0]);
    }
    put_failures(outcome);
  }

  std::string finish() { return std::move(bytes_); }

 private:
  void put(const Choice& choice) {
    put(choice.candidate);
    put(choice.label);
    put(choice.score);
    put(choice.failures.size());
    for (const std::string& failure : choice.failures) put(failure);
  }

  std::string bytes_;
};

/// Takes what a MessageWriter put, in the same order.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  template <Bytes Value>
  Value take() {
    Value value{};
    take(&value, 1);
    return value;
  }
  std::string take_text() { return std::string(next(take<std::size_t>())); }

  void take_failures(Outcome& outcome) {
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      while (take<bool>()) outcome.fail(slot, {take<Index>(), take_text(), take<bool>()});
    }
  }

  void take_split(Outcome& outcome) {
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      Predictions& made = outcome.predictions(slot);
      take(made.values.data(), made.values.size());
      take(made.probabilities.data(), made.probabilities.size());
      take(made.margins.data(), made.margins.size());
      if (take<bool>()) outcome.choose(slot, 0, take_choice());
    }
    take_failures(outcome);
  }

 private:
  std::string_view next(std::size_t size) {
    if (size > rest_.size()) throw FitError("Mpi: a message is too short; the ranks differ");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <Bytes Value>
  void take(Value* values, Index count) {
    const std::string_view bytes = next(static_cast<std::size_t>(count) * sizeof(Value));
    if (count > 0) std::memcpy(values, bytes.data(), bytes.size());
  }

  Choice take_choice() {
    Choice choice{take<Index>(), take_text(), take<double>()};
    choice.failures.resize(take<Index>());
    for (std::string& failure : choice.failures) failure = take_text();
    return choice;
  }

  std::string_view rest_;
};

}  // namespace foldwise::detail
