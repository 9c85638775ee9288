#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/numeric/products.hpp"
#include "foldwise/estimators/polynomial/expansion.hpp"

// The triangle R of A = QR, for the rows A of an Expansion. It costs about three times as much as
// AᵀA, and does not square the condition number.
namespace foldwise::detail {

/// Makes `upper` the triangle of [upper; rows], by Householder reflections, and destroys `rows`.
/// Reflections are applied a few at a time, so that most of the work is two matrix products.
template <class Dense = Matrix>
void absorb_rows(Matrix& upper, Columns rows) {
  constexpr Index block = 8;
  List<double> products(block * rows.count);
  for (Index first = 0; first < rows.count; first += block) {
    const Index size = std::min(block, rows.count - first);
    double strengths[block] = {};  // Reflection j is I - strength (1, v)(1, v)ᵀ, with v in rows[j].
    double overlaps[block][block] = {};
    vectorized([&]() __attribute__((always_inline)) {
      for (Index i = 0; i < size; ++i) {
        const Index j = first + i;
        double* v = rows[j];
        const double below = dot(v, v, rows.height);
        if (below < 1e-290) continue;  // Nothing to remove, and dividing by it could overflow.
        const double head = upper(j, j);
        const double norm = -std::copysign(std::sqrt(head * head + below), head);
        strengths[i] = (norm - head) / norm;
        upper(j, j) = norm;
        const Doubles factor = Doubles::all(1 / (head - norm));
        for (Index r = 0; r < rows.height; r += 4) (Doubles::load(v + r) * factor).store(v + r);
        for (Index k = 0; k < i; ++k) overlaps[i][k] = dot(v, rows[first + k], rows.height);
        for (Index k = j + 1; k < first + size; ++k) {
          double* column = rows[k];
          const double amount = strengths[i] * (upper(j, k) + dot(v, column, rows.height));
          upper(j, k) -= amount;
          for (Index r = 0; r < rows.height; r += 4) {
            mul_add(Doubles::all(-amount), Doubles::load(v + r), Doubles::load(column + r))
                .store(column + r);
          }
        }
      }
    });
    const Columns vectors = rows.slice(first, size);
    const Columns rest = rows.slice(first + size, rows.count - first - size);
    std::fill_n(products.data(), block * rest.count, 0.0);
    add_cross_product(vectors, rest, products.data(), block);
    for (Index k = 0; k < rest.count; ++k) {
      double* amounts = products.data() + k * block;
      double* heads = &upper(first, first + size + k);
      for (Index i = 0; i < size; ++i) {
        double product = heads[i] + amounts[i];
        for (Index before = 0; before < i; ++before)
          product -= overlaps[i][before] * amounts[before];
        amounts[i] = strengths[i] * product;
        heads[i] -= amounts[i];
      }
    }
    multiply<Into::subtract>(vectors, products.data(), block, rest);
  }
}

template <class Dense = Matrix>
void absorb_matrix(Matrix& upper, const Matrix& rows) {
  const Panel panel(rows.rows(), rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    std::copy_n(rows.data() + j * rows.rows(), rows.rows(), panel[j]);
    panel.zero_padding(j);
  }
  absorb_rows(upper, panel.all());
}

template <class Dense = Matrix>
class TriangleSum {
 public:
  TriangleSum(const Data& data, const Expansion& expansion)
      : data_(&data), expansion_(&expansion), upper_(expansion.width(), expansion.width()) {
    upper_.setZero();
  }

  Index doubles() const { return upper_.size(); }
  const Matrix& x() const { return data_->x(); }
  void add(Span<Row> rows) { add({rows, x(), rows}); }
  void add(const PlacedRows& rows) {
    absorb_rows(upper_, expansion_->weighted(*data_, rows).all());
  }
  void merge(const TriangleSum& other) {
    if (upper_(0, 0) == 0) {
      upper_ = other.upper_;
    } else if (other.upper_(0, 0) != 0) {
      absorb_matrix(upper_, other.upper_);
    }
  }
  const Dense& upper() const { return upper_; }

 private:
  const Data* data_;
  const Expansion* expansion_;
  Dense upper_;
};

}  // namespace foldwise::detail
