#include "foldwise/estimators/polynomial/wide_lines.hpp"
#include "support/compare.hpp"
#include "support/families.hpp"

namespace polynomial_wide_test {

using namespace support;

/// 66 rows of 260 columns, among them a constant one and a 0/1 one that is set on one row.
fw::Dataset<fw::Regression> wide_table() {
  const auto base = noisy_curve({.rows = 66, .columns = 260});
  fw::Matrix x = base.x();
  x.col(1).setConstant(7);
  x.col(2) = fw::Vector::Unit(x.rows(), 9);
  return with_x(base, x);
}

/// How many of five folds conjugate gradients solve.
fw::Index solved_by_lines(const fw::Dataset<fw::Regression>& data) {
  namespace in = fw::detail;
  const fw::Plan plan = fw::KFold{.folds = 5}.plan(data, data.all_rows());
  const fw::Job<fw::Regression> job{data, {}, fw::Demand::of(plan)};
  const in::Expansion common{in::share_value(in::Monomials(data.columns(), 1, true)), 1, {}};
  const in::WideLines<> lines(job, plan, common, {{1, 1 + data.columns()}});
  return std::ranges::count_if(lines.fits(), &in::SplitFit<>::solved);
}

TEST_CASE("wide lines are solved together unless a held-out value is far out", "[polynomial]") {
  const auto data = wide_table();
  CHECK(solved_by_lines(data) == 5);
  fw::Vector y = data.y();
  y[3] = 1e9;
  CHECK(solved_by_lines(fw::regression(data.x(), y)) == 4);
}

TEST_CASE("wide lines that are solved together equal separate fits", "[polynomial]") {
  const auto base = wide_table();
  fw::Matrix far = base.x();
  fw::Matrix twins = base.x();
  fw::Vector y = base.y();
  far(3, 0) = y[3] = 1e12;
  twins.row(5) = twins.row(40);
  const Named<fw::Dataset<fw::Regression>> tables{
      {"plain", base},
      {"weights", base.with_weights(uneven_weights(base.rows()))},
      {"heavy tails", with_x(base, base.x().array().cube().matrix())},
      {"equal rows", with_x(base, twins)},
      {"far x", with_x(base, far)},
      {"far y", fw::regression(base.x(), y)},
      {"constant y", fw::regression(base.x(), fw::Vector::Constant(base.rows(), 2))}};
  const auto family =
      support::family<fw::Regression, fw::Polynomial>("", direct, {{1, 0.5}, {1, 400}});
  const Candidates<fw::Regression> no_ridge{fw::Polynomial{}};
  for (const auto& table : tables) {
    for (const auto& candidates : {no_ridge, family.plain, family.scaled}) {
      CAPTURE(table.first, candidates[0].name());
      const fw::KFold folds{.folds = 4};
      check_same(run_all(candidates, table.second, folds),
                 run_all(separately(candidates), table.second, folds), direct);
    }
  }
  check_same(run_all(family.scaled, base, fw::LeaveOneOut{}),
             run_all(separately(family.scaled), base, fw::LeaveOneOut{}), direct);
}

}  // namespace polynomial_wide_test
