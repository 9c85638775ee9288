#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/estimators/linear/bulks.hpp"
#include "foldwise/estimators/linear/distinct_rows.hpp"
#include "foldwise/estimators/linear/logistic_batch.hpp"
#include "foldwise/estimators/linear/row_coordinates.hpp"

namespace foldwise::detail {

/// Nearly solves all the rows for each c. Splits that are like the whole start from there, in
/// batches; with many coefficients, batches start from zero and follow a Guide. Any other, and any
/// that fails there, is fitted alone from nothing.
template <class Dense = Matrix>
class LogisticSolver {
 public:
  /// `cs` is ascending.
  LogisticSolver(const Job<Classification>& job, const List<double>& cs, const Bulks& bulks)
      : job_(job), anchors_(map(cs, [](double c) { return Anchor<Dense>{c}; })) {
    const Data& data = job.data;
    if (job.demand.splits < 3) return;
    rows_ = data.weighted_rows(data.all_rows());
    if (is_wide(data.rows())) {
      multiply_rows(bulks);
      return;
    }
    if (std::ranges::min(data.class_weights(rows_)) == 0) return;
    place_of_row_ = List<Row>(data.rows(), -1);
    for (Row place = 0; place < rows_.size(); ++place) place_of_row_[rows_[place]] = place;
    loss_.emplace(data, bulks.centred(scaling_of(data, rows_, job.executor)),
                  sequence(data.classes()), job.executor);
    guided_ = is_better_guided(cs.back());
    if (guided_) loss_->make_relative();
    // Without a Hessian, what held-out rows put into a start is slower to undo than to do without.
    const bool anchored = !guided_ && loss_->hessian_cost(rows_.size(), 10) < 600;
    // One batch at one c on many rows takes so few passes that each one counts.
    const bool brief =
        anchored && cs.size() == 1 && job.demand.splits <= together() && rows_.size() >= 20'000;
    if (!brief) loss_->keep(rows_);
    if (anchored) drop_anchors(brief);
  }

  /// How many splits are best solved together.
  Index together() const {
    const Index size = job_.data.columns() * job_.data.classes();
    if (!guided_ && size > 1500 && job_.data.classes() > 2) return 6;
    return job_.data.classes() == 2 && (guided_ || job_.data.x().size() < 1'000'000)
               ? std::clamp<Index>(divide_up(job_.demand.splits, 4), 12, 50)
               : 12;
  }

  /// Fills fits[i][j] for splits[i] and the jth of `wanted`, which are ascending places in cs.
  void solve(const Plan& plan, Span<Index> splits, Span<Scaling> scalings,
             const List<Index>& wanted, List<List<LinearFit>>& fits, Outcome& outcome) const {
    if (loss_) solve_together(plan, splits, scalings, wanted, fits);
    List<Index> loners = sequence(splits.size());
    std::erase_if(loners, [&](Index i) { return fits[i].size() == wanted.size(); });
    outcome.finished(real(splits.size() - loners.size()));
    job_.executor.for_each(loners.size(), [&](Index loner) {
      const Index i = loners[loner];
      fits[i].clear();
      outcome.attempt(sequence(outcome.slots()), splits[i], [&] {
        fits[i] = solve_alone(job_.data.weighted_rows(plan.train(splits[i])), scalings[i], wanted);
      });
      outcome.finished(1);
    });
  }

 private:
  using Subset = typename LogisticBatch<Dense>::Subset;

  /// A training set, and how many of its rows each class has.
  struct Census {
    Subset subset = {};
    List<Index> by_class = {};
  };

  /// Makes the products of all the rows of wide data, if splits can use them.
  void multiply_rows(const Bulks& bulks) {
    const Data& data = job_.data;
    const bool standardize = job_.preparation.standardize;
    const Index splits = job_.demand.splits;
    if (data.has_missing() || (standardize && 4 * job_.demand.held_out > splits * rows_.size()))
      return;
    const Scaling all = bulks.centred(scaling_of(data, rows_, job_.executor));
    const Vector factors = penalty_factors(all, all, standardize);
    if (standardize) {
      // Rows that depend on one another would magnify the rounding of float. A few of them tell.
      Sample some;
      for (Index i = 0; i < rows_.size(); i += 1 + rows_.size() / 48) some.push_back(rows_[i]);
      const RowCoordinates<Dense> space({data.x(), some, all, factors}, nullptr, job_.executor);
      if (!space.sound() || !space.nearly_orthogonal()) return;
    }
    products_.emplace(WideRows<Dense>(data.x(), rows_, all, factors), standardize, job_.executor);
  }

