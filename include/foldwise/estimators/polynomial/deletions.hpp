#pragma once

#include <algorithm>
#include <optional>

#include "foldwise/core/coefficients.hpp"
#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/estimators/polynomial/gram_system.hpp"
#include "foldwise/estimators/polynomial/triangle_system.hpp"

namespace foldwise::detail {

/// Deleting row a, of weight w, residual r and leverage h, adds -W Wᵀ a w r / (1 - h) to the
/// coefficients, where W Wᵀ is the inverse of the penalised Gram matrix (Sherman and Morrison).
template <class Dense = Matrix>
class RowDeletions {
 public:
  static std::optional<Deletions> of(const Data& data, Span<Row> rows, const Expansion& expansion,
                                     const PolynomialSetting& setting, const Executor& executor) {
    // A ridge on standardised columns moves with the rows, and wide fits have no such inverse.
    if ((setting.ridge > 0 && setting.standardized) || setting.terms > rows.size())
      return std::nullopt;
    GramSystem<Dense> gram(expansion,
                           sum_rows(rows, GramSum<Dense>(data, expansion), executor).gram());
    auto solution = gram.solve(setting, true);
    if (!solution) {
      solution =
          TriangleSystem<Dense>(
              expansion, sum_rows(rows, TriangleSum<Dense>(data, expansion), executor).upper())
              .solve(setting, true);
    }
    // Which of many equal fits is chosen depends on the rows too.
    if (setting.ridge == 0 && solution->rank < setting.terms) return std::nullopt;
    return RowDeletions(expansion, *solution, gram.target_squares()).answer(data, rows, executor);
  }

 private:
  RowDeletions(const Expansion& expansion, const typename LeastSquares<Dense>::Solution& solution,
               double target_squares)
      : expansion_(&expansion),
        target_squares_(target_squares),
        forward_(expansion.terms, solution.root.cols() + 1),
        back_(Dense::Zero(solution.root.cols(), expansion.terms)) {
    forward_ << solution.root, solution.coefficients;
    const auto change = raw_change(expansion, expansion.terms);
    for (Index term = 0; term < change.size(); ++term) {
      for (const auto& entry : change[term])
        back_.col(entry.term) += entry.value * solution.root.row(term).transpose();
    }
  }

  Deletions answer(const Data& data, Span<Row> rows, const Executor& executor) const {
    Deletions deletions{Matrix(rows.size(), expansion_->terms)};
    List<char> unsafe(rows.size(), 0);
    executor.for_ranges(rows.size(), 16 * panel_rows, [&](Index start, Index count) {
      Panel inputs(panel_rows, expansion_->terms);
      Panel rotated(panel_rows, forward_.cols());
      for_each_panel(rows.slice(start, count), [&](Index place, Span<Row> some) {
        answer_panel(data, some, inputs, rotated, &unsafe[start + place]);
        for (Index j = 0; j < expansion_->terms; ++j)
          std::copy_n(inputs[j], some.size(), &deletions.changes(start + place, j));
      });
    });
    for (Index i = 0; i < rows.size(); ++i) {
      if (unsafe[i] != 0) deletions.unsafe.push_back(i);
    }
    return deletions;
  }

  /// Leaves the changes in `inputs`.
  void answer_panel(const Data& data, Span<Row> rows, Panel& inputs, Panel& rotated,
                    char* unsafe) const {
    const Index rank = back_.rows();
    expansion_->load(data.x(), rows, inputs);
    rotated.set_rows(rows.size());
    multiply(inputs.all(), forward_.data(), forward_.rows(), rotated.all());
    double* factors = rotated[rank];  // The fitted values, until they are replaced.
    double* leverages = inputs[0];
    vectorized([&]() __attribute__((always_inline)) {
      for (Index i = 0; i < rotated.height(); i += Doubles::size) {
        Doubles sum{};
        for (Index j = 0; j < rank; ++j) {
          const Doubles part = Doubles::load(rotated[j] + i);
          sum = mul_add(part, part, sum);
        }
        sum.store(leverages + i);
      }
    });
    for (Index i = 0; i < rows.size(); ++i) {
      const double weight = data.weight(rows[i]);
      const double target = data.target()[rows[i]] - expansion_->target_centre;
      const double room = 1 - weight * leverages[i];
      unsafe[i] = cancels(room, weight * square(target), target_squares_);
      factors[i] = unsafe[i] != 0 ? 0 : weight * (factors[i] - target) / room;
    }
    for (Index j = 0; j < rank; ++j)
      multiply_elements(rotated[j], factors, rotated[j], rotated.height());
    multiply(rotated.slice(0, rank), back_.data(), rank, inputs.all());
  }

  const Expansion* expansion_;
  double target_squares_;
  Dense forward_;  ///< W, and then the coefficients in the expansion's basis.
  Dense back_;     ///< Wᵀ, and then the change to plain monomials.
};

}  // namespace foldwise::detail
