#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "foldwise/core/list.hpp"
#include "foldwise/io/csv/octets.hpp"
#include "foldwise/io/csv/room.hpp"

namespace foldwise::detail::csv {

/// Sorts the cells of a Cells by their bytes. It is a radix sort on eight bytes of each at a time,
/// because comparisons, and the visits to the words that they need, would dominate reading ids.
class WordOrder {
 public:
  explicit WordOrder(Span<std::string_view> words) : words_(words) {
    make_room(spare_, words.size());
    spare_.resize(words.size());
    make_room(entries_, words.size());
    for (Index i = 0; i < words.size(); ++i) entries_.push_back({key_of(i, 0), i});
    for (pending_.push_back({0, words.size()}); !pending_.empty();) {
      const Range range = pending_.back();
      pending_.pop_back();
      if (range.last - range.first <= few) {
        sort_by_insertion(range);
      } else {
        divide(range);
      }
    }
    spare_ = List<Entry>();
  }

  /// Which word is at `place` in sorted order.
  Index operator[](Index place) const { return entries_[place].word; }

 private:
  static constexpr Index few = 24;

  struct Entry {
    Octet key = 0;  ///< The first byte highest.
    Index word = 0;
  };

  /// Entries whose words agree in `depth` bytes, and whose keys hold the next eight.
  struct Range {
    Index first = 0;
    Index last = 0;
    std::size_t depth = 0;
  };

  Octet key_of(Index word, std::size_t depth) const {
    const Octet octet = load_octet(words_[word].data() + depth);
    const Octet ends = marks_of(octet, '\0');
    return __builtin_bswap64(ends != 0 ? octet & mask_before(ends) : octet);
  }

  void sort_by_insertion(const Range& range) {
    const auto before = [&](const Entry& a, const Entry& b) {
      return a.key != b.key ? a.key < b.key : words_[a.word] < words_[b.word];
    };
    for (Index i = range.first + 1; i < range.last; ++i) {
      const Entry entry = entries_[i];
      Index at = i;
      for (; at > range.first && before(entry, entries_[at - 1]); --at) {
        entries_[at] = entries_[at - 1];
      }
      entries_[at] = entry;
    }
  }

  /// By the first byte in which the keys differ.
  void divide(const Range& range) {
    const std::span entries(entries_.begin() + range.first, entries_.begin() + range.last);
    Octet differing = 0;
    for (const Entry& entry : entries) differing |= entry.key ^ entries[0].key;
    if (differing == 0) {
      if ((entries[0].key & 0xFF) == 0) return;  // The words have ended, and are equal.
      for (Entry& entry : entries) entry.key = key_of(entry.word, range.depth + 8);
      return pending_.push_back({range.first, range.last, range.depth + 8});
    }
    const int shift = 56 - std::countl_zero(differing) / 8 * 8;
    std::array<Index, 256> places{};
    for (const Entry& entry : entries) ++places[entry.key >> shift & 0xFF];
    Index start = 0;
    for (Index& place : places) {
      const Index count = std::exchange(place, start);
      const Index first = range.first + start;
      if (count > 1) pending_.push_back({first, first + count, range.depth});
      start += count;
    }
    for (const Entry& entry : entries) spare_[places[entry.key >> shift & 0xFF]++] = entry;
    std::copy_n(spare_.begin(), entries.size(), entries.begin());
  }

  Span<std::string_view> words_;
  List<Entry> entries_;
  List<Entry> spare_;
  List<Range> pending_;
};

}  // namespace foldwise::detail::csv
