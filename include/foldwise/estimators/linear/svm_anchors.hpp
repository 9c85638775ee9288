#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/estimators/linear/bulks.hpp"
#include "foldwise/estimators/linear/distinct_rows.hpp"
#include "foldwise/estimators/linear/hinge_path.hpp"
#include "foldwise/estimators/linear/linear_fit.hpp"

namespace foldwise::detail {

/// θ by margin and c, in a split's own basis. It is empty where it has not been found.
using SvmPaths = List<List<Vector>>;

/// The solutions for all the rows, by margin and c. In their basis a split is the same problem with
/// other weights and another penalty, so it starts where they ended, with every row's side known.
template <class Dense = Matrix>
class SvmAnchors {
  using Vector = VectorOf<Dense>;

 public:
  SvmAnchors(const Job<Classification>& job, const List<double>& cs, const Bulks& bulks)
      : job_(job), cs_(cs) {
    const Data& data = job.data;
    const Index margins = Predictions::margin_columns(data.classes());
    if (job.demand.splits < 3 || margins * (cs.size() + 2) * data.rows() > Index{1} << 26) return;
    const Sample rows = data.weighted_rows(data.all_rows());
    if (data.columns() >= rows.size() || std::ranges::min(data.class_weights(rows)) == 0) return;
    basis_ = bulks.centred(scaling_of(data, rows, job.executor));
    deviations_ = basis_.deviation;
    basis_ = bulks.narrowed(basis_);
    factors_ = penalty_factors(basis_, basis_, job.preparation.standardize);
    whole_ = DistinctRows<Dense>(data, rows);
    place_of_ = List<Row>(data.rows(), 0);
    for (Index i = 0; i < rows.size(); ++i) place_of_[rows[i]] = whole_.places[i];
    for (Index k = 0; k < margins; ++k)
      margins_.push_back(
          {{data.x(), basis_, whole_.rows, whole_.signs(data, margins == 1 ? 1 : k)}});
    job.executor.for_each(margins, [&](Index k) { drop_anchors(margins_[k]); });
  }

  // The rows point to the basis.
  SvmAnchors(const SvmAnchors&) = delete;
  SvmAnchors& operator=(const SvmAnchors&) = delete;

  /// Whether there are anchors, and held-out rows have left them a useful start.
  bool suit(const Scaling& own) const {
    for (Index j = 0; j < basis_.columns(); ++j) {
      if (!own.constant(j) && own.deviation[j] < 0.01 * deviations_[j]) return false;
    }
    return !margins_.empty();
  }

  /// An anchor's θ in another basis, if there is one.
  Vector theta(Index margin, Index place, const Scaling& own) const {
    const auto& point = margins_[margin].points[place];
    if (!point) return {};
    return in_basis(point->theta.head(factors_.size()), basis_, own);
  }

  /// Fills in the anchors that are still optimal without the `held_out` rows.
  void reuse(Span<Row> held_out, const Scaling& own, const List<Index>& wanted,
             SvmPaths& paths) const {
    if (own.gaps) return;
    const Vector factors = factors_for(own);
    for (Index k = 0; k < margins_.size(); ++k) {
      for (Index j = 0; j < wanted.size(); ++j) {
        const auto& point = margins_[k].points[wanted[j]];
        const auto is_clear = [&](Row row) { return point->is_clear(place_of_[row]); };
        if (point && point->fixes_intercept && std::ranges::all_of(held_out, is_clear) &&
            hardly_moves(point->theta, factors))
          paths[k][j] = theta(k, wanted[j], own);
      }
    }
  }

  /// Fills in what is missing for a split that trains on every class, unless it differs too much.
  void solve(const Sample& train, const Scaling& own, const List<Index>& wanted,
             SvmPaths& paths) const {
    // A gap stands for the split's own mean, so rows with gaps are not the anchors' rows.
    if (own.gaps || 2 * train.size() < whole_.places.size()) return;
    List<double> weights(whole_.rows.size(), 0.0);
    for (const Row row : train) weights[place_of_[row]] += job_.data.weight(row);
    const List<Index> changed =
        positions_where(weights.size(), [&](Index i) { return weights[i] != whole_.weights[i]; });
    const Vector factors = factors_for(own);
    job_.executor.for_each(margins_.size() * wanted.size(), [&](Index task) {
      const Margin& margin = margins_[task / wanted.size()];
      const Index place = wanted[task % wanted.size()];
      Vector& theta = paths[task / wanted.size()][task % wanted.size()];
      if (theta.size() > 0 || !margin.points[place]) return;
      const HingeProblem<Dense> problem{margin.rows, weights,
                                        margin.rows.padded(factors / cs_[place])};
      HingePoint<Dense> point = *margin.points[place];
      point.screen.reweigh(problem, whole_.weights, changed);
      theta = HingeFit<Dense>(problem, point, job_.executor).solve();
      if (theta.size() > 0) theta = in_basis(theta, basis_, own);
    });
  }

 private:
  struct Margin {
    HingeRows<Dense> rows;
    List<std::optional<HingePoint<Dense>>> points = {};  // By c.
  };

  /// Goes from the middle c both ways, so that two threads can share the path.
  void drop_anchors(Margin& margin) const {
    margin.points.resize(cs_.size());
    const Index middle = cs_.size() / 2;
    HingePath<Dense> start(margin.rows, whole_.weights, factors_, job_.executor);
    start.solve(cs_[middle]);
    margin.points[middle] = start.point();
    job_.executor.for_each(std::min<Index>(2, cs_.size() - 1), [&](Index up) {
      HingePath<Dense> path = start;
      const Index step = 2 * up - 1;
      for (Index place = middle + step; place >= 0 && place < cs_.size(); place += step) {
        path.solve(cs_[place]);
        margin.points[place] = path.point();
      }
    });
  }

  /// A split's penalty in the anchors' basis. A column that is constant in the split has a
  /// coefficient of zero under any penalty, so it keeps the one that it had.
  Vector factors_for(const Scaling& own) const {
    Vector factors = penalty_factors(basis_, own, job_.preparation.standardize);
    for (Index j = 0; j < own.columns(); ++j) {
      if (own.constant(j)) factors[j + 1] = factors_[j + 1];
    }
    return factors;
  }

  /// If the penalty P becomes P + Δ, and θ and the multipliers stay, the duality gap grows by
  /// ½ Σ (Δθ)² / (P + Δ). True if that is under 1e-8 of the penalty term.
  bool hardly_moves(const Vector& theta, const Vector& factors) const {
    double gap = 0;
    double penalty = 0;
    for (Index j = 1; j < factors.size(); ++j) {
      gap += square((factors[j] - factors_[j]) * theta[j]) / factors[j];
      penalty += factors[j] * square(theta[j]);
    }
    return gap <= 1e-8 * penalty;
  }

  const Job<Classification>& job_;
  const List<double>& cs_;
  Scaling basis_;
  List<double> deviations_;
  Vector factors_;
  DistinctRows<Dense> whole_;
  List<Row> place_of_;  // By row of the data.
  List<Margin> margins_;
};

}  // namespace foldwise::detail
