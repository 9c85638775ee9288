#pragma once

#include <algorithm>
#include <functional>

#include "foldwise/check/conformance.hpp"
#include "foldwise/core/dataset.hpp"

namespace foldwise::detail {

/// An estimator or a transformer, as its checks see it.
template <Task T>
struct Examined {
  /// A fitted model: all that it gives for each row, side by side.
  using Apply = std::function<Matrix(const Matrix&)>;
  /// Fits one and the same object on each call, so that what the object keeps shows.
  using Fit = std::function<Apply(const Dataset<T>&)>;

  std::function<Fit()> fresh;  ///< Makes a copy that has never been fitted.
  bool sees_weights = true;

  Matrix answers(const Dataset<T>& training, const Matrix& x) const { return fresh()(training)(x); }
};

/// Rows `first`, `first` + 2, and so on.
inline Sample every_other_row(const Data& data, Row first) {
  Sample rows;
  for (Row row = first; row < data.rows(); row += 2) rows.push_back(row);
  return rows;
}

/// Uneven weights that take out most of the rows with a high target.
inline Vector lopsided_weights(const Data& data) {
  const Vector& target = data.target();
  double mean = 0;
  for (Index row = 0; row < data.rows(); ++row) mean += target[row] / real(data.rows());
  Vector weights(data.rows());
  for (Index row = 0; row < data.rows(); ++row) {
    weights[row] = target[row] > mean && row % 3 != 0 ? 0 : 1 + real(row % 4) / 2;
  }
  return weights;
}

/// To refuse weights is to conform.
template <Task T>
bool takes_weights(const Examined<T>& examined, const Dataset<T>& data) {
  try {
    if (examined.sees_weights) examined.fresh()(data.with_weights(List<double>(data.rows(), 1)));
    return examined.sees_weights;
  } catch (const InvalidArgument&) {
    return false;
  }
}

template <Task T>
void check_shapes(const Examined<T>& examined, const Dataset<T>& data) {
  const Dataset<T> training = data.subset(every_other_row(data, 0));
  const auto model = examined.fresh()(training);
  const Index columns = model(training.x()).cols();
  for (const Index rows : {training.rows(), data.rows(), Index{1}}) {
    const Matrix given = model(gather(data.x(), sequence<Row>(rows)));
    expect(given.rows() == rows, "it gave ", given.rows(), " rows for ", rows);
    expect(given.cols() == columns, "it gave ", columns, " columns, and then ", given.cols());
  }
}

template <Task T>
void check_state(const Examined<T>& examined, const Dataset<T>& data) {
  const Dataset<T> even = data.subset(every_other_row(data, 0));
  const Dataset<T> odd = data.subset(every_other_row(data, 1));
  const Matrix expected = examined.answers(odd, data.x());
  const auto fit = examined.fresh();
  const auto earlier = fit(even);
  const Matrix before = earlier(data.x());
  expect(disagreement(earlier(data.x()), before) == 0, "a model answers the same rows in two ways");
  expect(disagreement(fit(odd)(data.x()), expected) == 0,
         "a fit depends on the fit before it; keep nothing between fits, and seed what is random");
  expect(disagreement(earlier(data.x()), before) == 0,
         "a later fit changed an earlier model; each model must own what it learnt");
}

template <Task T>
void check_rows_apart(const Examined<T>& examined, const Dataset<T>& data, double tolerance) {
  const auto model = examined.fresh()(data);
  const Matrix together = model(data.x());
  Matrix apart = together;
  for (Row row = 0; row < std::min<Index>(data.rows(), 20); ++row) {
    const Matrix alone = model(gather(data.x(), Span<Row>(&row, 1)));
    for (Index j = 0; j < std::min(alone.size(), apart.cols()); ++j) apart(row, j) = alone(j);
  }
  expect(disagreement(apart, together) <= tolerance,
         "the answer for a row depends on the rows that come with it");
}

/// A randomised fit need not treat a row of zero weight just as it treats an absent one. But if
/// the row's absence shows, then so must its weight.
template <Task T>
void check_weights(const Examined<T>& examined, const Dataset<T>& data, double tolerance) {
  if (!takes_weights(examined, data)) return;
  const Dataset<T> even = data.with_weights(List<double>(data.rows(), 1));
  const Dataset<T> weighted = data.with_weights(lopsided_weights(data));
  const Dataset<T> fewer = even.subset(weighted.weighted_rows(data.all_rows()));
  const Matrix unweighted = examined.answers(even, data.x());
  expect(disagreement(examined.answers(weighted, data.x()), unweighted) > tolerance ||
             disagreement(examined.answers(fewer, data.x()), unweighted) <= tolerance,
         "fit takes weights, but ignores them; use them, or offer only fit(x, y)");
}

/// The checks that estimators and transformers share. False if no more are worth running.
template <Task T>
bool check_fits(const Examined<T>& examined, const Dataset<T>& data, double tolerance,
                Conformance& found) {
  run_check(found, "fit", [&] { examined.fresh()(data); });
  if (!found.passed()) return false;
  run_check(found, "shapes", [&] { check_shapes(examined, data); });
  if (!found.passed()) return false;
  run_check(found, "state", [&] { check_state(examined, data); });
  if (!found.passed()) return false;
  run_check(found, "rows", [&] { check_rows_apart(examined, data, tolerance); });
  run_check(found, "weights", [&] { check_weights(examined, data, tolerance); });
  return found.passed();
}

}  // namespace foldwise::detail
