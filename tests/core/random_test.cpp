#include "foldwise/core/random.hpp"

#include <map>

#include "support/catch.hpp"
#include "support/data.hpp"

namespace random_test {
using namespace support;

TEST_CASE("each seed and task has a stream of its own", "[random]") {
  const double first = fw::Random(1, 2).uniform();
  CHECK(fw::Random(1, 2).uniform() == first);
  CHECK(fw::Random(2, 1).uniform() != first);
  CHECK(fw::Random(1, 3).uniform() != first);
  CHECK(fw::Random(1 + (std::uint64_t{1} << 32), 2).uniform() != first);
}

TEST_CASE("every order is as likely after a shuffle", "[random]") {
  fw::Random random(3);
  std::map<int, int> counts;
  for (int draw = 0; draw < 6000; ++draw) {
    fw::List<int> values{1, 2, 3};
    random.shuffle(values);
    ++counts[values[0] * 10 + values[1]];
  }
  REQUIRE(counts.size() == 6);
  for (const auto& count : counts) CHECK_THAT(count.second, WithinAbs(1000, 100));  // 3.5 sigma.
}

}  // namespace random_test
