#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/estimators/linear/logistic_rows.hpp"
#include "foldwise/estimators/linear/quasi_newton.hpp"

namespace foldwise::detail {

/// A search from zero, over rows of total `weight`.
template <class Dense>
QuasiNewton<Dense> new_search(const LogisticRows<Dense>& loss, double weight, double hessian_cost) {
  return {loss.size(), loss.margins(), weight / real(std::max<Index>(4, loss.margins())),
          hessian_cost};
}

/// Hands a search its evaluation. Float cannot follow a loss that has all but vanished.
template <class Dense>
void advance(QuasiNewton<Dense>& search, Evaluation<Dense> at, double weight) {
  if (!at.exact && at.loss < 1e-7 * weight) search.ask_for_exact();
  search.advance(std::move(at));
}

/// Fits one training set, from nothing and then along rising c.
template <class Dense = Matrix>
class LogisticPath {
 public:
  LogisticPath(const LogisticRows<Dense>& loss, Span<Row> rows, bool standardized)
      : loss_(&loss),
        rows_(rows),
        factors_(penalty_factors(loss.basis(), loss.basis(), standardized)),
        search_(search_over(rows)) {}

  const QuasiNewton<Dense>& search() const { return search_; }

  /// False if the fit did not converge.
  bool solve(double c) {
    aim(c);
    while (search_.running()) step(search_, rows_);
    return search_.converged();
  }

  /// Tries for a good point() by parts of the rows and one pass over them all.
  bool glance(double c) {
    aim(c);
    if (!search_.curvature() || search_.curvature()->exact) return false;
    step(search_, rows_);
    return search_.gain() < 0.02;
  }

  /// Stops at a point with its Hessian, from which about the share `gain` of the objective is left
  /// to gain, or stays put while under `idle_gain` is left. False if it finds no such point.
  bool approach(double c, double gain, double idle_gain) {
    aim(c);
    if (search_.gain() <= idle_gain) return true;
    if (!approach(search_, rows_, gain)) return false;
    search_.forget();
    search_.learn(search_.here());
    return true;
  }

 private:
  double share(Span<Row> rows) const { return real(rows.size()) / real(rows_.size()); }

  QuasiNewton<Dense> search_over(Span<Row> rows) const {
    return new_search(*loss_, loss_->basis().weight * share(rows),
                      loss_->hessian_cost(rows.size(), 1));
  }

  void aim(double c) {
    const VectorOf<Dense> penalty = loss_->penalty(factors_, c);
    if (!std::exchange(started_, true)) start(penalty);
    search_.aim(penalty);
  }

  /// Far from the solution, a part of the rows points the way as well as all of them.
  void start(const VectorOf<Dense>& penalty) {
    const Index fewest = std::max<Index>(2000, 50 * loss_->width());
    if (loss_->hessian_cost(fewest, 1) > 100) return;
    VectorOf<Dense> theta = search_.point();
    std::shared_ptr<const Curvature<Dense>> guide;
    double guide_share = 1;
    const auto hand_on = [&](QuasiNewton<Dense>& search, double to_share) {
      if (!guide) return;
      Curvature<Dense> scaled = *guide;
      scaled.grams *= to_share / guide_share;
      scaled.noise *= to_share / guide_share;
      search.start_at(theta);
      search.use(share_value(std::move(scaled)), false);
    };
    for (Index count = fewest; 3 * count <= rows_.size(); count *= 6) {
      const Sample some = spread_sample(count);
      QuasiNewton<Dense> search = search_over(some);
      hand_on(search, share(some));
      search.aim(penalty * share(some));
      // A rare class may be missing from the part, and then its intercept runs off.
      const double gain = std::min(0.06, 9 * real(loss_->size()) / real(count));
      if (!approach(search, some, gain, 30) || search.point().cwiseAbs().maxCoeff() > 20) break;
      theta = search.point();
      guide = search.curvature();
      guide_share = share(some);
    }
    hand_on(search_, 1);
  }

  /// Runs of rows from all over the training set. They share cache lines, or are whole blocks.
  Sample spread_sample(Index count) const {
    const Index run = rows_.size() > 50'000 ? DesignBlock<float>::most_rows : 8;
    const Index stretch = rows_.size() / count;
    Sample some;
    for (Index i = 0; i < count / run; ++i) {
      const Index first = i * (rows_.size() / run) / (count / run) + i * 7919 % stretch;
      some.append(rows_.slice(first * run, run));
    }
    return some;
  }

  bool approach(QuasiNewton<Dense>& search, Span<Row> rows, double gain, Index passes = 300) const {
    for (; passes > 0 && !search.failed(); --passes) {
      if (search.gain() <= 8 * gain && search.has_hessian_here()) return true;
      if (search.next_gain() <= 4 * gain) search.ask_for_hessian();
      step(search, rows);
    }
    return false;
  }

  void step(QuasiNewton<Dense>& search, Span<Row> rows) const {
    const LossQuery query{
        .theta = &search.point(), .curvature = search.wants_hessian(), .loss = search.wants_loss()};
    advance(search, std::move(loss_->evaluate(rows, {query}, search.wants_exact())[0]),
            loss_->basis().weight * share(rows));
  }

  const LogisticRows<Dense>* loss_;
  Span<Row> rows_;
  VectorOf<Dense> factors_;
  QuasiNewton<Dense> search_;
  bool started_ = false;
};

}  // namespace foldwise::detail
