#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/estimators/knn/model.hpp"
#include "foldwise/estimators/knn/product_search.hpp"
#include "foldwise/estimators/knn/shortlists.hpp"
#include "foldwise/estimators/knn/twins.hpp"
#include "foldwise/estimators/knn/zeroed.hpp"

namespace foldwise::detail::knn {

/// One search per test row serves every k and vote, and one space of all rows nearly every split.
/// Where rows are tested many times, one search per row serves every split too. A table of few rows
/// and many columns has no use for a space, and each split takes a product of its own.
template <DistancePolicy Distance, Task T>
class KnnWork {
 public:
  KnnWork(Distance distance, List<Voter> candidates, Job<T> job)
      : distance_(std::move(distance)),
        candidates_(std::move(candidates)),
        job_(std::move(job)),
        points_(std::make_shared<const Points<>>(job_.data.x(), job_.executor)),
        forecast_{job_.data.rows(), job_.data.columns(), 1, job_.demand,
                  job_.preparation.standardize} {
    const Data& data = job_.data;
    for (const Voter& candidate : candidates_) {
      forecast_.k = std::max(forecast_.k, std::min(data.rows(), candidate.k));
    }
    by_products_ = Rows::rescales && forecast_.favours_products();
    if (by_products_ || (varies() && !Rows::rescales)) return;
    const Sample rows = data.weighted_rows(data.all_rows());
    const Scaling scaling = varies() ? as_prepared(scaling_of(data, rows, job_.executor))
                                     : Scaling::identity(data.columns());
    common_ = space_of(rows, scaling);
    if (!forecast_.allows_lists()) return;
    all_.emplace(Set{common_, common_->metric(scaling), Membership<>(data, rows)});
    if (!forecast_.reuses_lists()) return;
    lists_ = Lists::by_pairs(*all_, forecast_, job_.executor, [](double) {});
    if (!lists_) lists_ = Lists::by_search(*all_, *points_, forecast_, job_.executor);
  }

  void answer(const Plan& plan, Outcome& outcome) const {
    // Pairs pay even if each row is tested once. They are then most of the job's progress.
    typename Lists::Pointer paired;
    if (all_ && !lists_ && plan.complementary() && plan.test_rows().size() >= forecast_.rows) {
      paired = Lists::by_pairs(*all_, forecast_, job_.executor, [&](double share) {
        outcome.finished(0.75 * share * real(plan.size()));
      });
    }
    const Asked asked{plan,
                      outcome,
                      voters(outcome),
                      Membership<>(job_.data, plan.base()),
                      paired ? paired.get() : lists_.get(),
                      paired ? 0.25 : 1};
    List<std::unique_ptr<Pending>> pending(plan.size());
    const auto begin = [&](Index split, Scaling scaling) {
      pending[split] = read_lists(asked, split, as_prepared(std::move(scaling)));
      if (!pending[split]) asked.finished(1);
    };
    if (varies()) {
      for_each_scaling(job_.data, plan, job_.executor, outcome, begin);
    } else {
      const List<Index> slots = sequence(outcome.slots());
      job_.executor.for_each(plan.size(), [&](Index split) {
        outcome.attempt(slots, split,
                        [&] { begin(split, Scaling::identity(job_.data.columns())); });
      });
    }
    std::erase(pending, nullptr);
    job_.executor.for_ranges(pending.size(), 16, [&](Index first, Index count) {
      search_together(asked, {&pending[first], count});
      for (Index i = first; i < first + count; ++i) {
        pending[i]->twins.copy_answers(asked.voters, pending[i]->k);
      }
    });
  }

 private:
  using Rows = Space<Distance>;
  using Set = Training<Rows>;
  using Lists = Shortlists<Rows>;

  struct Asked {
    const Plan& plan;
    Outcome& outcome;
    List<Voter> voters;
    Membership<> base;
    const Lists* lists = nullptr;
    double rest = 1;  ///< The share of each split's work that is not in its lists.

    void finished(double splits) const { outcome.finished(rest * splits); }
  };

