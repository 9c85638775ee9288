#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "foldwise/core/data.hpp"

namespace foldwise::detail::knn {

/// How often each row of positive weight is in a sample.
template <class = void>
class Membership {
 public:
  Membership(const Data& data, Span<Row> sample) : rows_(data.rows()) {
    Tables tables{List<std::uint64_t>(divide_up(rows_, 64), 0), {}};
    for (const Row row : sample) {
      if (data.weight(row) == 0) continue;
      std::uint64_t& word = tables.present[row >> 6];
      const std::uint64_t bit = std::uint64_t{1} << (row & 63);
      if ((word & bit) != 0) {
        tables.repeats.resize(rows_);
        ++tables.repeats[row];
      }
      word |= bit;
      ++size_;
    }
    adopt(std::move(tables));
  }

  /// The sample less every copy of some rows. For a few it takes O(1), which leave-one-out needs.
  Membership without(Span<Row> some) const {
    Membership rest = *this;
    const bool few = some.size() <= 4;
    if (!few) rest.adopt(*tables_);
    for (const Row row : some) {
      rest.size_ -= rest.copies(row);
      if (few) {
        rest.left_out_.push_back(row);
      } else {
        rest.present_[row >> 6] &= ~(std::uint64_t{1} << (row & 63));
      }
    }
    return rest;
  }

  Index size() const { return size_; }
  bool may_repeat() const { return !repeats_.empty(); }

  bool has(Row row) const {
    bool present = (present_[row >> 6] >> (row & 63) & 1) != 0;
    for (const Row out : left_out_) present &= out != row;
    return present;
  }
  Row copies(Row row) const { return !has(row) ? 0 : may_repeat() ? 1 + repeats_[row] : 1; }

  /// Each member once.
  List<Row> rows() const {
    List<Row> members;
    for (Row row = 0; row < rows_; ++row) {
      if (has(row)) members.push_back(row);
    }
    return members;
  }

 private:
  struct Tables {
    List<std::uint64_t> present;  ///< A bit per row, so that those of many splits stay in cache.
    List<Row> repeats;            ///< Copies beyond the first. Empty if there are none.
  };

  void adopt(Tables tables) {
    tables_ = std::make_shared<Tables>(std::move(tables));
    present_ = tables_->present.data();
    repeats_ = tables_->repeats;
  }

  Index rows_ = 0;
  Index size_ = 0;
  std::shared_ptr<Tables> tables_;  // Never changed once another Membership has them.
  std::uint64_t* present_ = nullptr;
  Span<Row> repeats_;
  List<Row> left_out_;
};

/// One training set, among the rows of a space that may hold others too.
template <class Space>
struct Training {
  std::shared_ptr<const Space> space;
  typename Space::Metric metric;
  Membership<> members;
  /// The lanes of each cell that hold members. Only a set with many queries has them.
  List<std::uint64_t> lanes = {};
};

/// Asks for the k neighbours of a point. The queries of one search may differ in their training.
template <class Space>
struct Query {
  const double* point = nullptr;
  const Training<Space>* training = nullptr;
  Row row = -1;  ///< The point's, if it is in the dataset.
  Index k = 1;
  Index place = 0;  ///< Where its answer goes.
};

}  // namespace foldwise::detail::knn
