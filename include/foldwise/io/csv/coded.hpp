#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "foldwise/io/csv/cells.hpp"
#include "foldwise/io/csv/room.hpp"
#include "foldwise/io/csv/word_order.hpp"

namespace foldwise::detail::csv {

/// Numbers words in order of appearance, by open addressing. If they prove to be identifiers it
/// stops looking them up, and a word that repeats after that gets a second number.
class Dictionary {
 public:
  explicit Dictionary(Index cells) : cells_(cells) { grow(); }

  const List<std::string_view>& words() const { return words_; }

  [[gnu::always_inline]] Index number_of(const StoredCell& word) {
    if (slots_.empty()) return append(word);
    ++lookups_;
    // A short word is its own key, and the top bit keeps the others' hashes apart from those.
    const bool is_short = word.size() < sizeof(Octet);
    const Octet key = is_short ? word.head : std::hash<std::string_view>{}(word) | Octet{1} << 63;
    Slot& slot = probe(key, [&](const Slot& other) {
      return other.key == key && (is_short || words_[other.word] == word);
    });
    if (slot.word != vacant) return slot.word;
    slot = {key, append(word)};
    if (words_.size() == limit_) grow();
    return words_.size() - 1;
  }

 private:
  static constexpr Index vacant = -1;
  struct Slot {
    Octet key = 0;
    Index word = vacant;
  };

  Index append(std::string_view word) {
    words_.push_back(word);
    return words_.size() - 1;
  }

  [[gnu::always_inline]] Slot& probe(Octet key, const auto& matches) {
    const Index mask = slots_.size() - 1;
    auto at = static_cast<Index>(key * golden_bits >> shift_);  // Fibonacci hashing.
    while (slots_[at].word != vacant && !matches(slots_[at])) at = (at + 1) & mask;
    return slots_[at];
  }

  [[gnu::noinline]] void grow() {
    const List<Slot> old = std::exchange(slots_, {});
    if (words_.size() >= 8192 && lookups_ - words_.size() < lookups_ / 100) {
      return make_room(words_, words_.size() + cells_ - lookups_);
    }
    slots_.resize(Index{1} << (64 - --shift_));
    // A small table stays sparse, since each collision is a mispredicted branch.
    limit_ = slots_.size() / (slots_.size() <= 4096 ? 8 : 2);
    for (const Slot& slot : old) {
      if (slot.word != vacant) probe(slot.key, [](const Slot&) { return false; }) = slot;
    }
  }

  Index cells_;
  Index lookups_ = 0;
  Index limit_ = 0;  ///< The table grows at so many words.
  int shift_ = 59;
  List<Slot> slots_;
  List<std::string_view> words_;
};

/// Cells as places in their sorted distinct values, and NaN for a gap.
struct Coded {
  List<double> codes;
  List<std::string> levels;

  explicit Coded(const Cells& cells) {
    make_room(codes, cells.size());
    codes.resize(cells.size());
    Dictionary dictionary(cells.size());
    double* next = codes.data();
    cells.all_of([&](const StoredCell& cell) __attribute__((always_inline)) {
      *next++ = real(dictionary.number_of(cell));
      return true;
    });
    const List<double> places = sort_levels(dictionary.words());
    for (double& code : codes) code = places[static_cast<Index>(code)];
  }

 private:
  /// Returns each word's code.
  List<double> sort_levels(Span<std::string_view> words) {
    const WordOrder order(words);
    List<double> places(words.size());
    make_room(levels, words.size());
    for (Index i = 0; i < words.size(); ++i) {
      // The words lie all over memory.
      if (i + 16 < words.size()) {
        __builtin_prefetch(&words[order[i + 16]]);
        __builtin_prefetch(words[order[i + 8]].data());
      }
      const std::string_view word = words[order[i]];
      if (!word.empty() && (levels.empty() || levels.back() != word)) levels.emplace_back(word);
      places[order[i]] = word.empty() ? not_a_number : real(levels.size() - 1);
    }
    if (2 * levels.size() < words.size()) levels.shrink_to_fit();
    return places;
  }
};

}  // namespace foldwise::detail::csv
