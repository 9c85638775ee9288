#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "foldwise/estimators/linear/logistic_rows.hpp"

namespace foldwise::detail {

/// Makes a Guide for some training sets, from the curvature that they find in each row.
template <class Dense = Matrix>
class GuideMaker {
 public:
  /// `copies` has, for each training set, how often it holds each of `rows`.
  GuideMaker(const LogisticRows<Dense>& loss, Span<Row> rows, const List<const float*>& copies)
      : loss_(&loss),
        rows_(rows),
        sets_(copies.size()),
        bends_(rows.size(), loss.margins()),
        parts_(rows.size(), 0) {
    for (Index k = 0; k < loss.margins(); ++k) bends_.fill(k, 0);
    if (loss.margins() > 1) return;
    std::ranges::fill(parts_, 3);
    for (Index set = 0; set < copies.size(); ++set) {
      const int other_half = 2 * set < copies.size() ? 2 : 1;
      for (Index i = 0; i < rows.size(); ++i) parts_[i] &= copies[set][i] > 0 ? 3 : other_half;
    }
  }

  /// Where a pass is to add each row's curvature, by margin.
  ColumnsOf<float> bends() const { return bends_.all(); }

  /// After a pass of them all. `penalty` is theirs, and `weakest` the least that they will meet.
  /// Null if rounding has spoilt it.
  std::shared_ptr<const Guide<Dense>> make(const VectorOf<Dense>& penalty,
                                           const VectorOf<Dense>& weakest,
                                           const Executor& executor) const {
    Guide<Dense> guide;
    guide.blocks.resize(loss_->margins());
    const double unit = loss_->unit() / real(sets_);
    executor.for_each(loss_->margins(), [&](Index k) {
      const Grams grams = grams_of(k, executor);
      bool fair[2] = {};
      // Beside a strong penalty, a few more passes cost less than vetting.
      const bool vet = loss_->margins() == 1 && std::ranges::any_of(weakest, [&](double value) {
                         return value > 0 && 1000 * value < unit * total_bend(0);
                       });
      executor.for_each(vet ? 3 : 1, [&](Index task) {
        if (task > 0) return void(fair[task - 1] = is_fair(grams, task, unit, penalty, weakest));
        guide.blocks[k].emplace(loss_->width(), [&](Index i, Index j) {
          double sum = 0;
          for (const Gram& gram : grams) sum += gram.lower[j][i];
          return unit * sum + (i == j ? penalty[j] + 1e-290 : 0);
        });
      });
      if (k == 0) guide.vetted = fair[0] && fair[1];
    });
    const auto sound = [](const auto& block) { return block->sound(); };
    return std::ranges::all_of(guide.blocks, sound) ? share_value(std::move(guide)) : nullptr;
  }

 private:
  struct Gram {
    int part = 0;
    PanelOf<float> lower = {0, 0};
  };
  using Grams = List<Gram>;

  double total_bend(Index k) const {
    return std::accumulate(bends_[k], bends_[k] + rows_.size(), 0.0);
  }

  /// Margin k's Gram matrix in each part that has rows. Rows of little curvature are thinned out,
  /// and those that stay stand for the others.
  Grams grams_of(Index k, const Executor& executor) const {
    const auto least = static_cast<float>(0.5 * total_bend(k) / real(rows_.size()));
    Grams grams;
    for (int part = 0; part < 4; ++part) {
      if (std::ranges::find(parts_, part) != parts_.end()) grams.push_back({part});
    }
    executor.for_each(grams.size(), [&](Index g) {
      List<float> weights(rows_.size(), 0.0F);
      float credit = 0;
      for (Index i = 0; i < rows_.size(); ++i) {
        if (parts_[i] != grams[g].part) continue;
        credit += bends_[k][i];
        if (credit < least) continue;
        credit -= weights[i] = std::max(bends_[k][i], least);
      }
      grams[g].lower = loss_->gram(rows_, weights);
    });
    return grams;
  }

  /// Whether the rows that all training sets of one half share hold enough of the curvature.
  bool is_fair(const Grams& grams, Index half, double unit, const VectorOf<Dense>& penalty,
               const VectorOf<Dense>& weakest) const {
    constexpr double share = 0.04;
    const Index width = loss_->width();
    PlainCholesky<typename Dense::Scalar> excess(width);
    for (const Gram& gram : grams) {
      const double factor = unit * (((gram.part & half) != 0 ? 1 : 0) - share);
      for (Index j = 0; j < width; ++j) {
        for (Index i = j; i < width; ++i) excess(i, j) += factor * gram.lower[j][i];
        excess(j, j) -= SymmetricInverse<>::damping * share * unit * gram.lower[j][j];
      }
    }
    for (Index j = 0; j < width; ++j) excess(j, j) += weakest[j] - share * penalty[j];
    return excess.factor();
  }

  const LogisticRows<Dense>* loss_;
  Span<Row> rows_;
  Index sets_;
  PanelOf<float> bends_;
  /// By row, with two classes: bit h is set if every training set of half h holds it.
  List<int> parts_;
};

}  // namespace foldwise::detail
