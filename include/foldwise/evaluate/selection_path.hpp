#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "foldwise/evaluate/choose.hpp"

namespace foldwise {

enum class Direction { forward, backward };

/// One move of a sequential selection.
struct SelectionStep {
  Index column = -1;         ///< Added or removed. -1 for the start of a backward search.
  List<Index> columns = {};  ///< Those kept after the move, ascending.
  double score = detail::not_a_number;  ///< What it won with: optimistic, so not an estimate.
};

namespace detail {

/// The greedy search of one training set, a step at a time. It fits nothing itself.
class SelectionPath {
 public:
  SelectionPath(Direction direction, const Schema& schema, double loss_sign, std::string metric)
      : forward_(direction == Direction::forward),
        schema_(&schema),
        loss_sign_(loss_sign),
        metric_(std::move(metric)) {}

  const List<SelectionStep>& steps() const { return steps_; }
  const std::optional<Failure>& failure() const { return failure_; }
  const List<std::string>& failed_moves() const { return failed_moves_; }

  /// The moves open now, without their scores.
  List<SelectionStep> moves() const {
    if (steps_.empty() && !forward_) return {{-1, sequence(schema_->columns())}};
    const List<Index> kept = steps_.empty() ? List<Index>{} : steps_.back().columns;
    List<SelectionStep> open;
    for (Index j = 0; j < schema_->columns(); ++j) {
      List<Index> next = kept;
      if ((std::erase(next, j) > 0) == forward_) continue;
      if (forward_) next.insert(std::ranges::lower_bound(next, j), j);
      open.push_back({j, std::move(next)});
    }
    return open;
  }

  /// Takes the best of moves(), and the lowest column of equals. There is a trial per move.
  void advance(const List<Trial>& trials) {
    const List<SelectionStep> open = moves();
    const auto labels = map(open, [&](const SelectionStep& move) {
      if (move.column < 0) return text("every column");
      return text(forward_ ? "adding " : "removing ", schema_->features[move.column].name);
    });
    try {
      const Choice choice = choose(trials, labels, loss_sign_, Rule::best, metric_);
      steps_.push_back(open[choice.candidate]);
      steps_.back().score = choice.score;
      failed_moves_.append(choice.failures);
    } catch (const InvalidArgument& error) {
      failure_ = Failure{0, error.what(), true};
    } catch (const FitError& error) {
      failure_ = Failure{0, error.what(), false};
    }
  }

  /// The step that has `features` columns or, for 0, the last that pays. Nothing if the search has
  /// not come that far.
  std::optional<Index> end(Index features) const {
    for (Index i = 0; i < steps_.size(); ++i) {
      const Index size = steps_[i].columns.size();
      if (size == features) return i;
      if (features > 0) continue;
      const bool last = i + 1 == steps_.size();
      if (last ? failure_ || size == (forward_ ? schema_->columns() : 1) : !pays(i + 1)) return i;
    }
    return std::nullopt;
  }

 private:
  /// Of equal scores, the one with fewer columns wins.
  bool pays(Index step) const {
    const double before = loss_sign_ * steps_[step - 1].score;
    const double after = loss_sign_ * steps_[step].score;
    const double tie = tie_width(before);
    return forward_ ? after < before - tie : after <= before + tie;
  }

  bool forward_;
  const Schema* schema_;
  double loss_sign_;
  std::string metric_;
  List<SelectionStep> steps_;
  std::optional<Failure> failure_;
  List<std::string> failed_moves_;
};

/// Scores one subset of the columns on the training rows of each of some splits.
using TrySubset = std::function<List<Trial>(const List<Index>& columns, const List<Index>& splits)>;

/// Advances every split's path until each of the `wanted` sizes has its end. The paths move in
/// step, so a subset that several of them try is prepared once.
inline void walk(List<SelectionPath>& paths, const List<Index>& wanted, const TrySubset& try_subset,
                 const Executor& executor, const std::function<void()>& after_step) {
  struct Asked {
    List<Index> splits;
    List<Trial*> answers;
  };
  for (;; after_step()) {
    std::map<List<Index>, Asked> asked;
    List<List<Trial>> trials(paths.size());
    for (Index split = 0; split < paths.size(); ++split) {
      const SelectionPath& path = paths[split];
      const auto ended = [&](Index features) { return path.end(features).has_value(); };
      if (path.failure() || std::ranges::all_of(wanted, ended)) continue;
      const List<SelectionStep> moves = path.moves();
      trials[split].resize(moves.size());
      for (Index i = 0; i < moves.size(); ++i) {
        Asked& subset = asked[moves[i].columns];
        subset.splits.push_back(split);
        subset.answers.push_back(&trials[split][i]);
      }
    }
    if (asked.empty()) return;
    const auto subsets = map(asked, [](const auto& entry) { return &entry; });
    executor.for_each(subsets.size(), [&](Index i) {
      const auto& [columns, subset] = *subsets[i];
      List<Trial> scored = try_subset(columns, subset.splits);
      for (Index k = 0; k < scored.size(); ++k) *subset.answers[k] = std::move(scored[k]);
    });
    for (Index split = 0; split < paths.size(); ++split) {
      if (!trials[split].empty()) paths[split].advance(trials[split]);
    }
  }
}

}  // namespace detail
}  // namespace foldwise