  /// A split that needs a search, or a model.
  struct Pending {
    Index split = 0;
    Scaling scaling;
    Index k = 0;         ///< The largest that it allows.
    List<Index> places;  ///< Of its unanswered rows, among the plan's test rows.
    Twins<> twins;
  };

  /// Whether distances depend on the training rows.
  bool varies() const { return job_.preparation.standardize || job_.data.has_missing(); }

  /// Without Standardize the means only fill gaps.
  Scaling as_prepared(Scaling scaling) const {
    if (!job_.preparation.standardize) scaling.deviation = List<double>(scaling.columns(), 1.0);
    return scaling;
  }

  std::shared_ptr<const Rows> space_of(const List<Row>& rows, const Scaling& scaling) const {
    return std::make_shared<const Rows>(distance_, points_, rows, scaling,
                                        job_.preparation.standardize, job_.executor);
  }

  /// The requested candidates, in order of k.
  List<Voter> voters(Outcome& outcome) const {
    List<Voter> asked(outcome.slots());
    for (Index slot = 0; slot < asked.size(); ++slot) {
      const Voter& candidate = candidates_[outcome.candidate(slot)];
      Index place = slot;
      for (; place > 0 && asked[place - 1].k > candidate.k; --place)
        asked[place] = asked[place - 1];
      asked[place] = Voter::of(candidate.k, candidate.vote, outcome.predictions(slot));
    }
    return asked;
  }

  Membership<> members_of(const Asked& asked, Index split) const {
    if (asked.plan.complementary()) return asked.base.without(asked.plan.test(split));
    return {job_.data, asked.plan.train(split)};
  }

  /// Answers what the shortlists can. Returns what is left, if anything.
  std::unique_ptr<Pending> read_lists(const Asked& asked, Index split, Scaling scaling) const {
    Membership<> members = members_of(asked, split);
    Index k = 0;
    for (Index slot = 0; slot < asked.outcome.slots(); ++slot) {
      const Index wanted = candidates_[asked.outcome.candidate(slot)].k;
      asked.outcome.attempt(slot, split, [&] {
        require(wanted <= members.size(), "Knn: k = ", wanted, ", but there are only ",
                members.size(), " training rows; use a smaller k");
        k = std::max(k, wanted);
      });
    }
    if (k == 0) return nullptr;
    List<Index> places = sequence(asked.plan.test(split).size(), asked.plan.offset(split));
    if (asked.lists != nullptr) {
      Set training{common_, common_->metric(scaling), std::move(members)};
      if constexpr (Rows::rescales) common_->sharpen(training, scaling, places.size(), k);
      job_.executor.for_ranges(places.size(), 256, [&](Index first, Index count) {
        Poll<Rows> poll(job_.data, asked.voters);
        for (Index i = first; i < first + count; ++i) {
          const Row row = asked.plan.test_rows()[places[i]];
          if (i + 2 < first + count)
            prefetch((*asked.lists)[asked.plan.test_rows()[places[i + 2]]].rows);
          if (poll.offer({(*points_)[row], &training, row, k, places[i]}, (*asked.lists)[row]))
            places[i] = -1;
        }
      });
      std::erase(places, -1);
    }
    if (places.empty() && !asked.outcome.wants_models()) return nullptr;
    Twins<> twins(*points_, asked.plan.test_rows(), places);
    return std::make_unique<Pending>(
        Pending{split, std::move(scaling), k, std::move(places), std::move(twins)});
  }

  /// The split's training set: in the common space, unless one of its own pays.
  std::shared_ptr<const Set> training_of(const Asked& asked, const Pending& left) const {
    const Membership<> members = members_of(asked, left.split);
    const Index queries = asked.outcome.wants_models() ? job_.data.rows() : left.places.size();
    const auto within = [&](const std::shared_ptr<const Rows>& space) {
      return Set{space, space->metric(left.scaling), members};
    };
    std::optional<Set> training;
    if (common_) training = within(common_);
    if (!common_ || !common_->suits(*training, queries, left.k))
      training = within(space_of(members.rows(), left.scaling));
    if constexpr (Rows::rescales) training->space->seat(*training, queries);
    return share_value(std::move(*training));
  }

