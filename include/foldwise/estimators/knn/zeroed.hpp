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

/// An array of default values that all threads write. The first touch of a large one's pages would
/// otherwise be much of a job's serial time.
template <class T>
  requires std::is_trivially_destructible_v<T>
class Zeroed {
 public:
  Zeroed(Index size, const Executor& executor)
      : values_(allocate(static_cast<std::size_t>(size) * sizeof(T))) {
    executor.for_ranges(size, huge_page / sizeof(T), [&](Index first, Index count) {
      std::uninitialized_value_construct_n(values_.get() + first, count);
    });
  }

  T& operator[](Index i) { return values_.get()[i]; }
  const T& operator[](Index i) const { return values_.get()[i]; }

 private:
  static constexpr std::size_t huge_page = std::size_t{1} << 21;

  struct Release {
    std::align_val_t alignment = {};
    void operator()(T* values) const { ::operator delete(values, alignment); }
  };

  /// Rows are read in no order, and in huge pages they are sooner found and sooner first touched.
  static std::unique_ptr<T, Release> allocate(std::size_t bytes) {
    const std::align_val_t alignment{bytes >= huge_page ? huge_page : 64};
    void* const memory = ::operator new(bytes, alignment);
#if defined(__linux__) && defined(MADV_HUGEPAGE)
    if (bytes >= huge_page)
      madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);  // Only advice.
#endif
    return {static_cast<T*>(memory), Release{alignment}};
  }

  std::unique_ptr<T, Release> values_;
};

}  // namespace foldwise::detail::knn
