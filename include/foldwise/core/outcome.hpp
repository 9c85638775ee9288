#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/model.hpp"
#include "foldwise/core/plan.hpp"

namespace foldwise {

/// Why a candidate has no model on a split.
struct Failure {
  Index split = 0;
  std::string reason;
  bool bad_input = false;  ///< The fit threw InvalidArgument.

  /// The same failure, in a plan that numbers its split otherwise.
  Failure on_split(Index number) const { return {number, reason, bad_input}; }
  std::string text() const { return where() + reason; }

  /// Throws the kind of error that the fit threw, with `context` before the reason.
  [[noreturn]] void raise(const std::string& context = "") const {
    if (bad_input) throw InvalidArgument(context + reason);
    throw FitError(context + reason);
  }
  /// Throws it as the failure of `who`, naming the split.
  [[noreturn]] void raise_for(const std::string& who) const { raise(who + " " + where()); }

 private:
  std::string where() const { return detail::text("failed on split ", split, ": "); }
};

/// What a search inside a split chose.
struct Choice {
  Index candidate = 0;                  ///< Its place in the grid.
  std::string label = {};               ///< Such as "k=5".
  double score = detail::not_a_number;  ///< What it won with: optimistic, so not an estimate.
  List<std::string> failures = {};      ///< The candidates that could not be fitted, and why.
};

/// Which of the prepared candidates to fit, and what to keep of each.
struct Request {
  List<Index> candidates = {};
  List<Outputs> outputs = {};  ///< One per entry of `candidates`.
  bool models = false;
};

/// Where the answers to a Request on a Plan go. A slot is a place in the request's candidates.
/// Threads may write to different splits or slots at once.
class Outcome {
 public:
  Outcome(const Plan& plan, Index classes, Request request)
      : request_(std::move(request)),
        classes_(classes),
        splits_(plan.size()),
        models_(request_.models ? slots() * splits_ : 0) {
    for (const Outputs outputs : request_.outputs) {
      predictions_.emplace_back(plan.test_rows().size(), classes, outputs);
    }
  }

  const Request& request() const { return request_; }
  Index slots() const { return request_.candidates.size(); }
  Index candidate(Index slot) const { return request_.candidates[slot]; }
  bool wants_models() const { return request_.models; }

  /// A row per entry of the plan's test_rows().
  Predictions& predictions(Index slot) { return predictions_[slot]; }
  const Predictions& predictions(Index slot) const { return predictions_[slot]; }

  void keep(Index slot, Index split, ModelPointer model) {
    if (wants_models()) models_[slot * splits_ + split] = std::move(model);
  }
  const ModelPointer& model(Index slot, Index split) const {
    return models_[slot * splits_ + split];
  }
  /// Replaces each kept model by wrap(model).
  void wrap_models(const std::function<ModelPointer(const ModelPointer&)>& wrap) {
    for (ModelPointer& model : models_) {
      if (model) model = wrap(model);
    }
  }

  void choose(Index slot, Index split, Choice choice) {
    const std::lock_guard lock(*mutex_);
    choices_[{slot, split}] = std::move(choice);
  }
  /// One per split, or none if the candidate makes no choice.
  List<Choice> choices(Index slot) const {
    List<Choice> found;
    const auto end = choices_.lower_bound({slot + 1, 0});
    for (auto at = choices_.lower_bound({slot, 0}); at != end; ++at) found.push_back(at->second);
    return found;
  }

  void fail(Index slot, const Failure& failure) {
    const std::lock_guard lock(*mutex_);
    failures_.emplace(Key{slot, failure.split}, failure);
  }
  /// The slot's failure on its first split that failed, from `split` on, or null.
  const Failure* failure(Index slot, Index split = 0) const {
    const std::lock_guard lock(*mutex_);
    const auto first = failures_.lower_bound({slot, split});
    return first != failures_.end() && first->first.first == slot ? &first->second : nullptr;
  }
  bool failed(Index slot, Index split) const {
    const Failure* first = failure(slot, split);
    return first != nullptr && first->split == split;
  }

  /// Runs `fit`. If it throws, that is a failure of `failing` on this split and not of the run.
  template <std::invocable Fit>
  bool attempt(Span<Index> failing, Index split, const Fit& fit) {
    try {
      fit();
      return true;
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      const bool bad_input = dynamic_cast<const InvalidArgument*>(&error) != nullptr;
      for (const Index slot : failing) fail(slot, {split, error.what(), bad_input});
      return false;
    }
  }
  template <std::invocable Fit>
  bool attempt(Index slot, Index split, const Fit& fit) {
    return attempt(Span<Index>(&slot, 1), split, fit);
  }

  /// Calls fit(split) for every split on the executor. A throw fails every slot on that split.
  template <std::invocable<Index> Fit>
  void for_each_split(const Executor& executor, const Fit& fit) {
    const List<Index> every_slot = detail::sequence(slots());
    executor.for_ranges(splits_, detail::divide_up(splits_, 4096), [&](Index first, Index count) {
      for (Index split = first; split < first + count; ++split) {
        attempt(every_slot, split, [&] { fit(split); });
      }
      finished(detail::real(count));
    });
  }

  /// Tells whoever watches the run that `splits` more splits' worth of work is done.
  void finished(double splits) const {
    if (on_finished_) on_finished_(splits);
  }
  void watch(std::function<void(double)> on_finished) { on_finished_ = std::move(on_finished); }
  /// Counts the progress of `part`, which has some of this outcome's slots, as its own.
  void pass_on_progress(Outcome& part) const {
    const double share = detail::real(part.slots()) / detail::real(slots());
    part.watch([this, share](double splits) { finished(splits * share); });
  }

  /// An empty outcome on another plan, to be taken back with `merge`.
  Outcome part(const Plan& plan, Request request) const {
    return {plan, classes_, std::move(request)};
  }
  Outcome part(const Plan& plan, const List<Index>& kept_slots) const {
    return part(plan,
                Request{detail::map(kept_slots, [&](Index slot) { return candidate(slot); }),
                        detail::map(kept_slots, [&](Index slot) { return request_.outputs[slot]; }),
                        request_.models});
  }

  /// Takes in `source`, whose splits are `splits` of `plan` and whose slots are `into`.
  void merge(const Outcome& source, const Plan& plan, Span<Index> splits, Span<Index> into) {
    for (Index slot = 0; slot < into.size(); ++slot) {
      Index from = 0;
      for (Index split = 0; split < splits.size(); ++split) {
        const Index count = plan.test(splits[split]).size();
        predictions(into[slot])
            .copy_rows(plan.offset(splits[split]), source.predictions(slot), from, count);
        from += count;
        if (wants_models()) keep(into[slot], splits[split], source.model(slot, split));
      }
    }
    for (const auto& [key, choice] : source.choices_) {
      choose(into[key.first], splits[key.second], choice);
    }
    for (const auto& [key, failure] : source.failures_) {
      fail(into[key.first], failure.on_split(splits[key.second]));
    }
  }

 private:
  using Key = std::pair<Index, Index>;  // Slot and split.

  Request request_;
  Index classes_;
  Index splits_;
  List<Predictions> predictions_;
  List<ModelPointer> models_;
  std::map<Key, Choice> choices_;
  std::map<Key, Failure> failures_;
  std::function<void(double)> on_finished_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

}  // namespace foldwise
