#include <algorithm>
#include <stdexcept>
#include <string>

#include "executors/entry_points.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/executors/mpi.hpp"

// Every rank runs every test, in order. A REQUIRE that failed on one would put them out of step.
namespace with_mpi {
using namespace support;

struct World {
  World() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  ~World() { MPI_Finalize(); }
  bool last() const { return rank == size - 1; }

  int rank = 0;
  int size = 1;
};

const World& world() {
  static const World only;
  return only;
}

int over_ranks(int value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operation, MPI_COMM_WORLD);
  return value;
}

fw::Vector predicted(const AnyRegressor& estimator, const fw::Options& options,
                     fw::Index folds = 6) {
  return fw::cross_validate(estimator, noisy_curve(), fw::KFold{.folds = folds}, options)
      .predicted();
}

/// A Watched that calls `fault` in each of its fits on the last rank.
Watched on_last_rank(const auto& fault) {
  return {[fault, last = world().last()] {
    if (last) fault();
  }};
}

TEST_CASE("a run before MPI_Init is refused") {
  CHECK_THROWS_WITH(predicted(Watched{}, {.executor = fw::Mpi{}}), mentions("MPI_Init"));
}

TEST_CASE("every entry point gives every rank the bits of one process") {
  world();
  check_same_bits_as_one_thread({.threads = GENERATE(0, 2), .executor = fw::Mpi{}});
}

TEST_CASE("the ranks share out the fits") {
  int fits = 0;
  for (const auto& [name, estimator] : composites_of({[&] { ++fits; }})) {
    // With more ranks than splits, the fits inside a search are shared out too.
    for (const int folds : {2 * world().size, 2}) {
      CAPTURE(name, folds);
      fits = 0;
      predicted(estimator, {.threads = 1}, folds);
      const int alone = std::exchange(fits, 0);
      predicted(estimator, {.executor = fw::Mpi{}}, folds);
      const int most = over_ranks(fits, MPI_MAX);
      if (folds > 2 && name != "ForwardSelection") CHECK(most * world().size == alone);
      if (world().size > 1) CHECK(most < alone);
      if (world().size > 3 && name.starts_with("Tuned")) CHECK(most < alone / 2);
    }
  }
}

/// A hook that shares among candidates only, and says so.
struct WithinSplits : Watched {
  static constexpr bool independent_splits = true;

  static fw::Work share(fw::Span<WithinSplits> candidates, const fw::Job<fw::Regression>& job) {
    return [on_fit = candidates[0].on_fit, job](const fw::Plan& plan, fw::Outcome& outcome) {
      outcome.for_each_split(job.executor, [&](fw::Index) { on_fit(); });
      outcome.predictions(0).values = fw::detail::gather(job.data.target(), plan.test_rows());
    };
  }
};

TEST_CASE("a hook with independent splits is shared out") {
  int fits = 0;
  const WithinSplits estimator{{[&] { ++fits; }}};
  const fw::Vector spread = predicted(estimator, {.executor = fw::Mpi{}});
  CHECK(over_ranks(fits, MPI_SUM) == 6);
  CHECK(spread == predicted(estimator, {.threads = 1}));
}

TEST_CASE("an exception on one rank reaches every rank") {
  const bool keep_models = GENERATE(false, true);
  const fw::Options options{.keep_models = keep_models, .executor = fw::Mpi{}};
  for (const auto& named : composites_of(on_last_rank([] { throw std::runtime_error("sick"); }))) {
    CAPTURE(named.first, keep_models);
    // Inside a search, the last of five ranks may have no fit to make, or only a loser's.
    if (world().size > 3 && named.first != "alone") continue;
    CHECK_THROWS_WITH(predicted(named.second, options), mentions("sick"));
  }
  CHECK_THROWS_AS(predicted(on_last_rank([] { throw fw::InvalidArgument("bad"); }), options),
                  fw::InvalidArgument);
}