  /// Whether a Hessian for each split costs more than the passes that it saves beside a Guide.
  bool is_better_guided(double largest_c) const {
    const Scaling& all = loss_->basis();
    const Vector factors = penalty_factors(all, all, job_.preparation.standardize);
    // A guide relies on the penalty as a floor under the curvature.
    for (Index j = 1; j < factors.size(); ++j) {
      if (factors[j] < 2e-7 * largest_c * all.weight) return false;
    }
    const double hessian = loss_->hessian_cost(rows_.size(), 10);
    const double held_out = real(job_.demand.held_out) / real(job_.demand.splits);
    // Then the solution of all the rows is too good a start to do without.
    if (held_out < 1.5 + 0.01 * real(rows_.size())) return hessian >= 600;
    return loss_->factor_cost(rows_.size(), 10) > 10 ||
           (3 * held_out > real(rows_.size()) && hessian > 40);
  }

  void drop_anchors(bool brief) {
    // An anchor need be no nearer to the solution of all rows than the splits' solutions are.
    const double rows = real(rows_.size());
    const double held_out =
        std::clamp(real(job_.demand.held_out) / real(job_.demand.splits), 1.0, rows);
    const double gain = std::min(0.01, real(loss_->size()) / rows) * std::min(0.1, held_out / rows);
    // A new anchor costs a single batch more than a stale one does.
    const double idle_gain = job_.demand.splits <= together() ? 30 * gain : gain;
    LogisticPath<Dense> path(*loss_, rows_, job_.preparation.standardize);
    if (brief && path.glance(anchors_[0].c)) {
      anchors_[0].at = share_value(Evaluation<Dense>{path.search().point()});
      return;
    }
    std::shared_ptr<const Evaluation<Dense>> at;
    Index doubles = 0;
    for (Index place = 0; place < anchors_.size() && doubles < Index{1} << 26; ++place) {
      if (!path.approach(anchors_[place].c, gain, idle_gain)) break;
      if (!at || at->curvature != path.search().curvature()) {
        Evaluation<Dense> here = path.search().here();
        here.curvature = path.search().curvature();
        at = share_value(std::move(here));
      }
      anchors_[place].at = at;
      if (held_out < 2 && loss_->margins() == 1)
        anchors_[place].factored = path.search().preconditioner();
      doubles += 2 * loss_->size() * loss_->size();
    }
  }

  /// Counts each of `rows` in, or with a change of -1 out.
  void count(Span<Row> rows, Index change, Census& census) const {
    for (const Row row : rows) {
      if (place_of_row_[row] < 0) continue;
      float& copies = census.subset.copies[place_of_row_[row]];
      census.subset.left_out -= copies == 0 ? 1 : 0;
      copies += static_cast<float>(change);
      census.subset.left_out += copies == 0 ? 1 : 0;
      census.subset.repeats |= copies > 1;
      census.by_class[job_.data.class_of(row)] += change;
    }
  }

  Census census_of(Span<Row> rows) const {
    Census census{{List<float>(rows_.size() + Panel::padding, 0.0F), rows_.size()},
                  List<Index>(job_.data.classes(), 0)};
    count(rows, 1, census);
    return census;
  }

  /// Whether the whole dataset is a fair guide to these rows. If held-out rows dominate a column,
  /// its basis would cost the training rows digits.
  bool is_typical(const Census& census, const Scaling& own) const {
    const Scaling& all = loss_->basis();
    for (Index j = 0; j < all.columns(); ++j) {
      if (own.constant(j)) continue;
      if (own.deviation[j] < 0.1 * all.deviation[j]) return false;
      // Hessians take each gap to hold the whole dataset's mean.
      if (all.gaps && std::abs(own.mean[j] - all.mean[j]) > 0.1 * own.deviation[j]) return false;
    }
    return 4 * census.subset.left_out <= 3 * rows_.size() && own.weight > 0.1 * all.weight &&
           std::ranges::min(census.by_class) > 0;
  }

