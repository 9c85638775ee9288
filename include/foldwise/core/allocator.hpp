#pragma once

#include <cstddef>
#include <cstdlib>

namespace foldwise::detail {

/// glibc gives freed memory back to the system once there is twice as much as the largest block
/// that it has seen freed. Each split would then fault its scratch space in anew, which can double
/// a short run. So one large block is freed first. It is never touched, and changes nothing for a
/// program that has set glibc's thresholds itself or uses another allocator.
inline void let_splits_reuse_memory() {
#if defined(__GLIBC__)
  [[maybe_unused]] static const bool done = [] {
    void* volatile block = std::malloc(std::size_t{16} << 20);  // Volatile, or the pair is elided.
    std::free(block);
    return true;
  }();
#endif
}

}  // namespace foldwise::detail
