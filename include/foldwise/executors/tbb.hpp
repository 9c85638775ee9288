#pragma once

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>

#include "foldwise/core/scheduler.hpp"

namespace foldwise {
namespace detail {

class TbbScheduler final : public Scheduler {
 public:
  explicit TbbScheduler(int threads) {
    if (threads > 0) arena_.emplace(threads);
  }

  void run(Index count, LoopBody body) override {
    // TBB would rethrow the exception that came first in time, which differs from run to run.
    std::atomic<Index> end = count;
    std::exception_ptr error;
    std::mutex mutex;
    const auto task = [&](Index i) {
      try {
        if (i < end) body(i);
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (i >= end) return;
        end = i;
        error = std::current_exception();
      }
    };
    const auto loop = [&] {
      // If the host's cancellation reached this loop, it would leave results unwritten.
      tbb::task_group_context context(tbb::task_group_context::isolated);
      // A thread that waits here must not take up an outer task, which may want a lock that it has.
      tbb::this_task_arena::isolate(
          [&] { tbb::parallel_for(Index{0}, count, task, tbb::simple_partitioner(), context); });
    };
    arena_ ? arena_->execute(loop) : loop();
    if (error) std::rethrow_exception(error);
  }

 private:
  std::optional<tbb::task_arena> arena_;
};

}  // namespace detail

/// For Options::executor: runs on oneTBB's threads, and starts none. With `threads` = 0 that is in
/// the arena of the caller, and otherwise in one of that size.
struct Tbb {
  std::shared_ptr<detail::Scheduler> operator()(int threads, bool /*nested*/) const {
    return threads == 1 ? nullptr : std::make_shared<detail::TbbScheduler>(threads);
  }
};

}  // namespace foldwise
