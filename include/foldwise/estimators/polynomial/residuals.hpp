#pragma once

#include <algorithm>
#include <optional>

#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/estimators/polynomial/evaluator.hpp"
#include "foldwise/estimators/polynomial/gap_rows.hpp"
#include "foldwise/estimators/polynomial/split_fit.hpp"

// What a Gram matrix leaves in doubt, the rows settle: a pass over them costs a few products per
// term and split, where their QR triangle costs two per pair of terms.
namespace foldwise::detail {

/// For each of some vectors c, sums r = A c over the rows A of an Expansion to |r|² and to Aᵀr.
template <class Dense = Matrix>
class ResidualSum {
 public:
  struct Question {
    Expansion expansion = {};
    Dense vectors = {};
    Index gradients = 0;           ///< Aᵀr is wanted for so many, which lead.
    List<Span<Row>> skipped = {};  ///< The rows that each vector must not see, if any.

    bool lone_probe() const {
      return vectors.cols() == 1 && gradients == 0 && skipped.empty() && !expansion.indicators;
    }
  };

  Dense gradients;
  Dense squares;

  ResidualSum(const Data& data, const Question& question)
      : gradients(Dense::Zero(question.vectors.rows(), question.gradients)),
        squares(Dense::Zero(question.vectors.cols(), 1)),
        data_(&data),
        question_(&question) {}

  Index doubles() const { return gradients.size() + squares.size(); }

  void merge(const ResidualSum& other) {
    gradients += other.gradients;
    squares += other.squares;
  }

  void add(Span<Row> rows) {
    const Dense& vectors = question_->vectors;
    if (question_->lone_probe()) return add_probe(rows);
    const Panel panel = question_->expansion.weighted(*data_, rows);
    const Panel residuals(rows.size(), vectors.cols());
    multiply(panel.all(), vectors.data(), vectors.rows(), residuals.all());
    const auto skips = [](Row row, Row next) { return next != row + 1; };
    const bool adjacent = std::ranges::adjacent_find(rows, skips) == rows.end();
    for (Index k = 0; k < question_->skipped.size(); ++k) {
      clear(question_->skipped[k], rows, adjacent, residuals[k]);
    }
    add_cross_product(panel.all(), residuals.slice(0, gradients.cols()), gradients.data(),
                      gradients.rows());
    vectorized([&]() __attribute__((always_inline)) {
      for (Index k = 0; k < vectors.cols(); ++k) {
        squares(k) += dot(residuals[k], residuals[k], residuals.height());
      }
    });
  }

 private:
  /// A probe has no part in the target, so it is just a polynomial.
  void add_probe(Span<Row> rows) {
    PolynomialEvaluator<Dense> evaluator(question_->expansion, 1, rows.size());
    evaluator.evaluate(data_->x(), rows, question_->vectors.data());
    double sum = 0;
    for (Index i = 0; i < rows.size(); ++i)
      sum += data_->weight(rows[i]) * square(evaluator.values(0)[i]);
    squares(0) += sum;
  }

  /// Zeroes the values of those `rows` that are `skipped`. Both ascend.
  static void clear(Span<Row> skipped, Span<Row> rows, bool adjacent, double* values) {
    Index i = 0;
    for (auto at = std::ranges::lower_bound(skipped, rows.front());
         at != skipped.end() && *at <= rows.back(); ++at) {
      if (adjacent) i = *at - rows.front();
      while (i < rows.size() && rows[i] < *at) ++i;
      for (; i < rows.size() && rows[i] == *at; ++i) values[i] = 0;
    }
  }

  const Data* data_;
  const Question* question_;
};

/// Confirms each fit's probe and refines its rough solutions, or else leaves the fit unsolved.
template <class Dense = Matrix>
class RowCheck {
 public:
  RowCheck(const Data& data, const Plan& plan, const Expansion& expansion, const Executor& executor)
      : data_(data), plan_(plan), expansion_(expansion), executor_(executor) {}

  void settle(List<SplitFit<Dense>>& fits) const {
    for (Index pass = 0;; ++pass) {
      List<Doubt> doubts;
      for (Index split = 0; split < fits.size(); ++split) {
        if (pass == most_passes && fits[split].in_doubt()) fits[split] = {};
        for (const auto& rough : fits[split].rough) doubts.push_back({split, rough});
      }
      for (Index split = 0; split < fits.size(); ++split) {
        if (fits[split].probe.size() > 0) doubts.push_back({split});
      }
      if (doubts.empty()) return;
      measure(doubts, fits);
      for (SplitFit<Dense>& fit : fits) fit.rough.clear();
      for (const Doubt& doubt : doubts) resolve(doubt, fits[doubt.split]);
    }
  }

