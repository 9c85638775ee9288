#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/numeric/stage.hpp"
#include "foldwise/core/plan.hpp"

// Sums over each split's training rows, for the price of one pass over the data. Sums are only ever
// merged, never subtracted, so a huge held-out value leaves no rounding error behind.
namespace foldwise::detail {

/// A summary of rows, such as their moments or their Gram matrix.
template <class S>
concept RowSum = std::copyable<S> && requires(S& sum, const S& other, Span<Row> rows) {
  sum.add(rows);  // At most panel_rows at a time.
  sum.merge(other);
  { other.doubles() } -> std::convertible_to<Index>;  // Its size in memory.
};

/// A RowSum that reads the columns of x(), and can as well read them from a Stage.
template <class S>
concept StagedSum = requires(S& sum, const PlacedRows& rows) {
  { sum.x() } -> std::same_as<const Matrix&>;
  sum.add(rows);
};

/// Calls visit(place of the first, rows) on consecutive runs of at most panel_rows.
template <class Visit>
void for_each_panel(Span<Row> rows, const Visit& visit) {
  for (Index first = 0; first < rows.size(); first += panel_rows) {
    visit(first, rows.slice(first, std::min(panel_rows, rows.size() - first)));
  }
}

template <RowSum Sum>
void add_rows(Sum& sum, Span<Row> rows) {
  for_each_panel(rows, [&](Index, Span<Row> some) { sum.add(some); });
}

/// The length of the stripes into which threads cut `rows` rows. It depends on the size alone, so
/// that sums are merged in one order.
inline Index stripe_length(Index rows, Index doubles_per_stripe, Index least = 8192) {
  const Index affordable = std::max<Index>(2, (Index{1} << 23) / (doubles_per_stripe + 1));
  const Index stripes = std::clamp<Index>(rows / least, 1, std::min<Index>(affordable, 128));
  return round_up(divide_up(std::max<Index>(rows, 1), stripes == 1 ? 1 : stripes & ~1), panel_rows);
}

/// Adds each of `rows` to the sum of its part. Parts advance through the rows together, so that
/// each cache line of the data is fetched once.
template <RowSum Sum, class PartOf>
void add_to_parts(List<Sum>& sums, Span<Row> rows, const PartOf& part_of,
                  const Executor& executor) {
  const Index parts = sums.size();
  const Index room = std::min(panel_rows, rows.size());
  List<Row> waiting(parts * room);
  List<Index> counts(parts);
  List<Span<Row>> batches(parts);
  std::optional<Stage> stage;
  if constexpr (StagedSum<Sum>) stage.emplace(sums[0].x(), rows.size(), parts);
  for (Index next = 0; next < rows.size();) {
    for (const Index last = std::min(rows.size(), next + Sweep::capacity); next < last;) {
      const Row row = rows[next++];
      const Index part = part_of(row);
      waiting[part * room + counts[part]++] = row;
      if (counts[part] == room) break;
    }
    for (Index part = 0; part < parts; ++part) {
      batches[part] = {&waiting[part * room], std::exchange(counts[part], 0)};
    }
    if (stage) stage->load(batches);
    executor.for_each(parts, [&](Index part) {
      if (batches[part].empty()) return;
      if constexpr (StagedSum<Sum>) {
        sums[part].add((*stage)[part]);
      } else {
        sums[part].add(batches[part]);
      }
    });
  }
}

/// A sum per part, where part_of(row) is below `parts`.
template <RowSum Sum, class PartOf>
List<Sum> sum_parts(Span<Row> rows, Index parts, const PartOf& part_of, const Sum& empty,
                    const Executor& executor) {
  // A large sum is much work per row, and has no other parts to share the threads with.
  const bool lone = parts == 1 && empty.doubles() > 50'000;
  const Index length = stripe_length(rows.size(), parts * empty.doubles(), lone ? 2048 : 8192);
  List<List<Sum>> stripes(std::max<Index>(1, divide_up(rows.size(), length)));
  const auto merge = [&](Index stripe) {
    const List<Sum> sums = std::move(stripes[stripe]);
    for (Index part = 0; part < sums.size(); ++part) stripes[0][part].merge(sums[part]);
  };
  const bool heavy = std::min(length, Sweep::capacity) * empty.doubles() > 1'000'000;
  executor.for_each(stripes.size(), [&](Index stripe) {
    stripes[stripe] = List<Sum>(parts, empty);
    const Index first = stripe * length;
    add_to_parts(stripes[stripe], rows.slice(first, std::min(length, rows.size() - first)), part_of,
                 executor.parallel_if(heavy));
    // One thread takes the stripes in order, so each can use the memory of the one before.
    if (stripe > 0 && !executor.has_threads()) merge(stripe);
  });
  for (Index stripe = 1; stripe < stripes.size(); ++stripe) merge(stripe);
  return std::move(stripes[0]);
}

template <RowSum Sum>
Sum sum_rows(Span<Row> rows, const Sum& empty, const Executor& executor) {
  return std::move(sum_parts(rows, 1, [](Row) { return Index{0}; }, empty, executor)[0]);
}

/// Calls visit(i, `outside` plus every item of first..last-1 but i), by halving: each item is added
/// log(count) times. add(sum, first, last) adds a range of items.
template <RowSum Sum, class Add, class Visit>
void leave_each_out(Index first, Index last, Sum outside, const Executor& executor, const Add& add,
                    const Visit& visit) {
  if (last - first == 1) return visit(first, std::move(outside));
  const Index middle = first + (last - first) / 2;
  Sum halves[2] = {outside, std::move(outside)};
  executor.for_each(2, [&](Index half) {
    add(halves[half], half == 0 ? middle : first, half == 0 ? last : middle);
    leave_each_out(half == 0 ? first : middle, half == 0 ? middle : last, std::move(halves[half]),
                   executor, add, visit);
  });
}

/// The splits from `first` on whose test sets do not overlap, such as one repeat of k-fold.
class Round {
 public:
  Round(const Plan& plan, Index first)
      : first_(first), last_(first), split_of_(plan.base().back() + 1, untested) {
    const auto tested = [&](Row row) { return split_of_[row] != untested; };
    for (; last_ < plan.size() && std::ranges::none_of(plan.test(last_), tested); ++last_) {
      for (const Row row : plan.test(last_)) split_of_[row] = static_cast<Row>(last_ - first);
    }
  }

