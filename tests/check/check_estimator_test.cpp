#include "foldwise/check/check_estimator.hpp"

#include <memory>
#include <string>

#include "support/catch.hpp"
#include "support/variants.hpp"

namespace check_estimator_test {
using namespace support;

enum class Flaw {
  none,
  throws,
  rows_of_training,
  keeps_a_member,
  shares_its_model,
  drifts,
  centres_new_rows,
  ignores_weights,
  hook_counts_threads,
  hook_leaks,
  hook_ignores_weights,
  hook_ignores_copies,
  hook_skips_a_row,
  hook_takes_slot_for_candidate,
  hook_assumes_complements,
};

/// The names of the checks that failed.
std::string failed(const fw::Conformance& found) {
  return fw::detail::join(fw::detail::map(found.faults, [](const auto& f) { return f.check; }),
                          " ");
}

/// The first column plus a multiple of the mean target, with a hook and at most one flaw.
struct Shifted {
  Flaw flaw = Flaw::none;
  double factor = 1;
  mutable double last = 0;
  std::shared_ptr<double> common = std::make_shared<double>(0);

  struct Model {
    Flaw flaw = Flaw::none;
    fw::Index trained = 0;
    std::shared_ptr<double> shift;

    fw::Vector predict(const fw::Matrix& x) const {
      if (flaw == Flaw::rows_of_training) return fw::Vector::Zero(trained);
      if (flaw == Flaw::drifts) ++*shift;
      return x.col(0).array() + *shift - (flaw == Flaw::centres_new_rows ? x.col(0).mean() : 0);
    }
  };

  Model fit(const fw::Matrix& /*x*/, const fw::Vector& y, const fw::Vector& w) const {
    if (flaw == Flaw::throws) throw std::runtime_error("no licence");
    double mean = flaw == Flaw::ignores_weights ? y.mean() : y.dot(w) / w.sum();
    if (flaw == Flaw::keeps_a_member) mean = last += mean / 100;
    const auto shift = flaw == Flaw::shares_its_model ? common : std::make_shared<double>();
    *shift = factor * mean;
    return {flaw, y.size(), shift};
  }

  static double mean_in_hook(Flaw flaw, const fw::Data& data, const fw::Plan& plan,
                             fw::Index split) {
    fw::Sample rows = flaw == Flaw::hook_leaks ? data.all_rows() : plan.train(split);
    if (flaw == Flaw::hook_ignores_copies) rows = fw::detail::sorted_distinct(rows);
    if (flaw == Flaw::hook_assumes_complements) {
      rows = data.all_rows();
      for (const fw::Row row : plan.test(split)) std::erase(rows, row);
    }
    double sum = 0;
    double total = 0;
    for (const fw::Row row : rows) {
      const double weight = flaw == Flaw::hook_ignores_weights ? 1 : data.weight(row);
      sum += weight * data.target()[row];
      total += weight;
    }
    return sum / total;
  }

  static fw::Work share(fw::Span<Shifted> candidates, const fw::Job<fw::Regression>& job) {
    return [all = candidates.copy(), job](const fw::Plan& plan, fw::Outcome& outcome) {
      const Flaw flaw = all[0].flaw;
      const double rounding = flaw == Flaw::hook_counts_threads && job.executor.has_threads();
      outcome.for_each_split(job.executor, [&](fw::Index split) {
        const double mean = mean_in_hook(flaw, job.data, plan, split) + rounding * 1e-13;
        const fw::Span<fw::Row> test = plan.test(split);
        for (fw::Index slot = 0; slot < outcome.slots(); ++slot) {
          const bool confused = flaw == Flaw::hook_takes_slot_for_candidate;
          const double shift = all[confused ? slot : outcome.candidate(slot)].factor * mean;
          for (fw::Index i = flaw == Flaw::hook_skips_a_row ? 1 : 0; i < test.size(); ++i) {
            outcome.predictions(slot).values[plan.offset(split) + i] =
                job.data.x()(test[i], 0) + shift;
          }
        }
      });
    };
  }
};

TEST_CASE("check_estimator names each planted fault, and no other", "[check_estimator]") {
  const auto [flaw, check] = GENERATE(table<Flaw, std::string>({
      {Flaw::none, ""},
      {Flaw::throws, "fit"},
      {Flaw::rows_of_training, "shapes"},
      {Flaw::keeps_a_member, "state"},
      {Flaw::shares_its_model, "state"},
      {Flaw::drifts, "state"},
      {Flaw::centres_new_rows, "rows"},
      {Flaw::ignores_weights, "weights"},
      {Flaw::hook_counts_threads, "threads"},
      {Flaw::hook_leaks, "sharing"},
      {Flaw::hook_ignores_weights, "sharing"},
      {Flaw::hook_ignores_copies, "sharing"},
      {Flaw::hook_skips_a_row, "sharing"},
      {Flaw::hook_assumes_complements, "sharing"},
  }));
  CAPTURE(flaw);
  CHECK(failed(fw::check_estimator(Shifted{flaw})) == check);
}

TEST_CASE("a grid shows a hook that confuses its candidates", "[check_estimator]") {
  const auto grid = [](Flaw flaw) {
    return fw::Grid{Shifted{flaw}, fw::vary("factor", &Shifted::factor, {1, 0.5})};
  };
  CHECK(failed(fw::check_estimator(grid(Flaw::none), {.tolerance = 1e-8})).empty());
  CHECK(failed(fw::check_estimator(grid(Flaw::hook_takes_slot_for_candidate))) == "sharing");
}

/// Takes no weights, and gives `share` to each of two classes.
struct Undecided {
  double share = 0.5;

