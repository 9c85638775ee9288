#pragma once

#include <exception>
#include <functional>

#include "foldwise/core/function_ref.hpp"
#include "foldwise/core/types.hpp"

namespace foldwise {

class Data;
class Outcome;
class Plan;

/// What a sharing hook returns. It fits the requested candidates on each split of a plan and
/// writes the predictions for the test rows. It may be called many times, and by several threads.
using Work = std::function<void(const Plan&, Outcome&)>;

namespace detail {

/// What the fits of a Work have in common, and so where it can be cut without changing a bit.
enum class Sharing {
  none,           ///< Each candidate on each split is a fit of its own.
  within_splits,  ///< Candidates share, but no split's answer depends on which others are asked.
  across_splits,
  as_parts,  ///< As the estimators inside it. Any that it prepares later may share across splits.
  as_steps,  ///< As the estimators inside it. Any that it prepares later see a single split.
};

/// Carries what the user's callback threw past the hooks, which would take it for a failed fit.
struct CallbackError {
  std::exception_ptr error;
};

using LoopBody = FunctionRef<void(Index)>;

/// What stands behind an Executor: our threads, a host's pool, or several processes.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  /// Calls body(0..count-1). Loops may nest. If calls throw, rethrows what the lowest index threw.
  virtual void run(Index count, LoopBody body) = 0;
  virtual bool has_threads() const { return true; }

  // The rest concerns a scheduler of several processes.

  /// Whether other processes are making the very calls that this thread is making.
  virtual bool in_step() const { return false; }
  /// Calls `check`. Processes that are in step all throw if one of them does.
  virtual void agree(FunctionRef<void()> check) { check(); }
  /// The Work that `prepare` makes, or one that deals its fits out among the processes.
  virtual Work place(Sharing /*sharing*/, const Data& /*data*/, FunctionRef<Work()> prepare) {
    return prepare();
  }
};

}  // namespace detail
}  // namespace foldwise
