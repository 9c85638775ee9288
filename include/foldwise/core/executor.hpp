#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <type_traits>
#include <utility>

#include "foldwise/core/allocator.hpp"
#include "foldwise/core/errors.hpp"
#include "foldwise/core/options.hpp"
#include "foldwise/core/thread_pool.hpp"
#include "foldwise/core/turn.hpp"

namespace foldwise {

/// Runs the loops of one job. Callers cut work into tasks by its size alone and store results by
/// index, which is why the number of threads never changes a bit.
class Executor {
 public:
  /// Runs everything on the calling thread.
  Executor() = default;

  explicit Executor(const Options& options) : stop_(options.stop) {
    detail::require(options.threads >= 0, "Options: threads = ", options.threads,
                    ", but it must be 0 (one per core) or more");
    detail::let_splits_reuse_memory();
    if (options.executor) {
      scheduler_ = options.executor(options.threads, inside_task());
      return;
    }
    // A run started by a user's estimator inside another run finds the cores already taken.
    static const int cores = static_cast<int>(std::thread::hardware_concurrency());
    const int automatic = inside_task() ? 1 : cores;
    const int threads = options.threads > 0 ? options.threads : automatic;
    if (threads > 1) scheduler_ = std::make_shared<detail::ThreadPool>(threads);
  }

  /// Calls body(0), ..., body(count - 1), in any order and perhaps at once. Calls may nest.
  template <std::invocable<Index> Body>
  void for_each(Index count, const Body& body) const {
    run(count, body);
  }

  /// Calls body(first, size) on consecutive ranges of at most `grain` that cover 0..count-1.
  template <std::invocable<Index, Index> Body>
  void for_ranges(Index count, Index grain, const Body& body) const {
    for_each(detail::divide_up(count, grain),
             [&](Index i) { body(i * grain, std::min(grain, count - i * grain)); });
  }

  /// This executor, or one without threads for work too small to hand out.
  Executor parallel_if(bool worthwhile) const {
    Executor chosen;
    chosen.stop_ = stop_;
    if (worthwhile) chosen.scheduler_ = scheduler_;
    return chosen;
  }

  /// Other threads would wait for a Turn that this one has, or run what it protects.
  bool has_threads() const {
    return scheduler_ && scheduler_->has_threads() && !detail::Turn::is_mine();
  }

  /// Calls `action`. If it throws in one of several processes, this throws in all.
  void agree(detail::FunctionRef<void()> action) const {
    scheduler_ ? scheduler_->agree(action) : action();
  }

  void check_stop() const {
    agree([&] {
      if (stop_.stop_requested()) throw Cancelled();
    });
  }

  /// The Work that `prepare` makes, dealt out among processes if there are several.
  Work place(detail::Sharing sharing, const Data& data, detail::FunctionRef<Work()> prepare) const {
    return scheduler_ ? scheduler_->place(sharing, data, prepare) : prepare();
  }

 private:
  void run(Index count, detail::LoopBody body) const {
    const auto task = [&](Index i) {
      // Processes in step stop together, at their next exchange.
      if (stop_.stop_requested() && !(scheduler_ && scheduler_->in_step())) throw Cancelled();
      const TaskScope scope;
      body(i);
    };
    if (count > 1 && has_threads()) return scheduler_->run(count, task);
    for (Index i = 0; i < count; ++i) task(i);
  }

  static bool& inside_task() {
    thread_local bool inside = false;
    return inside;
  }

  struct TaskScope {
    bool before = std::exchange(inside_task(), true);
    ~TaskScope() { inside_task() = before; }
  };

  std::shared_ptr<detail::Scheduler> scheduler_;
  std::stop_token stop_;
};

namespace detail {

/// Returns body(the executor that `options` asks for). A function that takes Options runs all of a
/// user's code in here, resamplers and metrics too, so that processes all return or all throw.
template <std::invocable<const Executor&> Body>
auto with_executor(const Options& options, const Body& body) {
  const Executor executor(options);
  std::optional<std::invoke_result_t<const Body&, const Executor&>> result;
  executor.agree([&] { result.emplace(body(executor)); });
  return std::move(*result);
}

}  // namespace detail
}  // namespace foldwise
