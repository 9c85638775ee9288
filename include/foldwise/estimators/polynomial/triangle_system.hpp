#pragma once

#include <optional>

#include "foldwise/estimators/polynomial/frame.hpp"
#include "foldwise/estimators/polynomial/least_squares.hpp"
#include "foldwise/estimators/polynomial/triangle_sum.hpp"

namespace foldwise::detail {

/// One training set's least-squares problem from the triangle of its rows, for any candidate.
template <class Dense = Matrix>
class TriangleSystem {
 public:
  using Solver = LeastSquares<Dense>;

  TriangleSystem(const Expansion& expansion, const Dense& upper)
      : fills_(mean_fills(expansion, [&](Index j) { return upper(0, 0) * upper(0, j); })),
        upper_(filled(expansion, upper)),
        frame_(expansion,
               map(sequence(upper_.cols()), [&](Index j) { return upper_(0, 0) * upper_(0, j); }),
               map(sequence(upper_.cols()), [&](Index j) { return upper_.col(j).squaredNorm(); })) {
  }

  const Frame<Dense>& frame() const { return frame_; }
  const Fills& fills() const { return fills_; }
  double target_squares() const { return upper_.col(upper_.cols() - 1).squaredNorm(); }

  std::optional<typename Solver::Solution> solve(const PolynomialSetting& setting,
                                                 bool with_root) const {
    const Index terms = setting.terms;
    const auto change = [&] {
      return change_matrix(frame_.change(terms, setting.picks_by_standardized()));
    };
    return Solver::by_triangle(upper_.topLeftCorner(terms, terms),
                               upper_.col(upper_.cols() - 1).head(terms), setting.ridge, change,
                               with_root);
  }

 private:
  Dense filled(const Expansion& expansion, const Dense& upper) const {
    if (fills_.empty()) return upper;
    Dense columns = upper.leftCols(expansion.terms + 1);
    expansion.for_each_filled_term(fills_, [&](Index term, Index gap, double multiple) {
      columns.col(term) += multiple * upper.col(expansion.indicator(gap));
    });
    Dense triangle = Dense::Zero(columns.cols(), columns.cols());
    absorb_matrix(triangle, columns);
    return triangle;
  }

  Fills fills_;
  Dense upper_;
  Frame<Dense> frame_;
};

}  // namespace foldwise::detail
