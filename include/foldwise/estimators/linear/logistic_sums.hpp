#pragma once

#include <algorithm>
#include <concepts>

#include "foldwise/estimators/linear/curvature.hpp"
#include "foldwise/estimators/linear/gap_block.hpp"
#include "foldwise/estimators/linear/kept_design.hpp"
#include "foldwise/estimators/linear/log_loss.hpp"

namespace foldwise::detail {

/// One of the fits that share a pass over the rows.
struct LossQuery {
  const Vector* theta = nullptr;
  const float* copies = nullptr;  ///< Of each row of the pass. Null is one each.
  const double* fills = nullptr;  ///< What each column's gaps hold, in the basis. Null is zero.
  bool curvature = false;         ///< Whether to sum the Hessian too.
  bool loss = true;               ///< Whether to sum the loss itself.
  bool left_out = false;          ///< Sums the rows of no copies instead, and neglects none.
  ColumnsOf<float> bends = {};    ///< If any, a rough pass adds each row's curvature to them.
  /// If any, an exact pass leaves each row's slopes here. A rough one takes θ for a short step from
  /// where they were found, and sums only what that adds to the gradient.
  ColumnsOf<float> slopes = {};
};

/// The rows of a dataset as the log-loss sees them.
struct LogisticData {
  Data data;
  Scaling basis = {};
  Index margins = 1;
  List<float> classes = {};      ///< By row, the place among the classes that are trained.
  List<Index> gap_columns = {};  ///< Where a query may fill gaps its own way.
  KeptDesign<> kept = {};
  double unit = 1;  ///< Weights are summed in this unit, to stay within the range of float.
  /// Margins are taken relative to the first class, which then needs no products. Its gradient is
  /// what the others leave, and so is lost to rounding if it is tiny and nothing else holds θ.
  bool relative = false;

  Index width() const { return data.columns() + 1; }
  Index size() const { return width() * margins; }

  template <std::floating_point Scalar>
  void load(DesignBlock<Scalar>& design, Span<Row> rows, Index first) const {
    const auto block = [&](Index start) {
      start = std::min(start, rows.size());
      return rows.slice(start, std::min(design.most_rows, rows.size() - start));
    };
    const Span<Row> these = block(first);
    const Span<Row> next = block(first + design.most_rows);
    if constexpr (std::same_as<Scalar, float>) {
      const ColumnsOf<float> columns = kept.find(these);
      if (columns.count > 0) return design.take(columns, these.size(), kept.find(next));
    }
    design.load(data.x(), basis, these, next);
  }
};

/// Each query's loss, gradient and perhaps Hessian over a stripe of rows. All queries advance in
/// one matrix product, so the rows are read once for them all.
template <std::floating_point Scalar>
class LogisticSums {
 public:
  /// The columns of θ for a pass, side by side.
  static List<Scalar> thetas_of(const LogisticData& problem, Span<LossQuery> queries) {
    const Index width = problem.width();
    List<Scalar> thetas(queries.size() * problem.size());
    Scalar* to = thetas.data();
    for (Index k = Index{problem.relative}; k < problem.margins; ++k) {
      for (const LossQuery& query : queries) {
        const double* theta = query.theta->data();
        for (Index j = 0; j < width; ++j)
          *to++ = static_cast<Scalar>(theta[k * width + j] - (problem.relative ? theta[j] : 0));
      }
    }
    return thetas;
  }

