#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <thread>

#include "foldwise/estimators/from_functions.hpp"
#include "foldwise/evaluate/importance.hpp"
#include "support/compare.hpp"
#include "support/families.hpp"
#include "support/own_learners.hpp"

namespace concurrency_test {
using namespace support;

/// Notes whether two threads were ever inside at once. A visit lasts long enough for that to show.
struct Room {
  std::atomic<int> inside = 0;
  std::atomic<bool> crowded = false;

  void visit() {
    if (++inside > 1) crowded = true;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    --inside;
  }
  /// Stays until another thread has been inside too.
  void await_company() {
    ++inside;
    for (int i = 0; i < 10'000 && !crowded; ++i) {
      if (inside > 1) crowded = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    --inside;
  }
};

const fw::KFold four_folds{.folds = 4};

TEST_CASE("an estimator that is not thread-safe runs alone inside any composite", "[threads]") {
  const auto data = noisy_curve({.rows = 41});
  Room room;
  const auto visit = [&] { room.visit(); };
  for (const auto& [name, estimator] : wrapped_every_way(factors_of({visit, visit, 1, false}))) {
    INFO(name);
    fw::cross_validate(estimator, data, four_folds, {.threads = 4});
    fw::importance(estimator, data, fw::Mse{}, four_folds, {.repeats = 1}, {.threads = 4});
    CHECK_FALSE(room.crowded);
  }

  const auto await = [&] { room.await_company(); };
  fw::cross_validate(Watched{await}, data, four_folds, {.threads = 4});
  CHECK(room.crowded);  // So the declaration was what kept them apart.
}

struct UnsafeStep {
  static constexpr bool thread_safe = false;
  Room* room = nullptr;

  UnsafeStep fit(const fw::Matrix& /*x*/) const {
    room->visit();
    return *this;
  }
  fw::Matrix transform(const fw::Matrix& x) const {
    room->visit();
    return x;
  }
};

TEST_CASE("a step that is not thread-safe runs alone", "[threads]") {
  Room room;
  fw::importance(fw::Pipeline{UnsafeStep{&room}, Watched{}}, noisy_curve(), fw::Mse{}, fw::KFold{},
                 {}, {.threads = 4});
  CHECK_FALSE(room.crowded);
}

struct UnsafeHook : Watched {
  static fw::Work share(fw::Span<UnsafeHook> candidates, const fw::Job<fw::Regression>& job) {
    candidates[0].on_fit();
    return [visit = candidates[0].on_fit, job](const fw::Plan&, fw::Outcome& outcome) {
      outcome.for_each_split(job.executor, [&](fw::Index) { visit(); });
      outcome.predictions(0).values.setZero();
    };
  }
};

TEST_CASE("estimators that are not thread-safe take turns across types and calls", "[threads]") {
  const auto data = noisy_curve({.rows = 41});
  Room room;
  const auto visit = [&] { room.visit(); };
  const Watched unsafe{visit, visit, 1, false};
  const fw::FromFunctions runs_another{
      [&](const fw::Dataset<fw::Regression>& rows) {
        return fw::cross_validate(unsafe, rows, four_folds, {.threads = 2}).predicted()[0];
      },
      [&](double value, const fw::Matrix& x) {
        visit();
        return fw::Vector::Constant(x.rows(), value);
      },
      "nested", false};
  {
    fw::List<std::jthread> callers;
    for (const AnyRegressor& estimator :
         Candidates<fw::Regression>{unsafe, UnsafeHook{unsafe}, runs_another}) {
      callers.emplace_back(
          [&, estimator] { fw::cross_validate(estimator, data, fw::KFold{}, {.threads = 3}); });
    }
  }
  CHECK_FALSE(room.crowded);
}

TEMPLATE_TEST_CASE("concurrent calls on one dataset give the bits of a lone call", "[threads]",
                   fw::Regression, fw::Classification) {
  const auto data = noisy<TestType>({.rows = 59});
  Candidates<TestType> candidates;
  for (const auto& family : families<TestType>()) candidates.push_back(family.scaled[0]);
  const auto expected = run_all(candidates, data, four_folds);
  const long owners = data.shared_schema().use_count();
  {
    fw::List<fw::List<fw::Run>> results(3);
    fw::List<std::jthread> callers;
    for (auto& runs : results) {
      callers.emplace_back([&] { runs = run_all(candidates, data, four_folds, {.threads = 2}); });
    }
    callers.clear();
    for (const auto& runs : results) check_same(runs, expected, 0);
  }
  CHECK(data.shared_schema().use_count() == owners);
}

/// Makes the calling thread an owner of `token` for as long as that thread lives.
void hold_until_exit(const std::shared_ptr<int>& token) {
  thread_local std::shared_ptr<int> held;
  held = token;
}

// Every copy of the estimator, every model and every thread that fitted one owns `token`, and
// every copy of the dataset owns its schema. The address sanitizer watches the rest.
TEST_CASE("however a run ends, it leaves no thread, model or data behind", "[threads]") {
  enum Ending { success, failed_fit, foreign_exception, cancelled };
  const Ending ending = GENERATE(success, failed_fit, foreign_exception, cancelled);
  const bool keep_models = GENERATE(false, true);
  const auto data = noisy_curve({.rows = 41});
  const auto token = std::make_shared<int>();
  const auto caller = std::this_thread::get_id();
  Room room;
  std::atomic<int> fits = 0;
  std::stop_source source;
  const auto on_fit = [&, token] {
    if (std::this_thread::get_id() != caller) hold_until_exit(token);
    room.await_company();
    if (++fits < 3) return;
    if (ending == failed_fit) throw std::runtime_error("out of luck");
    if (ending == foreign_exception) throw ending;
    if (ending == cancelled) source.request_stop();
  };

  for (const auto& named : wrapped_every_way(factors_of({on_fit, [token] {}}))) {
    CAPTURE(named.first, ending, keep_models);
    fits = 0;
    room.crowded = false;
    source = {};
    const long owners = token.use_count();
    const auto run = [&] {
      fw::cross_validate(named.second, data, four_folds,
                         {.threads = 3, .keep_models = keep_models, .stop = source.get_token()});
    };
    if (ending == success) CHECK_NOTHROW(run());
    if (ending == failed_fit) CHECK_THROWS_WITH(run(), mentions("out of luck"));
    if (ending == foreign_exception) CHECK_THROWS_AS(run(), Ending);
    if (ending == cancelled) CHECK_THROWS_AS(run(), fw::Cancelled);
    CHECK(room.crowded);
    CHECK(token.use_count() == owners);
    CHECK(data.shared_schema().use_count() == 1);
  }
}

}  // namespace concurrency_test
