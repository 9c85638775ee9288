#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "foldwise/core/job.hpp"
#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/estimators/polynomial/gram_system.hpp"

namespace foldwise::detail {

/// Leave-one-out from a single fit: row i's held-out residual is its residual over 1 - hᵢ, where
/// hᵢ is its leverage. The penalty must not depend on which row is left out.
template <class Dense = Matrix>
class Leverages {
 public:
  /// `settings` has one per slot. Check solved() before answering.
  template <class System>
  Leverages(const Expansion& expansion, System& system, const List<PolynomialSetting>& settings)
      : expansion_(&expansion), target_squares_(system.target_squares()) {
    List<Index> order = sequence(settings.size());
    sort_by(order, [&](Index i) { return std::pair(settings[i].terms, settings[i].ridge); });
    for (Index next = 0; next < order.size(); next += paths_.back().slots.size()) {
      const PolynomialSetting& first = settings[order[next]];
      const auto solution = system.solve(first, true);
      if (!solution) return;
      Path& path = paths_.emplace_back(Path{{order[next]},
                                            solution->root,
                                            Dense::Ones(solution->root.cols(), 1),
                                            solution->coefficients});
      if constexpr (std::same_as<System, GramSystem<Dense>>) {
        const Span<Index> later = Span<Index>(order).slice(next + 1, order.size() - next - 1);
        if (later.size() > 1 && settings[later[1]].terms == first.terms) {
          extend(path, system, settings, later);
        }
      }
    }
    solved_ = true;
  }

  bool solved() const { return solved_; }

  /// Writes the predictions, and returns the splits for which the formula would cancel.
  List<Index> answer(const Data& data, const Plan& plan, const Executor& executor,
                     Outcome& outcome) const {
    List<char> unsafe(plan.size(), 0);
    executor.for_ranges(plan.size(), 16 * batch, [&](Index start, Index count) {
      Scratch scratch(expansion_->terms, outcome.slots());
      for (Index place = start; place < start + count; place += batch) {
        const Span<Row> rows =
            plan.test_rows().slice(place, std::min(batch, start + count - place));
        answer_batch(data, rows, place, scratch, unsafe, outcome);
      }
    });
    List<Index> left;
    for (Index split = 0; split < plan.size(); ++split) {
      if (unsafe[split] != 0) left.push_back(split);
    }
    outcome.finished(real(plan.size() - left.size()));
    return left;
  }

 private:
  /// Rows at a time. Five panels of them must stay in cache.
  static constexpr Index batch = panel_rows / 2;

  /// Slots whose inverse is W diag(filter) Wᵀ for one W.
  struct Path {
    List<Index> slots = {};
    Dense root = {};
    Dense filters = {};       ///< A column per slot, or per row of `mixing`.
    Dense coefficients = {};  ///< The same.
    Dense mixing = {};        ///< If any, each slot's column is this mixture of those.
  };

  struct Scratch {
    Panel inputs, rotated, unmixed, fitted, leverages, row_values;

    Scratch(Index terms, Index slots)
        : inputs(batch, terms),
          rotated(batch, terms),
          unmixed(batch, slots),
          fitted(batch, slots),
          leverages(batch, slots),
          row_values(batch, 4) {}
  };

  /// Rotates W so that it diagonalises the penalty too, after which each further ridge is a filter.
  /// Adds the first of `later` to the path, as far as that is accurate.
  static void extend(Path& path, GramSystem<Dense>& system, const List<PolynomialSetting>& settings,
                     Span<Index> later) {
    const PolynomialSetting& first = settings[path.slots[0]];
    const Dense penalty = system.penalty(first).topLeftCorner(first.terms, first.terms);
    const Dense transposed = path.root.transpose();
    const Eigen::SelfAdjointEigenSolver<Dense> eigen(
        Dense(transposed * Dense(penalty * path.root)));
    if (eigen.info() != Eigen::Success) return;
    path.root = Dense(path.root * eigen.eigenvectors());
    for (const Index slot : later) {
      const Vector growth = (settings[slot].ridge - first.ridge) * eigen.eigenvalues();
      // Eigenvalues are right to epsilon times the largest.
      if (settings[slot].terms != first.terms || growth.maxCoeff() > 1e5) break;
      path.filters.conservativeResize(growth.size(), path.slots.size() + 1);
      path.filters.col(path.slots.size()) = (1 + growth.array()).inverse();
      path.slots.push_back(slot);
    }
    compress(path);
    const Vector along = path.root.transpose().lazyProduct(system.right(first.terms));
    path.coefficients = path.root * Dense(along.asDiagonal() * path.filters);
  }

