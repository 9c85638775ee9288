#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "foldwise/estimators/polynomial/frame.hpp"
#include "foldwise/estimators/polynomial/gram_factor.hpp"
#include "foldwise/estimators/polynomial/gram_sum.hpp"
#include "foldwise/estimators/polynomial/least_squares.hpp"

namespace foldwise::detail {

/// What a caller will settle on the training rows themselves, if a Gram matrix cannot.
struct Leeway {
  bool dependence = false;  ///< That probe() is zero on them.
  bool refinement = false;  ///< The missing digits of a solution that has a `rough` factor.
};

/// One training set's normal equations, for any candidate.
template <class Dense = Matrix>
class GramSystem {
 public:
  using Solution = typename LeastSquares<Dense>::Solution;
  using Column = typename LeastSquares<Dense>::Column;

  GramSystem(const Expansion& expansion, Gram gram, Leeway leeway = {})
      : lower_(std::move(gram.lower)),
        fills_(std::move(gram.fills)),
        frame_(expansion, {lower_.data(), lower_.rows()},
               {Column(lower_.diagonal()).data(), lower_.rows()}),
        leeway_(leeway) {}

  const Frame<Dense>& frame() const { return frame_; }
  const Fills& fills() const { return fills_; }
  double target_squares() const { return lower_(lower_.rows() - 1, lower_.rows() - 1); }
  Column right(Index terms) const { return lower_.row(lower_.rows() - 1).head(terms).transpose(); }

  /// A mixture of all the dependences among the terms that solutions have relied on, or nothing.
  /// The Gram matrix shows them to 6 digits, where 11 are needed.
  const Column& probe() const { return probe_; }

  const Dense& penalty(const PolynomialSetting& setting) {
    if (penalty_.rows() < setting.terms) {
      penalty_ = penalty_matrix(frame_.change(setting.terms, setting.standardized));
    }
    return penalty_;
  }

  /// Nothing, if the Gram matrix cannot give 8 digits within the leeway.
  std::optional<Solution> solve(const PolynomialSetting& setting, bool with_root) {
    const Index terms = setting.terms;
    Dense system = normal_matrix(setting);
    GramFactor<Dense> cholesky(system);
    Index rank = 1;
    for (Index term = 1; term < terms; ++term) rank += frame_.vanishes(term) ? 0 : 1;
    const bool rough = !cholesky.accurate() && setting.ridge == 0 && cholesky.dependent() == 0;
    if (rough && !(leeway_.refinement && cholesky.rcond() > least_rough_rcond)) return std::nullopt;
    if (!rough && !cholesky.accurate()) {
      if (!leeway_.dependence || !find_anchor(setting, cholesky)) return std::nullopt;
      system += anchor_.matrix;
      cholesky = GramFactor<Dense>(system);
      if (!cholesky.accurate()) return std::nullopt;
      rank -= anchor_.dependent;
    }
    Solution solution{cholesky.solve(right(terms)), rank, with_root ? cholesky.root() : Dense()};
    if (rough) solution.rough = std::make_shared<const GramFactor<Dense>>(std::move(cholesky));
    return solution;
  }

 private:
  /// Each refinement then gains three digits or more.
  static constexpr double least_rough_rcond = 1e-12;

  /// If the columns of N span the dependences, the solution of least penalty γᵀPγ has NᵀPγ = 0,
  /// with a ridge or without. So adding (PN)(PN)ᵀ to the system changes only its condition.
  struct Anchor {
    Dense matrix = {};
    Index dependent = 0;
    bool standardized = false;
  };

  Dense normal_matrix(const PolynomialSetting& setting) {
    const Index terms = setting.terms;
    Dense system = lower_.topLeftCorner(terms, terms);
    if (setting.ridge > 0) system += setting.ridge * penalty(setting).topLeftCorner(terms, terms);
    for (Index term = 1; term < terms && setting.ridge == 0; ++term) {
      if (frame_.vanishes(term)) system(term, term) = 1;
    }
    return system;
  }

  /// `failed` is the factor of the setting's own system.
  bool find_anchor(const PolynomialSetting& setting, const GramFactor<Dense>& failed) {
    const bool standardized = setting.picks_by_standardized();
    if (anchor_.matrix.rows() == setting.terms && anchor_.standardized == standardized) return true;
    std::optional<GramFactor<Dense>> unpenalized;
    if (setting.ridge > 0) unpenalized.emplace(normal_matrix({setting.degree, setting.terms}));
    const GramFactor<Dense>& cholesky = unpenalized ? *unpenalized : failed;
    if (cholesky.dependent() == 0 || cholesky.rcond() <= least_rcond) return false;

    if (probe_.size() == 0) probe_.setZero(lower_.rows() - 1);
    const Monomials::Change change = frame_.change(setting.terms, standardized);
    Dense pulls(setting.terms, cholesky.dependent());
    for (Index i = 0; i < pulls.cols(); ++i) {
      const Column null = cholesky.null_vector(i);
      // The sines of whole numbers have no rational relation by which two defects could cancel.
      probe_.head(setting.terms) += (1.5 + std::sin(real(i + 1)) / 2) * null;
      const Column pull = penalty_times(change, null);
      pulls.col(i) = pull / pull.cwiseProduct(cholesky.scales()).norm();
    }
    anchor_ = {gram_of_rows(pulls), pulls.cols(), standardized};
    return true;
  }

  Dense lower_;
  Fills fills_;
  Frame<Dense> frame_;
  Leeway leeway_;
  Dense penalty_;
  Anchor anchor_;
  Column probe_;
};

}  // namespace foldwise::detail