  /// A split that is not typical, or does not converge, is left with too few fits.
  void solve_together(const Plan& plan, Span<Index> splits, Span<Scaling> scalings,
                      const List<Index>& wanted, List<List<LinearFit>>& fits) const {
    const Census base = plan.complementary() ? census_of(plan.base()) : Census{};
    LogisticBatch<Dense> batch(job_, *loss_, rows_, splits.size(), guided_);
    List<Index> members;
    for (Index i = 0; i < splits.size(); ++i) {
      Census census = plan.complementary() ? base : census_of(plan.train(splits[i]));
      if (plan.complementary()) count(plan.test(splits[i]), -1, census);
      if (!is_typical(census, scalings[i])) continue;
      batch.add(std::move(census.subset), scalings[i]);
      members.push_back(i);
    }
    batch.solve(map(wanted, [&](Index place) { return anchors_[place]; }));
    for (Index m = 0; m < members.size(); ++m) {
      for (const VectorOf<Dense>& theta : batch.solutions(m))
        fits[members[m]].push_back(make_fit(theta, *loss_, scalings[members[m]]));
    }
  }

  /// Whether the products of the rows cost less than they save.
  bool is_wide(Index rows) const {
    return job_.data.columns() >= 2 * rows && rows <= 500 * (job_.data.classes() - 1);
  }

  List<LinearFit> solve_alone(const Sample& train, const Scaling& own,
                              const List<Index>& wanted) const {
    const List<Index> trained = trained_classes(job_.data, train, "Logistic");
    List<LinearFit> fits;
    if (products_ && products_->pays(train.size()))
      fits = solve_by_rows(train, own, wanted, &*products_);
    if (fits.empty() && is_wide(train.size())) fits = solve_by_rows(train, own, wanted, nullptr);
    if (fits.empty())
      fits = solve_path({job_.data, own, trained, job_.executor}, train,
                        job_.preparation.standardize, wanted);
    for (LinearFit& fit : fits)
      fit.theta = for_all_classes(std::move(fit.theta), trained, job_.data.classes());
    return fits;
  }

  /// No fits if the products of the rows are not accurate enough for them all.
  List<LinearFit> solve_by_rows(const Sample& sample, const Scaling& own, const List<Index>& wanted,
                                const WholeProducts<Dense>* whole) const {
    const Data& data = job_.data;
    const DistinctRows<Dense> distinct(data, sample);
    const Sample& train = distinct.rows;
    const RowCoordinates<Dense> space(
        {data.x(), train, own, penalty_factors(own, own, job_.preparation.standardize)}, whole,
        job_.executor);
    if (!space.sound()) return {};
    const auto reduced =
        classification(space.coordinates(), map(train, [&](Row row) { return data.class_of(row); }))
            .with_weights(distinct.weights);
    const Sample rows = reduced.all_rows();
    const Scaling basis = scaling_of(reduced, rows, job_.executor);
    LogisticRows<Dense> loss(reduced, basis, sequence(reduced.classes()), job_.executor);
    // A diagonal then does well, while the Hessian of separable rows changes until the end.
    if (space.nearly_orthogonal()) loss.expect_hessians(3);
    List<LinearFit> fits = solve_path(std::move(loss), rows, false, wanted);
    for (LinearFit& fit : fits) {
      if (fit.error.empty())
        fit.theta =
            space.expand(in_basis(std::move(fit.theta), basis, Scaling::identity(rows.size())));
      if (fit.theta.size() == 0) return {};
    }
    return fits;
  }

  List<LinearFit> solve_path(LogisticRows<Dense> loss, const Sample& rows, bool standardized,
                             const List<Index>& wanted) const {
    // Without a Hessian, or along a path, there are many passes.
    if (wanted.size() > 2 || loss.hessian_cost(rows.size(), 1) > 20) loss.keep(rows);
    LogisticPath<Dense> path(loss, rows, standardized);
    return map(wanted, [&](Index place) -> LinearFit {
      if (!path.solve(anchors_[place].c))
        return {.error = "Logistic: the fit did not converge; use a smaller c"};
      return make_fit(path.search().point(), loss, loss.basis());
    });
  }

  static LinearFit make_fit(const VectorOf<Dense>& theta, const LogisticRows<Dense>& loss,
                            const Scaling& own) {
    return {in_basis(Eigen::Map<const Matrix>(theta.data(), loss.width(), loss.margins()),
                     loss.basis(), own)};
  }

  Job<Classification> job_;
  List<Anchor<Dense>> anchors_;
  bool guided_ = false;
  Sample rows_ = {};
  List<Row> place_of_row_ = {};  ///< In rows_, or -1.
  std::optional<LogisticRows<Dense>> loss_ = {};
  std::optional<WholeProducts<Dense>> products_ = {};  ///< Of wide data.
};

}  // namespace foldwise::detail