  /// Filters vary smoothly with the ridge, so a few of them span a long path. Elimination with
  /// complete pivoting finds those, and stops when no entry, of at most 1, is off by over 1e-13.
  static void compress(Path& path) {
    Dense rest = path.filters;
    const Index most = rest.size() / (rest.rows() + rest.cols());  // More would save no work.
    Dense filters(rest.rows(), most);
    Dense mixing(most, rest.cols());
    for (Index rank = 0, i = 0, j = 0; rank < most;) {
      rest.cwiseAbs().maxCoeff(&i, &j);
      filters.col(rank) = rest.col(j);
      mixing.row(rank) = rest.row(i) / rest(i, j);
      for (Index k = 0; k < rest.cols(); ++k) rest.col(k) -= mixing(rank, k) * filters.col(rank);
      ++rank;
      if (rest.cwiseAbs().maxCoeff() > 1e-13) continue;
      path.filters = filters.leftCols(rank);
      path.mixing = mixing.topRows(rank);
      return;
    }
  }

  /// out = from times `factors`, which is a path's filters or coefficients, a column per slot.
  static void apply(const Path& path, const Panel& from, const Dense& factors, const Panel& unmixed,
                    const Panel& out) {
    const Panel& first = path.mixing.size() > 0 ? unmixed : out;
    multiply(from.slice(0, factors.rows()), factors.data(), factors.rows(),
             first.slice(0, factors.cols()));
    if (path.mixing.size() == 0) return;
    multiply(unmixed.slice(0, factors.cols()), path.mixing.data(), path.mixing.rows(),
             out.slice(0, path.mixing.cols()));
  }

  void answer_batch(const Data& data, Span<Row> rows, Index place, Scratch& scratch,
                    List<char>& unsafe, Outcome& outcome) const {
    expansion_->load(data.x(), rows, scratch.inputs);
    scratch.rotated.set_rows(rows.size());
    scratch.unmixed.set_rows(rows.size());
    const Index height = scratch.inputs.height();
    double* target = scratch.row_values[0];
    double* weight = scratch.row_values[1];
    double* least_room = scratch.row_values[2];
    for (Index i = 0; i < height; ++i) {
      target[i] = i < rows.size() ? data.target()[rows[i]] - expansion_->target_centre : 0;
      weight[i] = i < rows.size() ? data.weight(rows[i]) : 0;
      least_room[i] = 1;
    }
    for (const Path& path : paths_) {
      const Columns rotated = scratch.rotated.slice(0, path.root.cols());
      multiply(scratch.inputs.slice(0, path.root.rows()), path.root.data(), path.root.rows(),
               rotated);
      for (Index j = 0; j < rotated.count; ++j) {
        multiply_elements(rotated[j], rotated[j], rotated[j], height);
      }
      apply(path, scratch.rotated, path.filters, scratch.unmixed, scratch.leverages);
      apply(path, scratch.inputs, path.coefficients, scratch.unmixed, scratch.fitted);
      for (Index k = 0; k < path.slots.size(); ++k) {
        double* const out = outcome.predictions(path.slots[k]).values.data() + place;
        double* const padded = height == rows.size() ? out : scratch.row_values[3];
        vectorized([=, leverage = scratch.leverages[k], fit = scratch.fitted[k],
                    centre = expansion_->target_centre]() __attribute__((always_inline)) {
          for (Index i = 0; i < height; i += Doubles::size) {
            const Doubles room =
                Doubles::all(1) - Doubles::load(weight + i) * Doubles::load(leverage + i);
            const Doubles y = Doubles::load(target + i);
            (y - (y - Doubles::load(fit + i)) / room + Doubles::all(centre)).store(padded + i);
            min(room, Doubles::load(least_room + i)).store(least_room + i);
          }
        });
        if (padded != out) std::copy_n(padded, rows.size(), out);
      }
    }
    for (Index i = 0; i < rows.size(); ++i) {
      unsafe[place + i] = cancels(least_room[i], weight[i] * square(target[i]), target_squares_);
    }
  }

  const Expansion* expansion_;
  double target_squares_;
  List<Path> paths_;
  bool solved_ = false;
};

}  // namespace foldwise::detail
