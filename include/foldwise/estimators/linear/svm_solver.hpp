#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "foldwise/estimators/linear/svm_anchors.hpp"
#include "foldwise/estimators/linear/svm_row_space.hpp"

namespace foldwise::detail {

/// Fits each split in the cheapest way that is open to it: by keeping the solution for all the
/// rows, by going on from there, or on its own.
template <class Dense = Matrix>
class SvmSolver {
 public:
  /// `cs` is ascending.
  SvmSolver(Job<Classification> job, List<double> cs, const Bulks& bulks)
      : job_(std::move(job)), cs_(std::move(cs)), bulks_(bulks), anchors_(job_, cs_, bulks) {}

  static Index together() { return 64; }

  /// Fills fits[i][j] for splits[i] and the jth of `wanted`, which are ascending places in cs.
  void solve(const Plan& plan, Span<Index> splits, Span<Scaling> scalings,
             const List<Index>& wanted, List<List<LinearFit>>& fits, Outcome& outcome) const {
    const Sample& base = plan.base();
    const bool leaves_out = plan.complementary() && base.size() == job_.data.rows() &&
                            std::ranges::adjacent_find(base) == base.end();
    job_.executor.for_each(splits.size(), [&](Index i) {
      outcome.attempt(sequence(outcome.slots()), splits[i], [&] {
        fits[i] = solve_split(plan, splits[i], leaves_out, scalings[i], wanted);
      });
      outcome.finished(1);
    });
  }

 private:
  static bool is_whole(const List<Vector>& path) {
    return std::ranges::all_of(path, [](const Vector& theta) { return theta.size() > 0; });
  }

  /// `leaves_out` says that the split trains on all the data but its test rows.
  List<LinearFit> solve_split(const Plan& plan, Index split, bool leaves_out, const Scaling& own,
                              const List<Index>& wanted) const {
    const Data& data = job_.data;
    List<Index> trained = sequence(data.classes());
    SvmPaths paths(Predictions::margin_columns(data.classes()), List<Vector>(wanted.size()));
    bool anchored = anchors_.suit(own);
    if (anchored && leaves_out) anchors_.reuse(plan.test(split), own, wanted, paths);
    if (!std::ranges::all_of(paths, is_whole)) {
      const Sample train = data.weighted_rows(plan.train(split));
      trained = trained_classes(data, train, "Svm");
      anchored = anchored && trained.size() == data.classes() && train.size() > data.columns();
      if (!anchored)
        paths = SvmPaths(Predictions::margin_columns(trained.size()), List<Vector>(wanted.size()));
      if (anchored) anchors_.solve(train, own, wanted, paths);
      if (!std::ranges::all_of(paths, is_whole))
        solve_alone(train, trained, own, wanted, anchored, paths);
    }
    return map(sequence(wanted.size()), [&](Index j) -> LinearFit {
      Matrix theta(data.columns() + 1, paths.size());
      for (Index k = 0; k < paths.size(); ++k) {
        if (paths[k][j].size() == 0)
          return {.error = "Svm: the fit did not converge; use a smaller c or Standardize"};
        theta.col(k) = paths[k][j];
      }
      return {for_all_classes(in_basis(theta, own, own), trained, data.classes())};
    });
  }

  /// Fills in what is missing, in a basis of the split's own. Anchors give only a first θ.
  void solve_alone(const Sample& train, const List<Index>& trained, const Scaling& own,
                   const List<Index>& wanted, bool anchored, SvmPaths& paths) const {
    const Data& data = job_.data;
    const DistinctRows<Dense> sample(data, train);
    const Scaling basis = bulks_.narrowed(own);
    const Vector factors = penalty_factors(basis, own, job_.preparation.standardize);
    const List<double> cs = map(wanted, [&](Index place) { return cs_[place]; });
    std::optional<RowSpace<Dense>> space;
    if (data.columns() >= sample.rows.size())
      space.emplace(WideRows<Dense>(data.x(), sample.rows, basis, factors), basis.weight,
                    job_.executor);
    job_.executor.for_each(paths.size(), [&](Index k) {
      const List<double> signs = sample.signs(data, trained[paths.size() == 1 ? 1 : k]);
      List<Vector> found =
          space ? space->solve(signs, sample.weights, cs, job_.executor) : List<Vector>(cs.size());
      const HingeRows<Dense> rows(data.x(), basis, sample.rows, signs);
      HingePath<Dense> path(rows, sample.weights, factors, job_.executor);
      for (Index j = 0; j < cs.size(); ++j) {
        if (paths[k][j].size() > 0) continue;
        if (found[j].size() == 0)
          found[j] = path.solve(cs[j], anchored ? anchors_.theta(k, wanted[j], basis) : Vector());
        if (found[j].size() > 0) paths[k][j] = in_basis(found[j], basis, own);
      }
    });
  }

  Job<Classification> job_;
  List<double> cs_;
  const Bulks& bulks_;
  SvmAnchors<Dense> anchors_;
};

}  // namespace foldwise::detail
