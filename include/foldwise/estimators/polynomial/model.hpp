#pragma once

#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>

#include "foldwise/core/model.hpp"
#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/estimators/polynomial/deletions.hpp"
#include "foldwise/estimators/polynomial/evaluator.hpp"
#include "foldwise/estimators/polynomial/freedom.hpp"

namespace foldwise {

/// A fitted polynomial. It predicts in a centred and scaled basis, so it stays accurate where the
/// plain coefficients, as for powers of a calendar year, would cancel.
/// A template, so that only programs that fit a polynomial compile it and its decompositions.
template <class Dense = Matrix>
class BasicPolynomialModel : public Predictor<Regression>, public detail::Parametric {
 public:
  static constexpr Outputs gives{};
  static constexpr bool has_evidence = true;

  BasicPolynomialModel(const Data& data, detail::Expansion expansion,
                       const detail::PolynomialSetting& setting, Vector in_basis, Index rank)
      : Predictor(data, gives),
        expansion_(std::move(expansion)),
        setting_(setting),
        in_basis_(std::move(in_basis)),
        rank_(rank) {
    expansion_.terms = setting.terms;
  }

  Index degree() const { return setting_.degree; }
  /// How many of the terms, the constant included, are independent on the training rows.
  Index rank() const { return rank_; }

  /// Such as "x0^2*x1", by rising degree and without the constant.
  List<std::string> terms() const {
    return detail::map(detail::sequence<Index>(setting_.terms - 1, 1),
                       [&](Index term) { return expansion_.monomials->name(term, schema()); });
  }
  /// One per entry of terms(), in the units of the columns.
  Vector coefficients() const { return parameters().tail(setting_.terms - 1); }
  double intercept() const { return parameters()[0]; }

  /// The intercept and then the coefficients.
  Vector parameters() const {
    const auto change = detail::raw_change(expansion_, setting_.terms);
    Vector plain(change.size());
    plain.setZero();
    plain[0] = expansion_.target_centre;
    for (Index term = 0; term < change.size(); ++term) {
      for (const auto& entry : change[term]) plain[entry.term] += entry.value * in_basis_[term];
    }
    return plain;
  }

  NamedValues named_coefficients() const override {
    NamedValues named{{"intercept"}, parameters()};
    named.names.append(terms());
    return named;
  }

  std::optional<detail::Deletions> deletions(const Data& training, Span<Row> rows,
                                             const Executor& executor) const override {
    // A derived model, such as the winner of a search, was made by more than least squares.
    if (typeid(*this) != typeid(BasicPolynomialModel)) return std::nullopt;
    return detail::RowDeletions<Dense>::of(training, rows, expansion_, setting_, executor);
  }

  void fill(const Matrix& x, Predictions& out, Index first) const override {
    detail::PolynomialEvaluator<Dense> evaluator(expansion_, 1,
                                                 std::min(x.rows(), detail::panel_rows));
    detail::for_each_panel(detail::sequence<Row>(x.rows()), [&](Index place, Span<Row> rows) {
      evaluator.evaluate(x, rows, in_basis_.data());
      evaluator.write(0, out.values.data() + first + place);
    });
  }

  /// Counts the independent terms or, with a ridge, the trace of the hat matrix.
  Evidence evidence(const Dataset<Regression>& training) const override {
    const Vector fitted = predictions(training.x()).values;
    const bool shrinks = setting_.ridge > 0 && setting_.terms > 1;
    return normal_evidence(training, fitted,
                           shrinks ? detail::ridge_freedom<Dense>(training, expansion_, setting_)
                                   : detail::real(rank_));
  }

 private:
  detail::Expansion expansion_;
  detail::PolynomialSetting setting_;
  Vector in_basis_;
  Index rank_;
};

using PolynomialModel = BasicPolynomialModel<>;

}  // namespace foldwise
