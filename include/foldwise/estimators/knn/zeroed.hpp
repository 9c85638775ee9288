#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "foldwise/core/executor.hpp"

namespace foldwise::detail::knn {

/// Raw memory, in huge pages if it is large. Rows are read in no order, and there they are sooner
/// found and sooner first touched.
class Pages {
 public:
  static constexpr std::size_t huge = std::size_t{1} << 21;

  explicit Pages(std::size_t bytes)
      : alignment_{bytes >= huge ? huge : 64}, memory_(::operator new(bytes, alignment_)) {
#if defined(__linux__) && defined(MADV_HUGEPAGE)
    if (bytes >= huge) madvise(memory_, bytes / huge * huge, MADV_HUGEPAGE);  // Only advice.
#endif
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { ::operator delete(memory_, alignment_); }

  void* data() const { return memory_; }

 private:
  std::align_val_t alignment_ = {};
  void* memory_ = nullptr;
};

/// An array of default values that all threads write. The first touch of a large one's pages would
/// otherwise be much of a job's serial time.
template <class T>
  requires std::is_trivially_destructible_v<T>
class Zeroed {
 public:
  Zeroed(Index size, const Executor& executor)
      : pages_(static_cast<std::size_t>(size) * sizeof(T)) {
    executor.for_ranges(size, Pages::huge / sizeof(T), [&](Index first, Index count) {
      std::uninitialized_value_construct_n(&(*this)[first], count);
    });
  }

  T& operator[](Index i) { return static_cast<T*>(pages_.data())[i]; }
  const T& operator[](Index i) const { return static_cast<const T*>(pages_.data())[i]; }

 private:
  Pages pages_;
};

}  // namespace foldwise::detail::knn
