#pragma once

#include <algorithm>
#include <string>

#include "foldwise/check/fit_checks.hpp"
#include "foldwise/core/prepare.hpp"
#include "foldwise/resample/bootstrap.hpp"
#include "foldwise/resample/kfold.hpp"
#include "foldwise/resample/leave_out.hpp"

namespace foldwise::detail {

/// Values, probabilities and margins, side by side.
inline Matrix side_by_side(const Predictions& made) {
  const Index shares = made.probabilities.cols();
  Matrix all(made.rows(), 1 + shares + made.margins.cols());
  for (Index i = 0; i < made.rows(); ++i) {
    all(i, 0) = made.values[i];
    for (Index k = 0; k < shares; ++k) all(i, 1 + k) = made.probabilities(i, k);
    for (Index k = 0; k < made.margins.cols(); ++k) all(i, 1 + shares + k) = made.margins(i, k);
  }
  return all;
}

/// Compares what candidates predict in a run with what separate fits of them predict.
template <Task T>
class SharingChecks {
 public:
  using Prepare = FunctionRef<Prepared(const Job<T>&)>;

  SharingChecks(Span<Examined<T>> candidates, Prepare prepare)
      : candidates_(candidates), prepare_(prepare) {}

  void check_against_fits(const Dataset<T>& data, double tolerance) const {
    for (const Plan& plan : plans(data)) {
      const Prepared prepared = prepare_({data, Executor(), Demand::of(plan)});
      const auto expected =
          map(candidates_, [&](const auto& each) { return fitted_separately(each, data, plan); });
      const Request all = prepared.request();
      const Request last{{all.candidates.back()}, {all.outputs.back()}};
      for (const Request& request : {all, last}) {
        const List<Matrix> actual = answers(prepared, plan, request);
        for (Index slot = 0; slot < actual.size(); ++slot) {
          const double apart = disagreement(actual[slot], expected[request.candidates[slot]]);
          expect(apart <= tolerance, "on ", plan.name(), data.has_weights() ? " with weights" : "",
                 ", candidate ", request.candidates[slot], " differs from separate fits by ", apart,
                 " of its range", is_finite(apart) ? "" : "; is every row written?");
        }
      }
    }
  }

  void check_threads(const Dataset<T>& data) const {
    const Plan plan = plans(data)[0];
    const auto on = [&](int threads) {
      const Prepared prepared = prepare_({data, Executor({.threads = threads}), Demand::of(plan)});
      return answers(prepared, plan, prepared.request());
    };
    const List<Matrix> serial = on(1);
    const List<Matrix> parallel = on(4);
    for (Index slot = 0; slot < serial.size(); ++slot) {
      expect(disagreement(parallel[slot], serial[slot]) == 0,
             "one thread and four give different bits; share nothing that changes, or declare "
             "thread_safe = false");
    }
  }

 private:
  /// One of each kind that a hook may be given.
  static List<Plan> plans(const Data& data) {
    const Sample all = data.all_rows();
    const Sample half = every_other_row(data, 0);
    const Plan each_row = LeaveOneOut{}.plan(data, all);
    Plan again("the training rows", half, [rows = half](Index) { return rows; });
    again.add(List<Row>(all.rbegin(), all.rend()));
    again.add({});
    return {KFold{.folds = 5, .repeats = 2}.plan(data, all), KFold{.folds = 3}.plan(data, half),
            each_row.select(sequence(std::min<Index>(each_row.size(), 12))),
            Bootstrap{.draws = 3}.plan(data, all), again};
  }

  static Matrix fitted_separately(const Examined<T>& candidate, const Dataset<T>& data,
                                  const Plan& plan) {
    Matrix all;
    for (Index split = 0; split < plan.size(); ++split) {
      if (plan.test(split).empty()) continue;
      const Matrix part =
          candidate.answers(data.subset(plan.train(split)), gather(data.x(), plan.test(split)));
      if (all.size() == 0) all.resize(plan.test_rows().size(), part.cols());
      all.middleRows(plan.offset(split), part.rows()) = part;
    }
    return all;
  }

  static List<Matrix> answers(const Prepared& prepared, const Plan& plan, const Request& request) {
    Outcome outcome(plan, prepared.classes, request);
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      Predictions& blank = outcome.predictions(slot);
      blank.values.setConstant(not_a_number);
      blank.probabilities.setConstant(not_a_number);
      blank.margins.setConstant(not_a_number);
    }
    prepared.work(plan, outcome);
    return map(sequence(outcome.slots()), [&](Index slot) {
      if (const Failure* failure = outcome.failure(slot)) {
        failure->raise(text("on ", plan.name(), ", split ", failure->split, " failed: "));
      }
      return side_by_side(outcome.predictions(slot));
    });
  }

  Span<Examined<T>> candidates_;
  Prepare prepare_;
};

}  // namespace foldwise::detail
