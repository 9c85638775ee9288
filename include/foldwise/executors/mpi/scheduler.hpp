#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/executors/mpi/message.hpp"
#include "foldwise/executors/mpi/team.hpp"

namespace foldwise::detail {

/// Every rank runs the whole program in step, with its loops in order. At the outermost Work that
/// can be cut without changing a bit, the ranks part, each does its tasks, and all get all answers.
/// With more ranks than tasks, a task goes to a team, which stays in step until a Work further in.
class MpiScheduler final : public Scheduler, public std::enable_shared_from_this<MpiScheduler> {
 public:
  MpiScheduler(MPI_Comm communicator, int threads) : everyone_(communicator) {
    if (threads > 1) pool_.emplace(threads);
  }

  void run(Index count, LoopBody body) override {
    if (has_threads()) return pool_->run(count, body);
    for (Index i = 0; i < count; ++i) body(i);
  }
  bool has_threads() const override { return pool_ && !in_step(); }
  bool in_step() const override { return std::this_thread::get_id() == caller_ && team_; }

  void agree(FunctionRef<void()> check) override {
    if (!in_step()) return check();
    team_->meet(checking, [&] {
      check();
      return std::string();
    });
  }

  Work place(Sharing sharing, const Data& data, FunctionRef<Work()> prepare) override {
    if (!in_step()) return prepare();
    const Index works_before = works_;
    const Index uncut_before = uncut_;
    Placed placed{.composite = sharing == Sharing::as_parts || sharing == Sharing::as_steps,
                  .by_slot = sharing == Sharing::none};
    {
      const Joining joining(*this, placed.composite ? team_ : nullptr);
      placed.work = prepare();
    }
    const bool parts_unseen = sharing == Sharing::as_parts && works_ == works_before;
    if (sharing == Sharing::across_splits || parts_unseen) ++uncut_;
    ++works_;
    placed.by_split = uncut_ == uncut_before;
    placed.subject = mix(mix(0, data.x()), data.target());
    return [self = shared_from_this(), placed](const Plan& plan, Outcome& outcome) {
      self->answer(placed, plan, outcome);
    };
  }

 private:
  using Subject = Team::Subject;
  static constexpr Subject checking = Subject{1} << 32;

  struct Placed {
    Work work = nullptr;
    bool composite = false;  ///< There are Works inside it, which a team may deal out in turn.
    bool by_slot = false;
    bool by_split = false;
    Subject subject = 0;
  };

  /// Puts this rank in step with another team or, given none, on its own.
  struct Joining {
    Joining(MpiScheduler& scheduler, Team* team)
        : current(scheduler.team_), before(std::exchange(current, team)) {}
    ~Joining() { current = before; }
    Team*& current;
    Team* before;
  };

  /// One split, for one slot or for all. Splits run fastest, so that costly candidates are spread.
  struct Piece {
    Piece(const Placed& placed, Index task, const Plan& whole, const Outcome& all)
        : splits{task % whole.size()},
          slots(placed.by_slot ? List<Index>{task / whole.size()} : sequence(all.slots())),
          plan(whole.select(splits)),
          outcome(all.part(plan, slots)) {}
    List<Index> splits, slots;
    Plan plan;
    Outcome outcome;
  };

  static Subject mix(Subject subject, const auto& values) {
    const auto bytes = bytes_of(values.data(), std::ssize(values));
    return subject * golden_bits + std::hash<std::string_view>()(bytes);
  }

  void answer(const Placed& placed, const Plan& plan, Outcome& outcome) {
    if (!in_step()) return placed.work(plan, outcome);
    Subject subject = mix(mix(placed.subject, plan.test_rows()), outcome.request().candidates);
    subject = mix(subject, List<Index>{plan.size(), outcome.wants_models()});
    const Index tasks = plan.size() * (placed.by_slot ? outcome.slots() : 1);
    // A model cannot be sent, so every rank that wants one must fit it.
    if (placed.by_split && !outcome.wants_models() && tasks > (placed.composite ? 1 : 0)) {
      deal(placed, tasks, subject, plan, outcome);
    } else {
      repeat(placed, subject, plan, outcome);
    }
  }

  /// Every rank of the team answers everything. What failed on one has failed on all.
  void repeat(const Placed& placed, Subject subject, const Plan& plan, Outcome& outcome) {
    const List<std::string> said = team_->meet(subject, [&] {
      const Joining joining(*this, placed.composite ? team_ : nullptr);
      placed.work(plan, outcome);
      MessageWriter message;
      message.put_failures(outcome);
      return message.finish();
    });
    for (const std::string& words : said) MessageReader(words).take_failures(outcome);
  }

  /// Deals the tasks like cards. Rank r has hand r % hands, and the first rank of a hand reports.
  void deal(const Placed& placed, Index tasks, Subject subject, const Plan& plan,
            Outcome& outcome) {
    Team& team = *team_;
    const int hands = static_cast<int>(std::min<Index>(tasks, team.size()));
    const int hand = team.rank() % hands;
    const bool reports = team.rank() < hands;
    const List<std::string> said = team.meet(subject, [&] {
      std::optional<Team> crew;
      if (placed.composite && hands < team.size()) crew.emplace(team, hand, subject);
      const Joining joining(*this, crew && crew->size() > 1 ? &*crew : nullptr);
      List<std::string> answers(reports || crew ? divide_up(tasks - hand, hands) : 0);
      run(answers.size(), [&](Index i) {
        Piece piece(placed, hand + i * hands, plan, outcome);
        // Progress is this rank's own, as a share of the whole.
        const double share = real(plan.size()) / real(answers.size());
        piece.outcome.watch([&](double splits) { outcome.finished(splits * share); });
        in_step() ? repeat(placed, subject, piece.plan, piece.outcome)
                  : placed.work(piece.plan, piece.outcome);
        MessageWriter message;
        message.put_split(piece.outcome);
        answers[i] = message.finish();
      });
      return reports ? join(answers, "") : std::string();
    });
    for (int rank = 0; rank < hands; ++rank) {
      MessageReader message(said[rank]);
      for (Index task = rank; task < tasks; task += hands) {
        Piece piece(placed, task, plan, outcome);
        message.take_split(piece.outcome);
        outcome.merge(piece.outcome, plan, piece.splits, piece.slots);
      }
    }
  }

  Team everyone_;
  std::optional<ThreadPool> pool_;
  std::thread::id caller_ = std::this_thread::get_id();  ///< Only it calls MPI, or reads `team_`.
  Team* team_ = &everyone_;                              ///< Null while this rank is on its own.
  Index works_ = 0;                                      ///< How many have been placed,
  Index uncut_ = 0;  ///< and how many of them cannot be cut by split.
};

}  // namespace foldwise::detail
