#pragma once

#include <memory>
#include <utility>

#include "foldwise/core/dataset.hpp"
#include "foldwise/core/executor.hpp"
#include "foldwise/core/outcome.hpp"

namespace foldwise {

/// Roughly how much a hook will be asked, so that it prepares only what will pay for itself.
struct Demand {
  Index splits = 1;
  Index held_out = 0;  ///< Test rows, over all splits.

  static Demand of(const Plan& plan) { return {plan.size(), plan.test_rows().size()}; }
};

/// Steps of a Pipeline that the estimator after them has taken over, to be fitted on each split.
struct Preparation {
  bool standardize = false;
  bool impute = false;
};

/// What a sharing hook prepares for.
template <Task T>
struct Job {
  Dataset<T> data;
  Executor executor = {};
  Demand demand = {};
  Preparation preparation = {};
};

namespace detail {

/// The Work that calls `answer` on a Shared built from `arguments`.
template <class Shared, class... Arguments>
Work make_work(Arguments&&... arguments) {
  return [shared = std::make_shared<const Shared>(std::forward<Arguments>(arguments)...)](
             const Plan& plan, Outcome& outcome) { shared->answer(plan, outcome); };
}

/// One work for requests that keep models, and another for the rest.
inline Work by_models(Work with_models, Work without) {
  return [with_models = std::move(with_models), without = std::move(without)](const Plan& plan,
                                                                              Outcome& outcome) {
    (outcome.wants_models() ? with_models : without)(plan, outcome);
  };
}

/// Answers some splits and slots of `outcome` with answer(their plan, their outcome).
inline void answer_part(const Work& answer, const Plan& plan, const List<Index>& splits,
                        const List<Index>& slots, Outcome& outcome) {
  if (splits.empty() || slots.empty()) return;
  if (splits.size() == plan.size() && slots.size() == outcome.slots()) return answer(plan, outcome);
  const Plan selected = plan.select(splits);
  Outcome part = outcome.part(selected, slots);
  outcome.pass_on_progress(part);
  answer(selected, part);
  outcome.merge(part, plan, splits, slots);
}

}  // namespace detail
}  // namespace foldwise