 private:
  using Sum = ResidualSum<Dense>;
  static constexpr Index most_passes = 3;

  /// A rough solution or, without a factor, the split's probe.
  struct Doubt {
    Index split = 0;
    typename SplitFit<Dense>::Rough rough = {};
    Vector gradient = {};
    double squares = 0;
  };

  static void resolve(const Doubt& doubt, SplitFit<Dense>& fit) {
    const GramFactor<Dense>* factor = doubt.rough.factor.get();
    if (factor == nullptr) {
      fit.probe = Vector();
      if (!is_finite(doubt.squares) || doubt.squares > square(LeastSquares<Dense>::dependence)) {
        fit = {};
      }
      return;
    }
    // The step is the solution's error, and itself right to epsilon over rcond.
    const Vector step = factor->solve(doubt.gradient);
    auto solution = fit.coefficients.col(doubt.rough.slot).head(step.size());
    solution -= step;
    const double error = step.cwiseQuotient(factor->scales()).norm() * least_rcond;
    if (!is_finite(error) ||
        error > factor->rcond() * solution.cwiseQuotient(factor->scales()).norm()) {
      fit.rough.push_back(doubt.rough);
    }
  }

  /// Rows whose terms are the same in every split are read once for all of them.
  void measure(List<Doubt>& doubts, const List<SplitFit<Dense>>& fits) const {
    const bool own_terms = expansion_.has_products() && !expansion_.fills.empty();
    std::optional<GapRows> rows;
    if (plan_.complementary() && own_terms) rows = GapRows::of(data_, plan_, expansion_.fills);
    const List<Doubt*> all = map(sequence(doubts.size()), [&](Index i) { return &doubts[i]; });
    for (Doubt& doubt : doubts) doubt.gradient.setZero(expansion_.terms);
    if (plan_.complementary()) {
      const Plan& shared = rows ? rows->complete : plan_;
      add(all, fits, shared.base(),
          {.expansion = rows ? expansion_.with_fills({}) : expansion_,
           .skipped = map(doubts, [&](const Doubt& doubt) { return shared.test(doubt.split); })});
      if (!rows) return;
    }
    List<List<Doubt*>> by_split(fits.size());
    for (Doubt* doubt : all) by_split[doubt->split].push_back(doubt);
    executor_.for_each(fits.size(), [&](Index split) {
      if (by_split[split].empty()) return;
      add(by_split[split], fits, (rows ? rows->gapped : plan_).train(split),
          {expansion_.with_fills(fits[split].fills)});
    });
  }

  void add(const List<Doubt*>& doubts, const List<SplitFit<Dense>>& fits, Span<Row> rows,
           typename Sum::Question question) const {
    const Expansion& expansion = question.expansion;
    question.vectors.setZero(expansion.width(), doubts.size());
    for (Index k = 0; k < doubts.size(); ++k) {
      const SplitFit<Dense>& fit = fits[doubts[k]->split];
      const auto& rough = doubts[k]->rough;
      double* vector = &question.vectors(0, k);
      std::copy_n(rough.factor ? &fit.coefficients(0, rough.slot) : fit.probe.data(),
                  expansion.terms, vector);
      vector[expansion.terms] = rough.factor ? -1 : 0;
      question.gradients += rough.factor ? 1 : 0;
      expansion.for_each_filled_term(fit.fills, [&](Index term, Index gap, double multiple) {
        vector[expansion.indicator(gap)] += multiple * vector[term];
      });
    }
    const Sum sum = sum_rows(rows, Sum(data_, question), executor_);
    for (Index k = 0; k < doubts.size(); ++k) {
      Doubt& doubt = *doubts[k];
      doubt.squares += sum.squares(k);
      if (k >= question.gradients) continue;
      doubt.gradient += sum.gradients.col(k).head(expansion.terms);
      expansion.for_each_filled_term(
          fits[doubt.split].fills, [&](Index term, Index gap, double multiple) {
            doubt.gradient[term] += multiple * sum.gradients(expansion.indicator(gap), k);
          });
    }
  }

  const Data& data_;
  const Plan& plan_;
  const Expansion& expansion_;
  const Executor& executor_;
};

}  // namespace foldwise::detail
