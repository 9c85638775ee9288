#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "foldwise/core/checks.hpp"
#include "foldwise/core/list.hpp"
#include "foldwise/core/schema.hpp"

namespace foldwise {

/// Rows of a dataset in ascending order. A row that counts twice stands twice.
using Sample = List<Row>;

namespace detail {

template <class T>
std::shared_ptr<const T> share_value(T value) {
  return std::make_shared<const T>(std::move(value));
}

template <class T>
void gather(const T* values, Span<Row> rows, T* out) {
  for (Index i = 0; i < rows.size(); ++i) out[i] = values[rows[i]];
}

/// The given rows of a column-major Eigen matrix or vector.
template <class Dense>
Dense gather(const Dense& values, Span<Row> rows) {
  Dense out(rows.size(), values.cols());
  for (Index column = 0; column < values.cols(); ++column) {
    gather(values.data() + column * values.rows(), rows, out.data() + column * rows.size());
  }
  return out;
}

}  // namespace detail

/// The part of a Dataset that does not depend on its task. Values are immutable and shared, so a
/// copy is cheap, outlives the original, and is safe to use from any thread.
class Data {
 public:
  Index rows() const { return x_->rows(); }
  Index columns() const { return x_->cols(); }
  Index classes() const { return schema_->classes(); }  ///< 0 for a regression.
  const Matrix& x() const { return *x_; }
  const Vector& target() const { return *target_; }  ///< For classes, 0..K-1 as numbers.
  const Schema& schema() const { return *schema_; }
  const std::shared_ptr<const Schema>& shared_schema() const { return schema_; }

  bool has_weights() const { return weights_ != nullptr; }
  bool has_groups() const { return groups_ != nullptr; }
  bool has_times() const { return times_ != nullptr; }
  bool has_missing() const { return missing_.has_value(); }

  double weight(Index row) const { return weights_ ? (*weights_)[row] : 1.0; }
  Vector weights() const { return weights_ ? *weights_ : Vector(Vector::Ones(rows())); }
  Index class_of(Index row) const { return static_cast<Index>((*target_)[row]); }
  /// The row's number in the dataset that the user made. Copies of a row have the same one.
  Row origin(Index row) const { return origins_ ? (*origins_)[row] : static_cast<Row>(row); }
  Index original_rows() const { return original_rows_; }
  /// From 0, in the order of the user's values. Without groups, a row and its copies are a group.
  Row group(Index row) const { return groups_ ? (*groups_)[row] : origin(row); }
  /// Without times, the row's place in the dataset that the user made.
  double time(Index row) const { return times_ ? (*times_)[row] : origin(row); }

  Sample all_rows() const { return detail::sequence<Row>(rows()); }

  /// The sample less its rows of zero weight, which take no part in a fit.
  Sample weighted_rows(Sample sample) const {
    if (weights_) std::erase_if(sample, [&](Row row) { return weight(row) == 0; });
    detail::require(!sample.empty(), "no training row has a positive weight");
    return sample;
  }

  /// The total weight of each class among `sample`.
  List<double> class_weights(Span<Row> sample) const {
    List<double> totals(classes(), 0.0);
    for (const Row row : sample) totals[class_of(row)] += weight(row);
    return totals;
  }

  void require_complete(std::string_view who) const {
    if (!missing_) return;
    const Feature& feature = schema_->features[missing_->column];
    detail::require(!feature.categorical(), who, ": column '", feature.name,
                    "' holds categories, with a gap at row ", origin(missing_->row),
                    "; in a Pipeline, put OneHot before whatever needs numbers");
    detail::refuse_missing(who, {origin(missing_->row), missing_->column});
  }

  void require_numeric(std::string_view who) const {
    for (const Feature& feature : schema_->features) {
      detail::require(!feature.categorical(), who, ": column '", feature.name,
                      "' holds categories, but numbers are needed; put OneHot in a Pipeline");
    }
  }

 protected:
  Data(Matrix x, Vector target, Schema schema) : original_rows_(x.rows()) {
    detail::require(x.rows() > 0 && x.cols() > 0, "Dataset: x is ", x.rows(), " by ", x.cols(),
                    ", but it needs at least one row and one column");
    detail::require(std::in_range<Row>(x.rows()), "Dataset: x has ", x.rows(),
                    " rows, but the limit is ", std::numeric_limits<Row>::max());
    detail::check_per_row(target, x.rows(), "y");
    if (schema.classes() > 0) detail::check_classes(target, schema.classes());
    target_ = detail::share_value(std::move(target));
    set_features(std::move(x), std::move(schema));
  }

  void set_features(Matrix x, Schema schema) {
    detail::require(x.rows() == target_->size() && x.cols() == schema.columns(), "Dataset: x is ",
                    x.rows(), " by ", x.cols(), ", but there are ", target_->size(), " rows and ",
                    schema.columns(), " features");
    missing_ = detail::first_missing(x, "Dataset");
    x_ = detail::share_value(std::move(x));
    set_schema(std::move(schema));
  }

  void set_schema(Schema schema) { schema_ = detail::share_value(std::move(schema)); }
  void set_target(Vector target) { target_ = detail::share_value(std::move(target)); }
  void set_groups(IntVector groups) { groups_ = detail::share_value(std::move(groups)); }

  void set_times(Vector times) {
    detail::check_per_row(times, rows(), "times");
    times_ = detail::share_value(std::move(times));
  }

  void set_weights(Vector weights) {
    detail::check_per_row(weights, rows(), "weights");
    double total = 0;
    for (Index row = 0; row < rows(); ++row) {
      detail::require(weights[row] >= 0, "Dataset: the weight of row ", row, " is ", weights[row],
                      ", but weights must not be negative");
      total += weights[row];
    }
    detail::require(total > 0 && detail::is_finite(total), "Dataset: the weights sum to ", total,
                    ", but their sum must be positive and finite");
    weights_ = detail::share_value(std::move(weights));
  }

  void keep_rows(Span<Row> kept) {
    detail::require(!kept.empty(), "Dataset: the subset is empty, but it needs at least one row");
    IntVector origins(kept.size());
    for (Index i = 0; i < kept.size(); ++i) {
      detail::require(kept[i] >= 0 && kept[i] < rows(), "Dataset: there is no row ", kept[i],
                      " among ", rows(), " rows");
      origins[i] = origin(kept[i]);
    }
    origins_ = detail::share_value(std::move(origins));
    const auto keep = [&](auto& values) {
      if (values) values = detail::share_value(detail::gather(*values, kept));
    };
    keep(x_);
    keep(target_);
    keep(weights_);
    keep(times_);
    keep(groups_);
    if (missing_) missing_ = detail::first_missing(*x_, "Dataset");
  }

 private:
  std::shared_ptr<const Matrix> x_;
  std::shared_ptr<const Vector> target_, weights_, times_;
  std::shared_ptr<const IntVector> groups_, origins_;
  std::shared_ptr<const Schema> schema_;
  std::optional<detail::Cell> missing_;
  Index original_rows_;
};

}  // namespace foldwise
