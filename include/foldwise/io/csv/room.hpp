#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace foldwise::detail::csv {

/// Reserves room in a string or list for `count` elements that are about to be written. The page
/// faults of fresh memory are a third of reading a file, and Linux serves them quicker in one call.
template <class Container>
void make_room(Container& container, decltype(container.size()) count) {
  container.reserve(count);
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t page = 4096;
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(container[0]);
  if (bytes < 32 * page) return;
  char* const first = reinterpret_cast<char*>(container.data());
  const std::size_t skipped = page - reinterpret_cast<std::uintptr_t>(first) % page;
  madvise(first + skipped, (bytes - skipped) / page * page, MADV_POPULATE_WRITE);  // Only advice.
#endif
}

}  // namespace foldwise::detail::csv