  /// `start` is the place of the stripe in the pass.
  LogisticSums(const LogisticData& problem, Span<LossQuery> queries, const Scalar* thetas,
               Span<Row> rows, Index start)
      : problem_(&problem),
        losses_(queries.size(), 0.0),
        gradients_(zeros<double>(queries.size() * problem.margins)) {
    for (const LossQuery& query : queries)
      grams_.push_back(
          zeros<Scalar>(query.curvature ? problem.width() * distinct_pairs(query) : 0));
    const bool any_curvature = std::ranges::any_of(queries, &LossQuery::curvature);
    DesignBlock<Scalar> design(rows.size(), problem.width(), gradients_.columns());
    PanelOf<Scalar> margins(std::min(rows.size(), block_rows), gradients_.columns());
    const Index skipped = problem.relative ? queries.size() : 0;
    const Index multiplied = margins.columns() - skipped;
    GapBlock<Scalar> gaps(problem.data.x(), problem.gap_columns,
                          map(sequence(problem.gap_columns.empty() ? 0 : multiplied),
                              [&](Index k) { return queries[k % queries.size()].fills; }),
                          margins.rows());
    ByRow by_row;
    for (Index first = 0; first < rows.size(); first += block_rows) {
      problem.load(design, rows, first);
      describe(rows.slice(first, design.rows()), design.height(), by_row);
      if (any_curvature) design.measure_rows(by_row.sizes);
      margins.set_rows(design.rows());
      for (Index q = 0; q < skipped; ++q) margins.fill(q, 0);
      design.multiply(thetas, margins.slice(skipped, multiplied));
      gaps.load(rows.slice(first, design.rows()));
      gaps.add_to_margins(thetas, margins.slice(skipped, multiplied));
      for (Index q = 0; q < queries.size(); ++q) {
        const ColumnsOf<Scalar> own = columns_of(q, margins);
        const Scalar* weights = count(queries[q], start + first, own.height, by_row);
        add_loss(q, queries[q], start + first, own, weights, by_row);
        if (queries[q].curvature) add_curvature(q, queries[q], own, weights, by_row, design);
      }
      design.add_gradients(margins.slice(skipped, multiplied),
                           gradients_.slice(skipped, multiplied));
      gaps.add_to_gradients(margins.slice(skipped, multiplied),
                            gradients_.slice(skipped, multiplied));
    }
  }

  /// Adds query q's sums, in the dataset's weights.
  template <class Dense>
  void add_to(Index q, double& loss, VectorOf<Dense>& gradient, Dense& grams) const {
    const Index width = problem_->width();
    const double unit = problem_->unit;
    loss += unit * losses_[q];
    for (Index k = Index{problem_->relative}; k < problem_->margins; ++k) {
      const double* sums = columns_of(q, gradients_)[k];
      for (Index j = 0; j < width; ++j) gradient[k * width + j] += unit * sums[j];
      for (Index j = 0; problem_->relative && j < width; ++j) gradient[j] -= unit * sums[j];
    }
    for (Index j = 0; j < grams.cols(); ++j) {
      const Scalar* sums = grams_[q][j % grams_[q].columns()];
      for (Index i = j % width; i < width; ++i) grams(i, j) += unit * sums[i];
    }
  }

 private:
  using P = Pack<Scalar>;
  static constexpr Index block_rows = DesignBlock<Scalar>::most_rows;

  struct ByRow {
    alignas(32) Scalar classes[block_rows] = {};
    Scalar weights[block_rows] = {};
    Scalar counted[block_rows] = {};
    Scalar sizes[block_rows] = {};
    List<Scalar> shares = {};
  };

  template <std::floating_point Sum>
  PanelOf<Sum> zeros(Index columns) const {
    PanelOf<Sum> panel(problem_->width(), columns);
    std::fill(panel[0], panel[columns], Sum{0});
    return panel;
  }

  /// At θ = 0, every pair of classes has the same Gram matrix.
  Index distinct_pairs(const LossQuery& query) const {
    const auto zero = [](double value) { return value == 0; };
    const double* theta = query.theta->data();
    return std::all_of(theta, theta + problem_->size(), zero) ? 1 : class_pairs(problem_->margins);
  }

  /// Columns lie class by class. These are query q's.
  template <std::floating_point Any>
  ColumnsOf<Any> columns_of(Index q, const PanelOf<Any>& panel) const {
    return {panel[q], panel.height(), panel.all().stride * losses_.size(), problem_->margins};
  }

