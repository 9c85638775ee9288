#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <memory>
#include <optional>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/linear/evaluation.hpp"
#include "foldwise/estimators/linear/logistic_sums.hpp"

namespace foldwise::detail {

/// The log-loss of a dataset's rows as a function of θ: a column of θ for two classes, or one per
/// class.
template <class Dense = Matrix>
class LogisticRows {
 public:
  LogisticRows(const Data& data, Scaling basis, const List<Index>& trained, Executor executor)
      : problem_{data, std::move(basis), Predictions::margin_columns(trained.size()),
                 List<float>(data.rows())},
        executor_(std::move(executor)) {
    List<float> places(data.classes(), 0.0F);
    for (Index i = 0; i < trained.size(); ++i) places[trained[i]] = static_cast<float>(i);
    for (Index row = 0; row < data.rows(); ++row)
      problem_.classes[row] = places[data.class_of(row)];
    for (Index j = 0; problem_.basis.gaps && j < data.columns(); ++j) {
      if (!all_finite(data.x().data() + j * data.rows(), data.rows()))
        problem_.gap_columns.push_back(j);
    }
    if (data.has_weights()) problem_.unit = problem_.basis.weight / real(data.rows());
  }

  const Scaling& basis() const { return problem_.basis; }
  double unit() const { return problem_.unit; }
  Index width() const { return problem_.width(); }
  Index margins() const { return problem_.margins; }
  Index size() const { return problem_.size(); }

  /// The penalty on every column of θ, for the objective divided by c.
  VectorOf<Dense> penalty(const VectorOf<Dense>& factors, double c) const {
    VectorOf<Dense> all(size());
    for (Index j = 0; j < width(); ++j) all[j] = std::min(pinned, factors[j] / c);
    for (Index j = width(); j < size(); ++j) all[j] = all[j - width()];
    return all;
  }

  /// What a new Hessian costs in evaluations, when `together` fits share each evaluation's reading.
  double hessian_cost(Index rows, Index together) const {
    if (size() > 4000) return infinity;
    const double k = real(margins());
    const double grams = margins() == 1 ? 0.8 : k * 0.6 + k * k / 30;
    return hessians_ * (1.5 * (grams * gram_cycles() + k * k) / evaluation_cycles(rows, together) +
                        factor_cost(rows, together));
  }

  /// The part of that which goes to factoring it.
  double factor_cost(Index rows, Index together) const {
    const Index order = width() * std::max<Index>(1, margins() - 1);
    return 1.5 * factor_cycles(order, rows) / evaluation_cycles(rows, together);
  }

  /// What a Guide costs, in passes of `together` fits.
  double guide_cost(Index rows, Index together) const {
    if (width() > rows || size() * width() > Index{1} << 25) return infinity;
    const double grams = margins() == 1 ? 1 : 0.5 * real(margins());
    return (grams * gram_cycles() + 2 * real(margins()) * factor_cycles(width(), rows)) /
           (evaluation_cycles(rows, together) * real(together));
  }

  /// Says that one Hessian will not do, but will take so many.
  void expect_hessians(double count) { hessians_ = count; }

  /// Saves the products of one class, for fits whose penalty is well above rounding.
  void make_relative() { problem_.relative = margins() > 1; }

  /// The lower triangle of Σ wᵢ zᵢzᵢᵀ.
  PanelOf<float> gram(Span<Row> rows, Span<float> weights) const {
    PanelOf<float> sum(width(), width());
    std::fill(sum[0], sum[width()], 0.0F);
    DesignBlock<float> design(rows.size(), width(), 1);
    for (Index first = 0; first < rows.size(); first += block_rows) {
      problem_.load(design, rows, first);
      Sample kept = sequence<Row>(design.rows());
      std::erase_if(kept, [&](Row i) { return weights[first + i] == 0; });
      design.add_gram(kept, &weights[first], sum.all());
    }
    return sum;
  }

  /// Makes rough passes over these rows quicker. They must outlive this.
  void keep(Span<Row> rows) { problem_.kept = {problem_.data.x(), basis(), rows, executor_}; }

  /// Answers every query in one pass over the rows: in double if `exact`, and otherwise in float.
  List<Evaluation<Dense>> evaluate(Span<Row> rows, const List<LossQuery>& queries,
                                   bool exact) const {
    return exact ? sum<double>(rows, queries) : sum<float>(rows, queries);
  }

 private:
  static constexpr Index block_rows = DesignBlock<float>::most_rows;

  // In cycles per row.
  double evaluation_cycles(Index rows, Index together) const {
    const double w = real(width());
    return real(margins()) * (w / 7 + 3) + w / real(together) + 3000 / real(rows);
  }
  double gram_cycles() const { return real(width() * (width() + 20)) / 30 + 10; }
  static double factor_cycles(Index order, Index rows) {
    return square(real(order)) * (real(order) / 20 + 10) / real(rows);
  }

  template <std::floating_point Scalar>
  List<Evaluation<Dense>> sum(Span<Row> rows, const List<LossQuery>& queries) const {
    const List<Scalar> thetas = LogisticSums<Scalar>::thetas_of(problem_, queries);
    const Index length = stripe_length(rows.size(), queries);
    List<std::optional<LogisticSums<Scalar>>> stripes(divide_up(rows.size(), length));
    executor_.for_ranges(rows.size(), length, [&](Index first, Index count) {
      stripes[first / length].emplace(problem_, queries, thetas.data(), rows.slice(first, count),
                                      first);
    });
    List<Evaluation<Dense>> results(queries.size());
    for (Index q = 0; q < queries.size(); ++q) {
      Evaluation<Dense>& at = results[q];
      at = {*queries[q].theta, 0, VectorOf<Dense>::Zero(size()), std::same_as<Scalar, double>};
      Dense grams =
          Dense::Zero(width(), queries[q].curvature ? width() * class_pairs(margins()) : 0);
      for (const auto& stripe : stripes) stripe->add_to(q, at.loss, at.gradient, grams);
      if (!queries[q].curvature) continue;
      Curvature<Dense> curvature{std::move(grams), at.theta, {}, at.exact};
      curvature.set_noise(at.exact ? 0 : 2e-5);
      at.curvature = share_value(std::move(curvature));
    }
    return results;
  }

  /// It depends on sizes alone, so that any number of threads gives the same sums. Each stripe is
  /// worth a thread's while, and together they take little memory.
  Index stripe_length(Index rows, const List<LossQuery>& queries) const {
    Index sums = 0;
    for (const LossQuery& query : queries)
      sums += size() + (query.curvature ? width() * width() * class_pairs(margins()) / 8 : 0);
    const Index reading = (problem_.kept.empty() ? 24 : 8) * width();
    const Index worthwhile = std::min(rows / 512, rows * (sums + reading) / 4'000'000);
    const Index affordable = std::max<Index>(2, rows * width() / (150 * sums));
    const Index stripes = std::clamp<Index>(std::min(worthwhile, affordable), 1, 128);
    return round_up(divide_up(rows, stripes == 1 ? 1 : stripes & ~1), block_rows);
  }

  LogisticData problem_;
  Executor executor_;
  double hessians_ = 1;
};

}  // namespace foldwise::detail
