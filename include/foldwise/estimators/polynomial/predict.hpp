#pragma once

#include <algorithm>
#include <limits>

#include "foldwise/core/job.hpp"
#include "foldwise/core/numeric/stage.hpp"
#include "foldwise/estimators/polynomial/model.hpp"
#include "foldwise/estimators/polynomial/split_fit.hpp"

namespace foldwise::detail {

/// Writes the predictions for some test rows of a few splits, which advance together.
template <class Dense = Matrix>
class FoldPredictor {
 public:
  /// `splits`, each with its entry of `fits`, from test row `start` up to `end`.
  FoldPredictor(const Data& data, const Plan& plan, Span<Index> splits, Span<SplitFit<Dense>> fits,
                Index start, Index end)
      : data_(data), plan_(plan), fits_(fits), batches_(splits.size()) {
    for (const Index split : splits) {
      const Index size = plan.test(split).size();
      left_.push_back(plan.test(split).slice(std::min(start, size),
                                             std::min(end, size) - std::min(start, size)));
      longest_ = std::max(longest_, left_.back().size());
    }
  }

  void write(const Expansion& expansion, Outcome& outcome) {
    const Matrix& x = data_.x();
    const Index rows = longest_ > panel_rows ? longest_ * fits_.size() : 0;
    if (Sweep::pays(x, rows, fits_.size()) && outcome.slots() == 1 &&
        expansion.terms == 1 + x.cols() && expansion.fills.empty()) {
      return write_lines(expansion, outcome.predictions(0).values.data());
    }
    Stage stage(x, rows, fits_.size());
    Expansion filled = expansion.with_fills({});
    PolynomialEvaluator<Dense> evaluator(filled, outcome.slots(), std::min(longest_, panel_rows));
    while (advance()) {
      stage.load(batches_);
      for (Index i = 0; i < fits_.size(); ++i) {
        if (batches_[i].empty()) continue;
        filled.fills = fits_[i].fills;
        evaluator.evaluate(stage[i].x, stage[i].places, fits_[i].coefficients.data());
        for (Index slot = 0; slot < outcome.slots(); ++slot) {
          evaluator.write(slot, outcome.predictions(slot).values.data() + place(i));
        }
      }
    }
  }

 private:
  /// Takes each split's next rows, if any are left. Long folds, whose rows ascend, all stop at the
  /// same row, so that together they read one stretch of the data.
  bool advance() {
    Row last = std::numeric_limits<Row>::max();
    for (const Span<Row> rows : left_) {
      if (plan_.complementary() && rows.size() > panel_rows)
        last = std::min(last, rows[panel_rows - 1]);
    }
    bool any = false;
    for (Index i = 0; i < left_.size(); ++i) {
      const Span<Row> most = left_[i].slice(0, std::min(panel_rows, left_[i].size()));
      const Index count = std::ranges::upper_bound(most, last) - most.begin();
      batches_[i] = most.slice(0, count);
      left_[i] = left_[i].slice(count, left_[i].size() - count);
      any = any || count > 0;
    }
    return any;
  }

  /// Where a split's batch stands among the plan's test rows.
  Index place(Index i) const { return batches_[i].data() - plan_.test_rows().data(); }

  /// A straight line is summed as the values pass, which spares two copies of them.
  void write_lines(const Expansion& expansion, double* out) {
    Sweep sweep;
    List<double> sums;
    while (advance()) {
      sweep.assign(batches_);
      sums.clear();
      sums.resize(sweep.size());
      sweep.read(data_.x(), [&](Index column, Index i) {
        return [to = sums.data(), centre = expansion.basis.mean[column],
                slope = fits_[i].coefficients(1 + column) / expansion.basis.scale(column)](
                   Index at, const Doubles& values) __attribute__((always_inline)) {
          mul_add(values - Doubles::all(centre), Doubles::all(slope), Doubles::load(to + at))
              .store(to + at);
        };
      });
      for (Index i = 0; i < fits_.size(); ++i) {
        const double intercept = fits_[i].coefficients(0);
        std::transform(sums.data() + sweep.start(i),
                       sums.data() + sweep.start(i) + batches_[i].size(), out + place(i),
                       [&](double sum) { return sum + intercept + expansion.target_centre; });
      }
    }
  }

  const Data& data_;
  const Plan& plan_;
  Span<SplitFit<Dense>> fits_;
  List<Span<Row>> left_, batches_;
  Index longest_ = 0;
};

/// Writes the predictions of `splits`, each by its entry of `fits`.
template <class Dense>
void predict_splits(const Job<Regression>& job, const Plan& plan, Span<Index> splits,
                    Span<SplitFit<Dense>> fits, const Expansion& expansion, Outcome& outcome) {
  Index longest = 0;
  for (const Index split : splits) longest = std::max(longest, plan.test(split).size());
  if (longest == 0) return;
  const Index together = Sweep::capacity / std::min(panel_rows, longest);
  // Stretches start out of step, so they are long unless there is much to do per row.
  const Index stretch = (expansion.terms * outcome.slots() < 200 ? 16 : 2) * panel_rows;
  const Index stretches = divide_up(longest, stretch);
  job.executor.for_each(stretches * divide_up(splits.size(), together), [&](Index task) {
    const Index first = task / stretches * together;
    const Index count = std::min(together, splits.size() - first);
    const Index start = task % stretches * stretch;
    FoldPredictor<Dense>(job.data, plan, splits.slice(first, count), fits.slice(first, count),
                         start, start + stretch)
        .write(expansion, outcome);
  });
}

}  // namespace foldwise::detail