  void describe(Span<Row> rows, Index height, ByRow& by_row) const {
    const Data& data = problem_->data;
    const double per_unit = 1 / problem_->unit;
    for (Index i = 0; i < rows.size(); ++i) by_row.classes[i] = problem_->classes[rows[i]];
    std::fill_n(by_row.weights, block_rows, Scalar{1});
    for (Index i = 0; data.has_weights() && i < rows.size(); ++i)
      by_row.weights[i] = static_cast<Scalar>(data.weight(rows[i]) * per_unit);
    std::fill(by_row.weights + rows.size(), by_row.weights + height, Scalar{0});
  }

  /// The weights of the block's rows in a query.
  static const Scalar* count(const LossQuery& query, Index place, Index height, ByRow& by_row) {
    if (query.copies == nullptr) return by_row.weights;
    vectorized([=, &by_row]() __attribute__((always_inline)) {
      for (Index i = 0; i < height; i += P::size) {
        const P copies = load_as<Scalar>(query.copies + place + i);
        (P::load(by_row.weights + i) * (query.left_out ? P::all(1) - copies : copies))
            .store(by_row.counted + i);
      }
    });
    return by_row.counted;
  }

  /// Replaces the margins by the loss's slopes.
  void add_loss(Index q, const LossQuery& query, Index place, ColumnsOf<Scalar> margins,
                const Scalar* weights, const ByRow& by_row) {
    if (std::same_as<Scalar, double> || query.slopes.count == 0)
      losses_[q] += log_loss_and_slopes(margins, by_row.classes, weights, query.loss);
    if constexpr (std::same_as<Scalar, float>) {
      if (query.slopes.count > 0)
        change_slopes(margins, query.slopes.rows(place, margins.height), by_row.classes, weights);
      if (query.bends.count > 0)
        add_bends(margins, weights, query.bends.rows(place, margins.height));
    } else {
      for (Index k = 0; k < query.slopes.count; ++k) {
        for (Index i = 0; i < margins.height; i += P::size)
          store_as_floats(P::load(margins[k] + i), query.slopes[k] + place + i);
      }
    }
  }

  /// Most rows matter to few pairs of classes. In float, a pair skips the rows that hold little of
  /// either class's curvature, unless they lie far out.
  void add_curvature(Index q, const LossQuery& query, ColumnsOf<Scalar> slopes,
                     const Scalar* weights, ByRow& by_row, DesignBlock<Scalar>& design) {
    const Index classes = std::max<Index>(2, slopes.count);
    by_row.shares.resize(classes * (block_rows + 1));
    const ColumnsOf<Scalar> shares{by_row.shares.data(), slopes.height, block_rows, classes};
    Scalar* totals = shares[classes];
    shares_from_slopes(slopes, by_row.classes, weights, shares, totals);
    const bool every_row = std::same_as<Scalar, double> || query.left_out;
    const auto neglect =
        static_cast<Scalar>(every_row ? 0 : 0.03 / real(design.rows() * (classes - 1)));
    const Index width = problem_->width();
    for (Index k = 1, first = 0; k < classes; ++k) {
      for (Index l = 0; l < k && first < grams_[q].columns(); ++l, first += width) {
        const Scalar least =
            std::max(neglect * std::min(totals[k], totals[l]), static_cast<Scalar>(1e-200));
        Scalar products[block_rows];
        Row kept[block_rows];
        const Index count = vectorized([&, z = shares]() __attribute__((always_inline)) {
          Index found = 0;
          for (Index i = 0; i < z.height; i += P::size) {
            const P product = P::load(weights + i) * P::load(z[k] + i) * P::load(z[l] + i);
            product.store(products + i);
            const auto matters = P::all(least) < product * P::load(by_row.sizes + i);
            found += append_lanes<Scalar>(matters, static_cast<Row>(i), kept + found);
          }
          return found;
        });
        if (count > 0) design.add_gram({kept, count}, products, grams_[q].slice(first, width));
      }
    }
  }

  const LogisticData* problem_;
  List<double> losses_;
  Panel gradients_;
  List<PanelOf<Scalar>> grams_ = {};
};

}  // namespace foldwise::detail