  Index last() const { return last_; }

  template <RowSum Sum, class Visit>
  void visit_training(const Plan& plan, const Sum& empty, const Executor& executor,
                      const Visit& visit) const {
    // With many splits, as in leave-one-out, neighbours share a part.
    const Index per_part = divide_up(last_ - first_, 32);
    const Index parts = divide_up(last_ - first_, per_part);
    const auto part_of = [&](Row row) {
      const Index split = split_of_[row];
      return split == untested ? parts : per_part == 1 ? split : split / per_part;
    };
    const List<Sum> sums = sum_parts(plan.base(), parts + 1, part_of, empty, executor);
    const auto merge_parts = [&](Sum& sum, Index from, Index to) {
      for (Index part = from; part < to; ++part) sum.merge(sums[part]);
    };
    const auto add_tests = [&](Sum& sum, Index from, Index to) {
      add_rows(sum, plan.test_rows().slice(plan.offset(from), plan.offset(to) - plan.offset(from)));
    };
    leave_each_out(0, parts, sums.back(), executor, merge_parts, [&](Index part, Sum outside) {
      const Index from = first_ + part * per_part;
      leave_each_out(from, std::min(last_, from + per_part), std::move(outside),
                     executor.parallel_if(false), add_tests, visit);
    });
  }

 private:
  static constexpr Row untested = -1;
  Index first_;
  Index last_;
  List<Row> split_of_;
};

/// Calls visit(split, the sum over its training rows) for each split, perhaps at once.
template <RowSum Sum, std::invocable<Index, const Sum&> Visit>
void for_each_training_sum(const Plan& plan, const Sum& empty, const Executor& executor,
                           const Visit& visit) {
  if (!plan.complementary() || plan.size() == 1) {
    return executor.for_each(plan.size(), [&](Index split) {
      visit(split, sum_rows(plan.train(split), empty, executor));
    });
  }
  for (Index first = 0; first < plan.size();) {
    List<Round> rounds;
    for (; first < plan.size() && rounds.size() < 16; first = rounds.back().last()) {
      rounds.emplace_back(plan, first);
    }
    executor.for_each(rounds.size(),
                      [&](Index i) { rounds[i].visit_training(plan, empty, executor, visit); });
  }
}

}  // namespace foldwise::detail
