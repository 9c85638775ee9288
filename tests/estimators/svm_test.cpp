#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/preprocess/impute.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/preprocess/standardize.hpp"
#include "foldwise/resample/any_resampler.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "foldwise/resample/kfold.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/compare.hpp"
#include "support/variants.hpp"

namespace svm_test {
using namespace support;

using Classes = fw::Dataset<fw::Classification>;

/// How far a fit is from the conditions of optimality: with z = sign × (1, x), there are α for
/// which Σ α z = (0, β), where α is c w short of the margin, 0 beyond it, and between them on it.
/// The result is the worst entry of that equation, relative to the size of its terms. `units`
/// are the columns' typical sizes.
double imbalance(const Classes& data, fw::Index positive, const fw::Vector& parameters, double c,
                 const fw::Vector& units) {
  const fw::Index width = parameters.size();
  fw::Vector scales(width);
  scales << 1, units;
  const fw::Vector theta = parameters.cwiseProduct(scales);
  fw::Vector wanted = parameters.cwiseQuotient(scales);
  wanted[0] = 0;
  fw::Vector size = wanted.cwiseAbs();
  fw::List<double> on_margin;
  on_margin.reserve(width);  // Eigen offsets the pointer even if no row is on the margin.
  fw::List<double> bounds;
  fw::Vector z(width);
  for (fw::Index row = 0; row < data.rows(); ++row) {
    z << 1, data.x().row(row).transpose().cwiseQuotient(units);
    z *= data.class_of(row) == positive ? 1 : -1;
    const double shortfall = 1 - z.dot(theta);
    if (std::abs(shortfall) <= 1e-7 + 1e-14 * z.cwiseAbs().dot(theta.cwiseAbs())) {
      bounds.push_back(c * data.weight(row) * z.norm());
      on_margin.append(fw::Vector(z / z.norm()));
    } else if (shortfall > 0) {
      wanted -= c * data.weight(row) * z;
      size += c * data.weight(row) * z.cwiseAbs();
    }
  }

  // Projections on the equation and on the bounds, in turn and with momentum.
  const Eigen::Map<const fw::Matrix> rows(on_margin.data(), width, bounds.size());
  const fw::Matrix gram = rows.lazyProduct(rows.transpose());
  const Eigen::LLT<fw::Matrix> solver(gram + 1e-11 * fw::Matrix::Identity(width, width));
  fw::Vector alpha = fw::Vector::Zero(bounds.size());
  fw::Vector ahead = alpha;
  double worst = HUGE_VAL;
  for (int turn = 0; turn < 3000 && worst > 1e-7; ++turn) {
    const fw::Vector step = solver.solve(fw::Vector(wanted - rows.lazyProduct(ahead)));
    const fw::Vector before = alpha;
    alpha = (ahead + rows.transpose().lazyProduct(step)).cwiseMax(0);
    alpha = alpha.cwiseMin(fw::detail::to_vector(bounds));
    ahead = alpha + (alpha - before) * turn / (turn + 3);
    const fw::Vector terms = size + rows.cwiseAbs().lazyProduct(alpha);
    const fw::Vector left = (wanted - rows.lazyProduct(alpha)).cwiseAbs();
    worst = std::min(worst, (left.array() / terms.array().max(terms[0])).maxCoeff());
  }
  return worst;
}

/// Checks a plain fit and every fit of a shared run over all of `cs`.
void check_optimal(const Classes& data, std::initializer_list<double> cs,
                   const fw::AnyResampler& resampler = fw::KFold{.folds = 4}, double unit = 1) {
  const fw::Vector units = fw::Vector::Constant(data.columns(), unit);
  const auto check = [&](const auto& model, const Classes& train, double c) {
    const fw::Matrix parameters = model.parameters();
    for (fw::Index k = 0; k < parameters.cols(); ++k) {
      CAPTURE(c, k);
      CHECK(imbalance(train, parameters.cols() == 1 ? 1 : k, parameters.col(k), c, units) <= 1e-6);
    }
  };
  const auto svms = fw::detail::map(cs, [](double c) { return fw::Svm{c}; });
  const fw::Plan plan = resampler.plan(data, data.all_rows());
  const fw::Job<fw::Classification> job{data, {}, fw::Demand::of(plan)};
  const auto prepared = fw::Prepared::of(fw::Span<fw::Svm>(svms), job);
  fw::Outcome outcome(plan, data.classes(), prepared.request({}, true));
  prepared.work(plan, outcome);
  for (fw::Index i = 0; i < svms.size(); ++i) {
    check(svms[i].fit(data), data, svms[i].c);
    REQUIRE(outcome.failure(i) == nullptr);
    for (fw::Index split = 0; split < plan.size(); ++split) {
      CAPTURE(split);
      check(dynamic_cast<const fw::Svm::Fitted<fw::Classification>&>(*outcome.model(i, split)),
            data.subset(plan.train(split)), svms[i].c);
    }
  }
}

/// Checks the held-out margins of every `step`th split against a plain refit.
void check_refits(const auto& estimator, const Classes& data, const fw::AnyResampler& resampler,
                  double tolerance, fw::Index step = 1) {
  const auto cv = fw::cross_validate(estimator, data, resampler, {.threads = 1});
  const fw::Plan& plan = cv.plan();
  for (fw::Index split = 0; split < plan.size(); split += step) {
    CAPTURE(split);
    const auto model = estimator.fit(data.subset(plan.train(split)));
    const fw::Matrix shared =
        cv.predictions().margins.middleRows(plan.offset(split), plan.test(split).size());
    CHECK(difference(shared, model.margins(fw::detail::gather(data.x(), plan.test(split)))) <=
          tolerance);
  }
}

TEST_CASE("an SVM is optimal where most rows are screened out", "[svm]") {
  const auto data = noisy_classes({.rows = 3001, .columns = 11});
  check_optimal(data, {1e-3, 0.01, 30});
  check_optimal(data.with_weights(uneven_weights(3001)), {1}, fw::Bootstrap{.draws = 3});
}

TEST_CASE("an SVM is optimal on heavy tails and rare columns", "[svm]") {
  const auto data = noisy_classes({.rows = 1501, .columns = 20, .classes = 3});
  fw::Matrix x = data.x();
  const fw::Matrix noise = normal_matrix(1501, 20, 7);
  x.middleCols(1, 5) = (2 * noise.middleCols(1, 5)).array().exp();
  x.middleCols(6, 10) = (noise.middleCols(6, 10).array() > 2.6).cast<double>();
  check_optimal(with_x(data, x), {0.1, 100});
}

TEST_CASE("an SVM is optimal where many rows lie on the margin", "[svm]") {
  const auto data = noisy_classes({.rows = 1201, .columns = GENERATE(3, 12)});
  SECTION("columns of 0 and 1, which make rows repeat") {
    check_optimal(with_x(data, (data.x().array() > 1).cast<double>()), {0.01, 10});
  }
  SECTION("a rare class that is noise, so that every slope is zero") {
    const fw::IntVector y = tabulate(1201, [](int i) { return i % 20 == 0; }).cast<int>();
    check_optimal(fw::classification(data.x(), y), {1});
  }
}

TEST_CASE("an SVM is optimal with more columns than rows", "[svm]") {
  const auto data = noisy_classes({.rows = 41, .columns = 60});
  // Columns that are nearly a few factors, or exactly so, are too hard for the dual's own method.
  const double noise = GENERATE(1.0, 0.01, 0.0);
  CAPTURE(noise);
  const fw::Matrix factors = data.x().leftCols(3).lazyProduct(normal_matrix(3, 60, 3));
  check_optimal(with_x(data, factors / 10 + noise * normal_matrix(41, 60, 4)), {1e-3, 1, 1e4});
}

TEST_CASE("an SVM is optimal on huge values and far rows", "[svm]") {
  const int seed = GENERATE(range(0, 4));
  const double huge = GENERATE(1e6, 1e9, 1e12);
  CAPTURE(seed, huge);
  const auto data = noisy_classes(
      {.rows = 41, .seed = static_cast<std::uint64_t>(seed), .classes = 2 + seed % 2});
  fw::Matrix x = data.x();
  SECTION("all values") { check_optimal(with_x(data, x * huge), {0.02, 30}, fw::KFold{4}, huge); }
  SECTION("one value") {
    x(seed, 0) = huge;
    check_optimal(with_x(data, x), {0.02, 30});
  }
  SECTION("one row") {
    x.row(seed).setConstant(-huge);
    check_optimal(with_x(data, x), {0.02, 30});
  }
  SECTION("one row, in a column that is otherwise constant") {
    x.col(1).setConstant(0.3);
    // Further out, the rounding of the model's own intercept would move rows off the margin.
    x.row(seed) *= std::min(huge, 1e9);
    check_optimal(with_x(data, x), {0.02, 30});
  }
  SECTION("one weight") {
    check_optimal(data.with_weights(tabulate(41, [&](int i) { return i == seed ? huge : 1; })),
                  {0.02, 30});
  }
}

TEST_CASE("leaving out a row beyond an SVM's margin is the same as a refit", "[svm]") {
  // At the smaller c no row fixes the intercept, so a row beyond the margin can still move it.
  const auto few = with_copies(noisy_classes({.rows = 41}));
  check_refits(fw::Svm{GENERATE(0.003, 0.03, 3.0)}, few, fw::LeaveOneOut{}, 1e-6);
}

TEST_CASE("scaled SVMs on many rows are the same as refits", "[svm]") {
  const auto data = noisy_classes({.rows = 2003, .columns = 5});
  const fw::Pipeline scaled{fw::Standardize{}, fw::Svm{0.01}};
  check_refits(scaled, data, fw::KFold{.folds = 4}, 1e-6);
  check_refits(scaled, data, fw::LeaveOneOut{}, 1e-4, 97);
  check_refits(fw::Pipeline{fw::Impute{}, fw::Standardize{}, fw::Svm{}}, with_gaps(data),
               fw::KFold{.folds = 4}, 1e-6);
}

}  // namespace svm_test
