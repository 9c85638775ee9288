#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "executors/entry_points.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/executors/tbb.hpp"

namespace with_tbb {
using namespace support;

/// So that tasks interleave on a machine of any size.
tbb::global_control four_threads() { return {tbb::global_control::max_allowed_parallelism, 4}; }

TEST_CASE("every entry point gives the same bits on TBB") {
  const auto allowed = four_threads();
  check_same_bits_as_one_thread({.threads = GENERATE(0, 1, 4), .executor = fw::Tbb{}});
}

TEST_CASE("fits run at once, in the arena of the caller") {
  const auto allowed = four_threads();
  std::atomic<int> started = 0;
  std::atomic<int> in_company = 0;
  std::atomic<int> in_arena = 0;
  const Watched watched{[&] {
    ++started;
    for (int i = 0; i < 10'000 && started < 2; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (started >= 2) ++in_company;
    if (tbb::this_task_arena::max_concurrency() == 3) ++in_arena;
  }};
  tbb::task_arena(3).execute(
      [&] { fw::cross_validate(watched, noisy_curve(), fw::KFold{}, {.executor = fw::Tbb{}}); });
  CHECK(in_company == 10);
  CHECK(in_arena == 10);
}

TEST_CASE("a loop on TBB throws what its lowest failing index threw") {
  const auto allowed = four_threads();
  const fw::Executor executor({.threads = 4, .executor = fw::Tbb{}});
  const auto fail_from_17 = [](fw::Index i) {
    if (i == 17) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (i >= 17) throw std::runtime_error(std::to_string(i));
  };
  CHECK_THROWS_WITH(executor.for_each(50, fail_from_17), "17");
}

TEST_CASE("a stop request ends a run on TBB, but the host's cancellation skips no fit") {
  std::stop_source source;
  CHECK_THROWS_AS(
      fw::cross_validate(Watched{[&] { source.request_stop(); }}, noisy_curve(), fw::KFold{},
                         {.stop = source.get_token(), .executor = fw::Tbb{}}),
      fw::Cancelled);
  tbb::task_group host;
  std::atomic<int> fits = 0;
  const Watched cancelling{[&] {
    host.cancel();
    ++fits;
  }};
  host.run_and_wait(
      [&] { fw::cross_validate(cancelling, noisy_curve(), fw::KFold{}, {.executor = fw::Tbb{}}); });
  CHECK(fits == 10);
}

}  // namespace with_tbb
