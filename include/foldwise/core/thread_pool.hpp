#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>

#include "foldwise/core/list.hpp"
#include "foldwise/core/scheduler.hpp"

namespace foldwise::detail {

/// Runs loops on std::jthreads, which start when first needed. Loops may nest: a thread that waits
/// for its loop to end helps with the loops opened since.
class ThreadPool final : public Scheduler {
 public:
  explicit ThreadPool(int threads) : threads_(threads) {}
  ~ThreadPool() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    announce();
  }

  void run(Index count, LoopBody body) override {
    std::unique_lock lock(mutex_);
    while (workers_.size() < std::min<Index>(threads_ - 1, busy_ + count - 1)) {
      workers_.emplace_back([this] { serve(); });
    }
    Loop loop{.body = &body, .end = count, .age = ++opened_};
    open_.push_back(&loop);
    announce();
    while (loop.next < loop.end) step(loop, lock);
    while (loop.running > 0) help_or_wait(loop.age, lock);
    std::erase(open_, &loop);
    if (loop.error) std::rethrow_exception(loop.error);
  }

 private:
  struct Loop {
    const LoopBody* body = nullptr;
    Index end = 0;  ///< Falls to the index of a call that throws.
    Index age = 0;
    Index next = 0;
    Index running = 0;
    std::exception_ptr error = nullptr;
  };
  using Lock = std::unique_lock<std::mutex>;

  void serve() {
    Lock lock(mutex_);
    while (!closing_) help_or_wait(0, lock);
  }

  void step(Loop& loop, Lock& lock) {
    const Index index = loop.next++;
    ++loop.running;
    ++busy_;
    lock.unlock();
    std::exception_ptr error;
    try {
      (*loop.body)(index);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --busy_;
    if (error && index < loop.end) {
      loop.end = index;
      loop.error = std::move(error);
    }
    if (--loop.running == 0 && loop.next >= loop.end) announce();
  }

  void help_or_wait(Index younger_than, Lock& lock) {
    for (Loop* loop : open_) {
      if (loop->age > younger_than && loop->next < loop->end) return step(*loop, lock);
    }
    const std::uint32_t seen = events_.load();
    lock.unlock();
    // A solver opens its next loop within microseconds, sooner than a sleeping thread wakes.
    for (int spin = 0; spin < 200 && events_.load() == seen; ++spin) std::this_thread::yield();
    events_.wait(seen);
    lock.lock();
  }

  void announce() {
    ++events_;
    events_.notify_all();
  }

  int threads_;
  std::mutex mutex_;
  std::atomic<std::uint32_t> events_ = 0;
  List<Loop*> open_;
  Index opened_ = 0;
  Index busy_ = 0;
  bool closing_ = false;
  List<std::jthread> workers_;  // Last, so that the threads end before what they use.
};

}  // namespace foldwise::detail
