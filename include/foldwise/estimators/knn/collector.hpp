#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "foldwise/estimators/knn/neighbours.hpp"
#include "foldwise/estimators/knn/selection.hpp"

namespace foldwise::detail::knn {

/// Moves an estimate of a distance out to where the distance itself may require looking.
struct Widening {
  float factor = 1;
  float margin = 0;

  float operator()(float estimate) const { return factor * estimate + margin; }
};

/// The limit that admits every key of a distance up to `estimate`.
inline Key limit_at(float estimate) {
  return estimate < 34'999 ? Key(square(estimate)) + 1 : no_limit;
}

/// Collects the k rows of least key, and those within a widening of the kth. It appends rows in any
/// order, and only now and then drops those beyond its limit.
template <class = void>
class Collector {
 public:
  void reset(Index k, Widening widening) {
    k_ = k;
    widening_ = widening;
    size_ = 0;
    due_ = few() ? crowd() : k;
    limit_ = kth_ = no_limit;
    std::fill_n(least_, Ints::size, no_limit);
  }

  /// Appends rows[i] with keys[i], for each bit i of `lanes`. Returns the limit below which it
  /// wants more.
  Key add(std::uint64_t lanes, const Key* keys, const Row* rows) {
    if (size_ + 80 > keys_.size()) {  // These rows, and whole packs beyond.
      keys_.resize(2 * size_ + 192);
      rows_.resize(keys_.size());
    }
    vectorized([&]() __attribute__((always_inline)) {
      Key* to_key = &keys_[size_];
      Row* to_row = &rows_[size_];
      size_ += std::popcount(lanes);
      const bool sorting = few();
      Ints least = Ints::load(least_);
      for (std::uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        const Key key = keys[lane];
        *to_row++ = rows[lane];
        *to_key++ = key;
        if (sorting) least = insert_sorted(least, key);
      }
      least.store(least_);
    });
    if (few()) lower_limit(least_[k_ - 1] + 1);
    if (size_ < due_) return limit_;
    if (!few()) select();
    drop();
    return limit_;
  }

  /// Ends the collecting.
  void finish() {
    if (!few() && size_ > k_ + k_ / 4) select();
    drop();
  }
  Span<Row> rows() const { return {rows_.data(), size_}; }

  /// The rows in order, which are written to `out`.
  Shortlist<float> sorted(List<Nearby<float>>& out) const {
    return sorted_list({keys_.data(), size_}, rows_.data(), limit_, out);
  }

 private:
  /// Whether one pack holds the k least keys.
  bool few() const { return k_ <= Ints::size; }
  Index crowd() const { return 4 * k_ + 256; }

  void lower_limit(Key kth) {
    kth_ = std::min(kth_, kth);
    limit_ = std::min(limit_, std::max(kth_, limit_at(widening_(root(kth_)))));
  }

  void select() {
    if (kth_ < no_limit) return lower_limit(limit_for({keys_.data(), size_}, k_, k_ / 8, kth_));
    drop();
    const Span<Key> keys(keys_.data(), size_);
    if (size_ >= k_)
      lower_limit(limit_for(keys, k_, k_ / 8, *std::max_element(keys.begin(), keys.end()) + 1));
  }

  void drop() {
    const Index kept = keep_below(limit_, keys_.data(), rows_.data(), size_);
    // Where the keys cannot tell a crowd of rows apart, it gives up and promises nothing.
    if (kept > crowd()) limit_ = 0;
    size_ = kept > crowd() ? 0 : kept;
    due_ = kept + (few() ? crowd() : kept / 2 + 1);
  }

  Key least_[Ints::size] = {};
  List<Key> keys_;
  List<Row> rows_;
  Index size_ = 0;
  Index k_ = 1;
  Index due_ = 1;  // The size at which to tighten.
  Widening widening_;
  Key kth_ = no_limit;  // At least k keys are below this.
  Key limit_ = no_limit;
};

}  // namespace foldwise::detail::knn