  void write_queries(const Plan& plan, const Pending& left, const Set& training,
                     Query<Rows>* to) const {
    for (const Index place : left.places) {
      const Row row = plan.test_rows()[place];
      *to++ = {(*points_)[row], &training, row, left.k, place};
    }
  }

  /// The test rows of several splits lie closer together than those of one, so one search of the
  /// common space takes them all.
  void search_together(const Asked& asked, Span<std::unique_ptr<Pending>> splits) const {
    const Poll<Rows> poll(job_.data, asked.voters);
    const auto search_alone = [&](const Pending& left, const Set& training) {
      List<Query<Rows>> queries(left.places.size());
      write_queries(asked.plan, left, training, queries.data());
      training.space->search(queries, poll, job_.executor);
    };
    const List<Index> slots = sequence(asked.outcome.slots());
    List<std::shared_ptr<const Set>> sharing(splits.size());
    job_.executor.for_each(splits.size(), [&](Index i) {
      asked.outcome.attempt(slots, splits[i]->split, [&] {
        if constexpr (Rows::rescales) {
          if (by_products_ && !asked.outcome.wants_models()) return multiply(asked, *splits[i]);
        }
        const auto training = training_of(asked, *splits[i]);
        if (asked.outcome.wants_models()) keep_models(asked.outcome, *splits[i], training);
        if (training->space != common_) return search_alone(*splits[i], *training);
        if (!splits[i]->places.empty()) sharing[i] = training;
      });
      if (!sharing[i]) asked.finished(1);
    });
    List<Index> starts(splits.size() + 1, 0);
    for (Index i = 0; i < splits.size(); ++i)
      starts[i + 1] = starts[i] + (sharing[i] ? splits[i]->places.size() : 0);
    const Index total = starts.back();
    if (total == 0) return;
    const Index sharers = splits.size() - std::count(sharing.begin(), sharing.end(), nullptr);
    const auto answered = [&](Index count) { asked.finished(real(count * sharers) / real(total)); };
    Zeroed<Query<Rows>> queries(total, job_.executor);
    job_.executor.parallel_if(total > 4096).for_each(splits.size(), [&](Index i) {
      if (sharing[i]) write_queries(asked.plan, *splits[i], *sharing[i], &queries[starts[i]]);
    });
    const auto search_all = [&] {
      common_->search({&queries[0], total}, poll, job_.executor, answered);
    };
    if (asked.outcome.attempt(Span<Index>(), 0, search_all)) return;
    // Only the splits that are to blame for a failure may fail.
    for (Index i = 0; i < splits.size(); ++i) {
      if (!sharing[i]) continue;
      asked.outcome.attempt(slots, splits[i]->split,
                            [&] { search_alone(*splits[i], *sharing[i]); });
    }
  }

  void multiply(const Asked& asked, const Pending& left) const {
    const Membership<> members = members_of(asked, left.split);
    const ProductSearch<> search(*points_, left.scaling, members);
    job_.executor.for_ranges(left.places.size(), 60, [&](Index first, Index count) {
      search.answer(asked.plan.test_rows(), {&left.places[first], count}, left.k,
                    {job_.data, asked.voters});
    });
  }

  void keep_models(Outcome& outcome, const Pending& left,
                   const std::shared_ptr<const Set>& training) const {
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      const Voter& candidate = candidates_[outcome.candidate(slot)];
      if (candidate.k > left.k) continue;
      outcome.keep(slot, left.split,
                   std::make_shared<const KnnModel<Distance, T>>(job_.data, training, candidate.k,
                                                                 candidate.vote));
    }
  }

  Distance distance_;
  List<Voter> candidates_;
  Job<T> job_;
  std::shared_ptr<const Points<>> points_;
  Forecast forecast_;
  bool by_products_ = false;
  std::shared_ptr<const Rows> common_;
  std::optional<Set> all_;  // Every row, if there may be lists.
  typename Lists::Pointer lists_;
};

}  // namespace foldwise::detail::knn