  Undecided fit(const fw::Matrix& /*x*/, const fw::IntVector& /*y*/) const { return *this; }
  fw::IntVector predict(const fw::Matrix& x) const { return fw::IntVector::Zero(x.rows()); }
  fw::Matrix probabilities(const fw::Matrix& x) const {
    return fw::Matrix::Constant(x.rows(), 2, share);
  }
};

TEST_CASE("check_estimator adds up probabilities, and prints what it found", "[check_estimator]") {
  CHECK(printed(fw::check_estimator(Undecided{})) + printed(fw::check_estimator(Undecided{0.25})) ==
        "every check passed\nprobabilities: those of row 0 sum to 0.5, and not to 1\n");
}

template <bool claims_row_wise = false>
struct Centre {
  static constexpr bool row_wise = claims_row_wise;
  Flaw flaw = Flaw::none;
  mutable double last = 0;

  struct Model {
    Flaw flaw = Flaw::none;
    double mean = 0;

    fw::Matrix transform(const fw::Matrix& x) const {
      if (flaw == Flaw::rows_of_training) return fw::Matrix::Zero(30, 1);
      return x.array() - (flaw == Flaw::centres_new_rows ? x.mean() : mean);
    }
  };

  Model fit(const fw::Matrix& x, const fw::Vector& /*y*/, const fw::Vector& w) const {
    const double mean = flaw == Flaw::ignores_weights ? x.col(0).mean() : x.col(0).dot(w) / w.sum();
    return {flaw, flaw == Flaw::keeps_a_member ? last += mean : mean};
  }
};

TEST_CASE("check_estimator names each fault of a transformer", "[check_estimator]") {
  CHECK(failed(fw::check_estimator(Centre<>{})).empty());
  CHECK(failed(fw::check_estimator(Centre<>{Flaw::rows_of_training})) == "shapes");
  CHECK(failed(fw::check_estimator(Centre<>{Flaw::keeps_a_member})) == "state");
  CHECK(failed(fw::check_estimator(Centre<>{Flaw::centres_new_rows})) == "rows");
  CHECK(failed(fw::check_estimator(Centre<>{Flaw::ignores_weights})) == "weights");
  CHECK(failed(fw::check_estimator(Centre<true>{})) == "row_wise");
}

TEST_CASE("gaps that an estimator cannot take are no fault of its hook", "[check_estimator]") {
  const fw::Conformance found = fw::check_estimator(Shifted{}, with_gaps(noisy_curve()));
  CHECK(failed(found) == "fit");
  CHECK_THAT(printed(found), mentions("Impute"));
}

TEST_CASE("check_estimator refuses too few rows and a negative tolerance",
          "[check_estimator][bad input]") {
  CHECK_THROWS_WITH(fw::check_estimator(Shifted{}, noisy_curve({.rows = 19})), mentions("19 rows"));
  CHECK_THROWS_WITH(fw::check_estimator(Shifted{}, {.tolerance = -1}), mentions("tolerance = -1"));
}

}  // namespace check_estimator_test
