#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "foldwise/core/executor.hpp"

namespace foldwise::detail::knn {

/// An array of default values that all threads write. The first touch of a large one's pages would
/// otherwise be much of a job's serial time.
template <class T>
  requires std::is_trivially_destructible_v<T>
class Zeroed {
 public:
  Zeroed(Index size, const Executor& executor)
      : values_(std::allocator<T>().allocate(static_cast<std::size_t>(size)), Release{size}) {
    executor.for_ranges(size, (1 << 19) / sizeof(T), [&](Index first, Index count) {
      std::uninitialized_value_construct_n(values_.get() + first, count);
    });
  }

  T& operator[](Index i) { return values_.get()[i]; }
  const T& operator[](Index i) const { return values_.get()[i]; }

 private:
  struct Release {
    Index size = 0;
    void operator()(T* values) const {
      std::allocator<T>().deallocate(values, static_cast<std::size_t>(size));
    }
  };

  std::unique_ptr<T, Release> values_;
};

}  // namespace foldwise::detail::knn
