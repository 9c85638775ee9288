#include "foldwise/evaluate/permutation_test.hpp"

#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/report/inference_text.hpp"
#include "support/catch.hpp"
#include "support/fixed_rules.hpp"

namespace permutation_test_test {

using namespace support;
using fw::Index;
using fw::Row;

TEST_CASE("a real signal beats every permutation, on any number of threads") {
  const auto with = [](int threads) {
    return fw::permutation_test(Threshold{}, noisy_classes(), fw::KFold{}, fw::Accuracy{},
                                {.count = 39}, {.threads = threads});
  };
  const fw::PermutationTest test = with(1);
  CHECK(test.p() == 0.025);
  CHECK_THAT(test.chance_mean(), WithinAbs(0.5, 0.03));
  CHECK(test.by_chance == with(3).by_chance);
  CHECK_THAT(printed(test), mentions("p = 0.025") && mentions("0 of 39 permutations"));
  CHECK(fw::permutation_test(Threshold{}, noisy_classes(), fw::KFold{}, fw::Brier{}, {39}).p() ==
        0.025);
}

TEST_CASE("ties count against the model") {
  const auto test = fw::permutation_test(Zero{}, noisy_curve(), fw::KFold{}, fw::Mse{}, {9});
  CHECK(test.p() == 1);
  CHECK_THROWS_WITH(fw::permutation_test(Zero{}, noisy_curve(), fw::KFold{}, fw::Mse{}, {0}),
                    mentions("count = 0"));
  CHECK_THROWS_WITH(fw::permutation_test(Broken{}, noisy_classes(), fw::KFold{}, fw::Accuracy{}),
                    mentions("no fit today"));
}

TEST_CASE("tuning is repeated on each permutation, so a lucky column is no finding") {
  const fw::Grid columns{Threshold{},
                         fw::vary("column", &Threshold::column, fw::detail::sequence(20))};
  const fw::Tuned tuned{columns, fw::KFold{.folds = 2}, fw::Accuracy{}};
  int chosen_before = 0;
  int chosen_inside = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const auto data = fw::classification(normal_matrix(40, 20, seed),
                                         noisy_classes({.rows = 40, .seed = 99}).y());
    const auto finds = [&](const auto& model) {
      return fw::permutation_test(model, data, fw::KFold{.folds = 2}, fw::Accuracy{}, {9, seed})
                 .p() <= 0.1;
    };
    chosen_before += finds(columns[tuned.fit(data).choice().candidate]) ? 1 : 0;
    chosen_inside += finds(tuned) ? 1 : 0;
  }
  CHECK(chosen_before >= 6);
  CHECK(chosen_inside <= 3);
}

TEST_CASE("permutations keep the ties among targets") {
  const auto rows = fw::detail::sequence<Row>(12);
  const auto thirds = fw::detail::map(rows, [](Row i) { return i / 3; });
  const fw::Matrix x = fw::Matrix::Zero(12, 1);
  const auto donors = [](const fw::Data& data) {
    fw::Random random(2);
    return fw::detail::TargetShuffler(data).draw(random);
  };
  for (const auto& y : {thirds, rows}) {  // One target per group, and one per row.
    const auto moved = donors(fw::regression(x, y).with_groups(thirds));
    CHECK(std::ranges::is_permutation(moved, rows));
    CHECK(fw::detail::map(moved, [](Row i) { return i / 3; }) != thirds);
    for (Index i = 0; i < 12; ++i) CHECK(moved[i] / 3 == moved[i - i % 3] / 3);
  }
  const auto timed = fw::regression(x, rows).with_times(rows).with_weights(rows);
  const auto turned = donors(timed);
  CHECK(turned != rows);
  for (Index i = 1; i < 12; ++i) CHECK(turned[i] == (turned[i - 1] + 1) % 12);
  const fw::detail::WithTargetsOf<fw::Regression> shuffled(timed, turned);
  CHECK(shuffled.target()[0] == turned[0]);
  CHECK(shuffled.weights() == shuffled.target());
}

}  // namespace permutation_test_test
