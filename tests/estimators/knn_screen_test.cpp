#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/evaluate/engine.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "foldwise/resample/kfold.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/catch.hpp"
#include "support/compare.hpp"
#include "support/variants.hpp"

// The Euclidean search rules rows out by bounds, and settles votes without measuring. Here it meets
// a search that measures every row.
namespace knn_screen_test {
using namespace support;
using namespace fw::detail::knn;
using fw::detail::Ints, fw::detail::Shorts, fw::detail::map, fw::detail::sequence;

struct EveryRow {
  double operator()(fw::Span<double> a, fw::Span<double> b) const { return fw::Euclidean{}(a, b); }
};

using Classes = fw::Dataset<fw::Classification>;

template <class Distance>
fw::Outcome answers(const Classes& data, const fw::Plan& plan, const fw::List<fw::Index>& ks,
                    bool standardize, fw::Outputs outputs, fw::Demand demand = {},
                    int threads = 1) {
  const auto candidates = map(ks, [](fw::Index k) { return fw::BasicKnn<Distance>{k}; });
  const auto prepared =
      fw::Prepared::of(fw::Span<fw::BasicKnn<Distance>>(candidates),
                       fw::Job<fw::Classification>{data,
                                                   fw::Executor({.threads = threads}),
                                                   demand,
                                                   {.standardize = standardize, .impute = true}});
  return fw::detail::run(prepared, plan, prepared.request(outputs));
}

/// With and without shortlists, and with and without probabilities, which need every vote.
void check_against_every_row(const Classes& data, const fw::Plan& plan, bool standardize) {
  for (const auto& ks : {fw::List<fw::Index>{1, 2, 5}, {3, 4, 11, 12, 30}}) {
    const auto expected = answers<EveryRow>(data, plan, ks, standardize, fw::Outputs::all());
    for (const int mode : {0, 1, 2, 3}) {
      const fw::Demand demand = mode < 2 ? fw::Demand{} : fw::Demand{60, 10 * data.rows()};
      const fw::Outputs outputs{.probabilities = mode % 2 == 1};
      const auto actual = answers<fw::Euclidean>(data, plan, ks, standardize, outputs, demand);
      for (fw::Index slot = 0; slot < ks.size(); ++slot) {
        CAPTURE(plan.name(), standardize, mode, ks[slot]);
        REQUIRE(actual.failure(slot) == nullptr);
        const fw::Predictions& found = actual.predictions(slot);
        CHECK(difference(found.values, expected.predictions(slot).values) == 0);
        if (!outputs.probabilities) continue;
        CHECK(difference(found.probabilities, expected.predictions(slot).probabilities) <= 1e-8);
      }
    }
  }
}

Classes awkward(const std::string& kind) {
  const fw::Index columns = kind == "wide" ? 131 : kind == "sparse" ? 21 : 3;
  const Classes base =
      noisy_classes({.rows = columns > 3 ? 151 : 401, .columns = columns, .classes = 3});
  fw::Matrix x = normal_matrix(base.rows(), columns, 3);
  x.col(0) += 2 * base.target();
  if (kind == "sparse") x = (x.array() - 1).max(0.0);
  if (kind == "heavy tails") x = x.array() / normal_matrix(x.rows(), columns, 4).array();
  if (kind == "outliers") x.col(1).segment(1, 6) = numbers({1e6, 2e6, 3e6, -1e3, -2e3, 40});
  if (kind == "one row differs")
    x.col(1) = tabulate(x.rows(), [](int i) { return i == 6 ? 3 : 0; });
  if (kind == "equal rows") x = (x / 7).array().round();
  if (kind == "below the lattice")
    x.col(1) = tabulate(x.rows(), [](int i) { return i % 9 == 0; }) * 1e5;
  return kind == "gaps" ? with_gaps(with_x(base, x)) : with_x(base, x);
}

TEST_CASE("screened neighbours vote as those of a full search do", "[knn]") {
  const std::string kind = GENERATE("plain", "wide", "sparse", "heavy tails", "outliers", "gaps",
                                    "one row differs", "equal rows", "below the lattice");
  CAPTURE(kind);
  const Classes data = awkward(kind);
  for (const bool standardize : {false, true}) {
    check_against_every_row(data, fw::KFold{.folds = 4}.plan(data, data.all_rows()), standardize);
  }
  check_against_every_row(data, fw::Bootstrap{.draws = 1}.plan(data, data.all_rows()), true);
  check_against_every_row(data, fw::LeaveOneOut{}.plan(data, data.all_rows()).select(sequence(9)),
                          true);
  check_against_every_row(data, fw::Plan::single(sequence<fw::Row>(40), sequence<fw::Row>(60, 40)),
                          true);
}

/// Many columns, of kinds that strain a bound or a product.
Classes broad(const std::string& kind, fw::Index rows, fw::Index columns) {
  const Classes base = noisy_classes({.rows = rows, .columns = 2, .classes = 3});
  fw::Matrix x = normal_matrix(rows, columns, 3);
  if (kind == "heavy tails") x = x.array() / normal_matrix(rows, columns, 4).array();
  if (kind == "offset") x.array() += 1.7e9;
  if (kind == "far clumps") x.colwise() += tabulate(rows, [](int i) { return i % 2 * 1e7; });
  if (kind == "equal rows") x.bottomRows(rows / 2).rowwise() = x.row(1).eval();
  if (kind == "ties") x = x.array().sign();
  if (kind == "one row differs") x.col(1) = tabulate(rows, [](int i) { return i == 6 ? 3 : 0; });
  const Classes data = fw::classification(x, fw::IntVector(base.target().cast<int>()));
  if (kind == "weights") return data.with_weights(tabulate(rows, [](int i) { return i % 4; }));
  return kind == "gaps" ? with_gaps(data) : data;
}

auto broad_kinds() {
  return Catch::Generators::values<std::string>({"plain", "heavy tails", "offset", "far clumps",
                                                 "equal rows", "ties", "one row differs", "weights",
                                                 "gaps"});
}

/// Asks for `plan` as part of a job with this demand.
void check_job(const Classes& data, const fw::Plan& plan, bool standardize, fw::Demand demand) {
  const fw::List<fw::Index> ks{1, 4, 11};
  const auto expected = answers<EveryRow>(data, plan, ks, standardize, fw::Outputs::all());
  const auto actual =
      answers<fw::Euclidean>(data, plan, ks, standardize, fw::Outputs::all(), demand);
  for (fw::Index slot = 0; slot < ks.size(); ++slot) {
    CAPTURE(plan.name(), standardize, ks[slot]);
    REQUIRE(actual.failure(slot) == nullptr);
    const fw::Predictions& found = actual.predictions(slot);
    CHECK(difference(found.values, expected.predictions(slot).values) == 0);
    CHECK(difference(found.probabilities, expected.predictions(slot).probabilities) <= 1e-8);
  }
}

TEST_CASE("products of few rows find the neighbours that differences do", "[knn]") {
  const std::string kind = GENERATE(broad_kinds());
  CAPTURE(kind);
  const Classes data = broad(kind, 71, 263);
  for (const bool standardize : {false, true}) {
    for (const fw::Plan& plan : {fw::KFold{.folds = 3}.plan(data, data.all_rows()),
                                 fw::Bootstrap{.draws = 1}.plan(data, data.all_rows())}) {
      REQUIRE(Forecast{71, 263, 11, fw::Demand::of(plan), standardize}.favours_products());
      check_job(data, plan, standardize, fw::Demand::of(plan));
    }
  }
}

/// The Euclidean space of all rows, at their scaling.
struct Whole {
  using Rows = Space<fw::Euclidean>;

