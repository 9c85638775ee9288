#pragma once

#include <mutex>

namespace foldwise::detail {

/// False for an estimator that says so with a member `thread_safe`, static or not.
template <class E>
constexpr bool is_thread_safe(const E& estimator) {
  if constexpr (requires { estimator.thread_safe; }) {
    return estimator.thread_safe;
  } else {
    return true;
  }
}

/// Held while code that is not thread-safe runs. There is one for the whole process, because two
/// estimators may wrap the same library. The thread that has it may take it again.
class Turn {
 public:
  explicit Turn(bool needed) : taken_(needed && !held()) {
    if (!taken_) return;
    mutex().lock();
    held() = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!taken_) return;
    held() = false;
    mutex().unlock();
  }

  static bool is_mine() { return held(); }

 private:
  static std::mutex& mutex() {
    static std::mutex only;
    return only;
  }
  static bool& held() {
    thread_local bool by_this_thread = false;
    return by_this_thread;
  }

  bool taken_;
};

}  // namespace foldwise::detail
