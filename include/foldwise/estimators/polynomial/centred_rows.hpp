#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/polynomial/expansion.hpp"

namespace foldwise::detail {

/// The weighted terms and target of a training set, less their parts along the intercept.
/// Copies of a row become its weight, since equal rows would make the rows' Gram matrix singular.
template <class Dense = Matrix>
class CentredRows {
 public:
  using Column = VectorOf<Dense>;

  CentredRows(const Data& data, const Expansion& expansion, const Sample& train)
      : CentredRows(data, expansion, train, sorted_distinct(train)) {}

  Index rows() const { return panel_.rows(); }
  /// The terms but the constant.
  Columns terms() const { return panel_.slice(1, means_.size() - 1); }
  Column target() const { return column(means_.size()); }
  /// The intercept's column, at unit length.
  Column direction() const { return column(0); }
  /// Of the terms and then the target, as are the lengths, which are from before centring.
  const Column& means() const { return means_; }
  const Column& lengths() const { return lengths_; }

  /// The lower triangle of the rows' Gram matrix.
  Dense gram(const Executor& executor) const { return gram_of_rows(terms(), rows(), executor); }

  /// The sum of the rows' terms, each row times its entry of `multiples`.
  Column combination(const Column& multiples) const {
    Panel padded(rows(), 1);
    std::copy_n(multiples.data(), rows(), padded[0]);
    padded.zero_padding(0);
    Column sum = Column::Zero(terms().count);
    add_cross_product(terms(), padded.all(), sum.data(), sum.size());
    return sum;
  }

  Dense copy_of_terms() const {
    Dense copy(rows(), terms().count);
    for (Index j = 0; j < copy.cols(); ++j) std::copy_n(terms()[j], rows(), &copy(0, j));
    return copy;
  }

 private:
  CentredRows(const Data& data, const Expansion& expansion, const Sample& train,
              const Sample& distinct)
      : panel_(expansion.weighted(data, distinct)),
        means_(expansion.terms),
        lengths_(expansion.terms) {
    for (Index i = 0; distinct.size() < train.size() && i < distinct.size(); ++i) {
      const double root = std::sqrt(real(std::ranges::equal_range(train, distinct[i]).size()));
      for (Index j = 0; j <= expansion.terms; ++j) panel_[j][i] *= root;
    }
    const double length = direction().norm();
    for (Index i = 0; i < rows(); ++i) panel_[0][i] /= length;
    vectorized([this, length, all = panel_.all()]() __attribute__((always_inline)) {
      for (Index j = 0; j < means_.size(); ++j) {
        double* values = all[1 + j];
        lengths_[j] = std::sqrt(dot(values, values, all.height));
        const double along = dot(all[0], values, all.height);
        means_[j] = along / length;
        for (Index i = 0; i < all.height; i += Doubles::size) {
          mul_add(Doubles::all(-along), Doubles::load(all[0] + i), Doubles::load(values + i))
              .store(values + i);
        }
      }
    });
  }

  Column column(Index j) const { return Eigen::Map<const Column>(panel_[j], rows()); }

  Panel panel_;
  Column means_, lengths_;
};

}  // namespace foldwise::detail