  explicit Whole(const Classes& data)
      : points(std::make_shared<const Points<>>(data.x())),
        rows(data.weighted_rows(data.all_rows())),
        scaling(fw::detail::scaling_of(data, rows, {})),
        space(std::make_shared<const Rows>(fw::Euclidean{}, points, rows, scaling, true,
                                           fw::Executor())) {}

  std::shared_ptr<const Points<>> points;
  fw::Sample rows;
  fw::detail::Scaling scaling;
  std::shared_ptr<const Rows> space;
};

TEST_CASE("pairs list every row within the horizon, and no bound excludes a neighbour", "[knn]") {
  const std::string kind = GENERATE(broad_kinds());
  CAPTURE(kind);
  const Classes data = broad(kind, 211, 101);
  const Whole whole(data);
  const auto lists_of = [&](fw::Index length) {
    fw::List<std::pair<fw::List<Nearby<float>>, float>> lists(data.rows());
    whole.space->all_pairs(length, {})
        .list([](double) {},
              [&](fw::Row row, const Shortlist<float>& list) {
                lists[row] = {list.rows.copy(), list.horizon};
              });
    return lists;
  };
  const auto full = lists_of(data.rows());
  const auto brief = lists_of(9);

  const fw::Sample train = fw::KFold{}.plan(data, data.all_rows()).train(0);
  const auto scaling = fw::detail::scaling_of(data, train, {});
  Training<Whole::Rows> training{whole.space, whole.space->metric(scaling), {data, train}};
  whole.space->sharpen(training, scaling, 1'000'000, 1000);
  const auto& metric = training.metric;

  fw::Index wrong = 0;
  fw::Index sharper = 0;
  for (const fw::Row row : whole.rows) {
    const auto& [nearest, horizon] = brief[row];
    REQUIRE(full[row].first.size() == whole.rows.size());
    if (kind == "plain") REQUIRE(nearest.size() >= 9);
    const double* const point = (*whole.points)[row];
    for (fw::Index i = 0; i < whole.rows.size(); ++i) {
      const Nearby<float> entry = full[row].first[i];
      wrong +=
          i < nearest.size() ? nearest[i].distance != entry.distance : entry.distance < horizon;
      if (!training.members.has(entry.row)) continue;
      const double distance = metric(point, entry.row);
      wrong += entry.distance > metric.bound(point, distance);
      wrong += metric.excludes(row, entry, distance);
      wrong += metric.excludes(row, {entry.distance, any_row}, distance);
      const double less = 0.92 * distance;
      sharper += entry.distance <= metric.bound(point, less) && metric.excludes(row, entry, less);
    }
  }
  CHECK(wrong == 0);
  if (kind == "plain") CHECK(sharper > 1000);
}

TEST_CASE("a table with no near rows is answered from its pairs", "[knn]") {
  const Classes data = broad("plain", 1601, 400);
  const fw::Plan plan = fw::KFold{}.plan(data, data.all_rows());
  const Whole whole(data);
  REQUIRE(!Forecast{1601, 400, 11, fw::Demand::of(plan), true}.favours_products());
  REQUIRE(whole.space->favours_pairs(
      {whole.space, whole.space->metric(whole.scaling), {data, whole.rows}}, 11));
  const auto actual =
      answers<fw::Euclidean>(data, plan, {11}, true, fw::Outputs::all(), fw::Demand::of(plan), 2);
  const auto expected = answers<EveryRow>(data, plan.select({0}), {11}, true, fw::Outputs::all());
  const fw::Matrix first = actual.predictions(0).probabilities.topRows(plan.offset(1));
  CHECK(difference(first, expected.predictions(0).probabilities) <= 1e-8);
}

TEST_CASE("a distance that overflows fails only the split that tests its row", "[knn]") {
  const Classes base = GENERATE(noisy_classes(), broad("plain", 41, 200));
  fw::Matrix x = base.x();
  x(7, 0) = 1e200;
  const Classes data = with_x(base, x);
  const fw::Plan plan = fw::KFold{.folds = 4}.plan(data, data.all_rows());
  const auto outcome = answers<fw::Euclidean>(data, plan, {3}, false, {}, fw::Demand::of(plan));
  for (fw::Index split = 0; split < plan.size(); ++split) {
    CHECK(outcome.failed(0, split) == (std::ranges::count(plan.test(split), 7) == 1));
  }
}

TEST_CASE("a model finds the neighbours of points far outside its rows", "[knn]") {
  const auto data = noisy_curve({.rows = 301});
  const fw::Matrix far = normal_matrix(70, 3, 8) * GENERATE(10, 1e3);
  const fw::Vector expected = fw::BasicKnn<EveryRow>{}.fit(data).predict(far);
  CHECK(difference(fw::Knn{}.fit(data).predict(far), expected) <= 1e-8);
}

TEST_CASE("counting selects and ranks keys as a sort does", "[knn]") {
  fw::Random random(2);
  const fw::Index size = GENERATE(1, 31, 33, 100);
  const fw::Index range = GENERATE(3, 1'000'000'000);
  const auto padded =
      map(sequence(size + 16), [&](auto) { return static_cast<Key>(random.below(range)); });
  const fw::Span<Key> keys(padded.data(), size);
  fw::List<fw::Index> order = sequence(size);
  fw::detail::sort_by(order, [&](fw::Index i) { return keys[i]; });
  for (fw::Index rank = 0; rank < size; ++rank) {
    const fw::Index i = order[rank];
    Key ranks[16];
    rank_some(keys, i / 16 * 16, ranks);
    CHECK(ranks[i % 16] == rank);
    const Key limit = limit_for(keys, rank + 1, 0, static_cast<Key>(range));
    CHECK(std::ranges::count_if(keys, [&](Key key) { return key < limit; }) ==
          std::ranges::count_if(keys, [&](Key key) { return key <= keys[i]; }));
  }
}

TEST_CASE("pair products are exact without AVX2 too", "[knn]") {
  Code a[16];
  Code b[16];
  for (int i = 0; i < 16; ++i) {
    a[i] = static_cast<Code>(32000 - 4111 * i);
    b[i] = static_cast<Code>(i % 3 == 0 ? -16000 + i : 1003 * i);
  }
  Ints sums = Ints::all(5);
  fw::detail::AddPairProducts{}(sums, Shorts::load(a), Shorts::load(b));
  for (fw::Index i = 0; i < 8; ++i) {
    CHECK(sums[i] == 5 + a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]);
  }
}

}  // namespace knn_screen_test
