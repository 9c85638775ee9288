#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <utility>

#include "foldwise/core/data.hpp"

namespace foldwise {

/// Rows to fit on, and rows to predict.
struct Split {
  Sample train;
  Sample test;
};

/// The splits of a sample. Test rows stand end to end, in the order in which predictions are
/// stored. Training rows are made on demand, so leave-one-out takes O(n) memory.
class Plan {
 public:
  using TrainingRows = std::function<Sample(Index split)>;

  /// A plan with no splits yet. Without `train`, a split trains on all of `base` that it does not
  /// test on, and estimators can merge the work of the folds.
  Plan(std::string name, Sample base, TrainingRows train = nullptr)
      : Plan(std::move(name), detail::share_value(std::move(base)),
             train ? detail::share_value(std::move(train)) : nullptr) {}

  /// One split.
  static Plan single(const Sample& train, Span<Row> test = {}) {
    Plan plan("one split", train, [train](Index) { return train; });
    plan.add(test);
    return plan;
  }

  void add(Span<Row> test) {
    test_rows_.append(test);
    offsets_.push_back(test_rows_.size());
  }

  /// Adds `count` splits, which between them test each row of the base once: the row at a place of
  /// the base in split_of(place), counted from the first of them.
  template <std::invocable<Index> SplitOf>
  void add_partition(Index count, const SplitOf& split_of) {
    List<Index> next(count, 0);
    for (Index place = 0; place < base_->size(); ++place) ++next[split_of(place)];
    for (Index& size : next) {
      const Index start = offsets_.back();
      offsets_.push_back(start + std::exchange(size, start));
    }
    test_rows_.resize(offsets_.back());
    for (Index place = 0; place < base_->size(); ++place) {
      test_rows_[next[split_of(place)]++] = (*base_)[place];
    }
  }

  const std::string& name() const { return name_; }
  Index size() const { return offsets_.size() - 1; }
  const Sample& base() const { return *base_; }
  bool complementary() const { return train_ == nullptr; }

  /// Every split's test rows. Split s has those from offset(s) up to offset(s + 1).
  Span<Row> test_rows() const { return test_rows_; }
  Index offset(Index split) const { return offsets_[split]; }
  Span<Row> test(Index split) const {
    return test_rows().slice(offset(split), offset(split + 1) - offset(split));
  }

  /// Whether each split tests exactly one row.
  bool single_rows() const {
    return test_rows_.size() == size() && std::ranges::adjacent_find(offsets_) == offsets_.end();
  }

  Sample train(Index split) const {
    if (train_) return (*train_)(split);
    Sample rows(base_->size());
    const Span<Row> held_out = test(split);
    const auto end = std::set_difference(base_->begin(), base_->end(), held_out.begin(),
                                         held_out.end(), rows.begin());
    rows.erase(end, rows.end());
    return rows;
  }

  Split operator[](Index split) const { return {train(split), test(split).copy()}; }

  /// The given splits alone.
  Plan select(const List<Index>& splits) const {
    Plan part(name_, base_, nullptr);
    if (train_) {
      part.train_ = detail::share_value(
          TrainingRows([train = train_, splits](Index split) { return (*train)(splits[split]); }));
    }
    for (const Index split : splits) part.add(test(split));
    return part;
  }

 private:
  Plan(std::string name, std::shared_ptr<const Sample> base,
       std::shared_ptr<const TrainingRows> train)
      : name_(std::move(name)), base_(std::move(base)), train_(std::move(train)) {}

  std::string name_;
  std::shared_ptr<const Sample> base_;
  std::shared_ptr<const TrainingRows> train_;
  List<Row> test_rows_;
  List<Index> offsets_{0};
};

/// Splits `sample`, which is all of `data` or, inside a search, the rows of an outer training set.
template <class R>
concept Resampler = requires(const R& resampler, const Data& data, const Sample& sample) {
  { resampler.plan(data, sample) } -> std::same_as<Plan>;
};

}  // namespace foldwise