TEST_CASE("whatever ends the run on one rank ends it on all, and the next run is sound") {
  const int folds = GENERATE(2, 6);
  const bool keep_models = GENERATE(false, true);
  bool struck = false;
  std::stop_source source;
  const auto foreign = composites_of(on_last_rank([&] { throw struck = true; }));
  const auto stopping =
      composites_of(on_last_rank([&] { struck = source.request_stop() || struck; }));
  for (fw::Index i = 0; i < foreign.size(); ++i) {
    CAPTURE(foreign[i].first, folds, keep_models);
    for (const bool stops : {false, true}) {
      struck = false;
      source = {};
      std::string ending = "none";
      try {
        predicted((stops ? stopping : foreign)[i].second,
                  {.keep_models = keep_models, .stop = source.get_token(), .executor = fw::Mpi{}},
                  folds);
      } catch (const fw::Cancelled&) {
        ending = "cancelled";
      } catch (...) {
        ending = "error";
      }
      const bool anywhere = over_ranks(struck, MPI_MAX) == 1;
      CHECK((anywhere || folds < world().size || world().size > 3));
      CHECK(ending == (!anywhere ? "none" : stops ? "cancelled" : "error"));
    }
  }
  CHECK(predicted(Watched{}, {.executor = fw::Mpi{}}) == predicted(Watched{}, {.threads = 1}));
}

TEST_CASE(
    "a resampler, metric, statistic or callback that throws on one rank ends the call on all") {
  int calls = 0;
  int fatal = 0;
  const std::function<void()> strike = [&] {
    if (world().last() && ++calls == fatal) throw std::domain_error("sick");
  };
  fw::Options options{.executor = fw::Mpi{}};
  Watchers watchers;
  SECTION("resampler") { watchers.on_plan = strike; }
  SECTION("metric or statistic") { watchers.on_score = strike; }
  SECTION("callback") {
    options.progress = [&](fw::Progress) { strike(); };
  }
  int tried = 0;
  for (const auto& named : entry_points(options, watchers)) {
    calls = fatal = 0;
    named.second();
    const int all = over_ranks(calls, MPI_MAX);
    if (all == 0) continue;
    // The first comes before any exchange, and the last after the last fit.
    for (const int call : {1, all}) {
      CAPTURE(named.first, call, all);
      calls = 0;
      fatal = call;
      if (named.first == "fit" || named.first == "make_report") {
        // A search takes the error for a failed split and goes on, out of step with the others.
        CHECK_THROWS_WITH(named.second(), mentions("sick") || mentions("on all ranks or on none"));
      } else {
        CHECK_THROWS_WITH(named.second(), mentions("sick"));
      }
    }
    ++tried;
  }
  CHECK(tried > 10);
}

TEST_CASE("ranks with different data or splits are refused") {
  if (world().size == 1) return;
  const std::uint64_t seed = world().last() ? 1 : 2;
  const fw::Options options{.executor = fw::Mpi{}};
  CHECK_THROWS_WITH(fw::cross_validate(Watched{}, noisy_curve({.seed = seed}), {}, options),
                    mentions("same data"));
  CHECK_THROWS_WITH(fw::cross_validate(Watched{}, noisy_curve(), {.seed = seed}, options),
                    mentions("same data"));
}

TEST_CASE("progress on each rank rises to the number of splits") {
  world();
  fw::List<fw::Index> done;
  predicted(
      Watched{},
      {.progress = [&](fw::Progress now) { done.push_back(now.done); }, .executor = fw::Mpi{}}, 20);
  CHECK(done.size() > 2);
  CHECK(std::ranges::is_sorted(done));
  CHECK(done.back() == 20);
}

TEST_CASE("a run inside a fit, or on a communicator of one, stays on its rank") {
  const fw::Vector expected = predicted(Watched{}, {.threads = 1});
  const Watched nesting{[&] { CHECK(predicted(Watched{}, {.executor = fw::Mpi{}}) == expected); }};
  CHECK(predicted(nesting, {.executor = fw::Mpi{}}, 7).size() == expected.size());
  if (world().last()) CHECK(predicted(Watched{}, {.executor = fw::Mpi{MPI_COMM_SELF}}) == expected);
}

}  // namespace with_mpi
