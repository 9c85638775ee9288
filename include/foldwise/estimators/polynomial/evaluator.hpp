#pragma once

#include "foldwise/core/numeric/outer_products.hpp"
#include "foldwise/estimators/polynomial/expansion.hpp"

namespace foldwise::detail {

/// Evaluates several polynomials of one Expansion on panels of rows. It has no indicators.
template <class Dense = Matrix>
class PolynomialEvaluator {
 public:
  PolynomialEvaluator(const Expansion& expansion, Index polynomials, Index capacity)
      : expansion_(&expansion),
        inputs_(capacity, polynomials == 1 && expansion.has_products()
                              ? expansion.monomials->parent(expansion.terms - 1) + 1
                              : expansion.terms),
        values_(capacity, polynomials) {}

  /// `coefficients` has a column per polynomial.
  void evaluate(const Matrix& x, Span<Row> rows, const double* coefficients) {
    expansion_->load(x, rows, inputs_);
    if (inputs_.columns() < expansion_->terms) return by_parents(coefficients);
    multiply(inputs_.all(), coefficients, inputs_.columns(), values_.all());
  }

  /// Without the target's centre.
  const double* values(Index polynomial) const { return values_[polynomial]; }

  void write(Index polynomial, double* out) const {
    const double* values = values_[polynomial];
    for (Index i = 0; i < inputs_.rows(); ++i) out[i] = values[i] + expansion_->target_centre;
  }

 private:
  /// Each term is its parent times a column, so a lone polynomial is a sum of the parents times
  /// linear forms, and the terms of the top degree, which are most, need never be stored.
  void by_parents(const double* coefficients) {
    vectorized([=, this, inputs = inputs_.all()]() __attribute__((always_inline)) {
      const Index columns = expansion_->basis.columns();
      for (Index i = 0; i < inputs.height; i += Panel::padding) {
        const double* next = coefficients + 1;
        Doubles totals[4];
        unrolled<4>([&](Index v) { totals[v] = Doubles::all(coefficients[0]); });
        for (Index parent = 0; parent < inputs.count; ++parent) {
          Doubles form[4] = {};
          for (Index j = expansion_->monomials->column(parent); j < columns; ++j) {
            const Doubles factor = Doubles::all(*next++);
            unrolled<4>([&](Index v) {
              form[v] = mul_add(factor, Doubles::load(inputs[1 + j] + i + 4 * v), form[v]);
            });
          }
          unrolled<4>([&](Index v) {
            totals[v] = mul_add(form[v], Doubles::load(inputs[parent] + i + 4 * v), totals[v]);
          });
        }
        unrolled<4>([&](Index v) { totals[v].store(values_[0] + i + 4 * v); });
      }
    });
  }

  const Expansion* expansion_;
  Panel inputs_;
  Panel values_;
};

}  // namespace foldwise::detail
