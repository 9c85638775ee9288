#pragma once

#include <memory>
#include <string>
#include <utility>

#include "foldwise/core/grouped_work.hpp"
#include "foldwise/evaluate/grid.hpp"
#include "foldwise/evaluate/judge.hpp"

namespace foldwise {

/// The winner's model, refitted on all the rows of the search, with what was chosen.
template <class Model>
class ChosenModel : public Model {
 public:
  ChosenModel(const Model& model, Choice choice) : Model(model), choice_(std::move(choice)) {}
  const Choice& choice() const { return choice_; }

 private:
  Choice choice_;
};

namespace detail {

/// One preparation of the grid serves every inner split of every outer split, and the refits.
template <class E, Task T>
class TunedWork {
 public:
  TunedWork(const Grid<E>& grid, Judge judge, Rule rule, const Job<T>& job)
      : labels_(grid.labels()),
        judge_(std::move(judge)),
        rule_(rule),
        prepared_(Prepared::of(Span<E>(grid.candidates()),
                               Job<T>{job.data, job.executor, judge_.demand(job.demand)})) {}

  void answer(const Plan& plan, Outcome& outcome) const {
    List<Choice> choices(plan.size());
    outcome.for_each_split(prepared_.executor, [&](Index split) {
      choices[split] = choose(judge_.try_all(prepared_, plan.train(split)), labels_,
                              judge_.loss_sign, rule_, judge_.metric);
    });
    List<List<Index>> won(labels_.size());
    for (Index split = 0; split < plan.size(); ++split) {
      if (!outcome.failed(0, split)) won[choices[split].candidate].push_back(split);
    }
    std::erase_if(won, [](const List<Index>& splits) { return splits.empty(); });
    prepared_.executor.for_each(won.size(),
                                [&](Index i) { refit(plan, won[i], choices, outcome); });
  }

 private:
  /// Fits one winner on all the splits that chose it.
  void refit(const Plan& plan, const List<Index>& splits, const List<Choice>& choices,
             Outcome& outcome) const {
    Request request = outcome.request();
    request.candidates = {choices[splits[0]].candidate};
    Outcome part = run(prepared_, plan.select(splits), std::move(request));
    for (Index i = 0; i < splits.size(); ++i) {
      const Choice& choice = choices[splits[i]];
      part.choose(0, i, choice);
      if (!part.wants_models() || !part.model(0, i)) continue;
      const auto& model = static_cast<const ModelOf<E, T>&>(*part.model(0, i));
      part.keep(0, i, std::make_shared<const ChosenModel<ModelOf<E, T>>>(model, choice));
    }
    outcome.merge(part, plan, splits, List<Index>{0});
  }

  List<std::string> labels_;
  Judge judge_;
  Rule rule_;
  Prepared prepared_;
};

}  // namespace detail

/// An estimator that picks a candidate of `grid` on its own training rows, and refits it on all of
/// them. Cross-validating it is nested cross-validation.
template <class E, class J>
struct Tuned {
  Grid<E> grid;
  J by;
  Rule rule = Rule::best;

  /// Chooses by a metric on inner splits.
  template <Resampler R, class M>
  Tuned(Grid<E> candidates, R inner, M metric, Rule choice_rule = Rule::best)
      : grid(std::move(candidates)), by{std::move(inner), std::move(metric)}, rule(choice_rule) {}
  /// Chooses by a criterion such as Bic, without resampling.
  Tuned(Grid<E> candidates, J criterion) : grid(std::move(candidates)), by(std::move(criterion)) {}

  static constexpr bool composite = true;

  template <Task T>
    requires Estimator<E, T> && JudgeFor<J, E, T>
  using Fitted = ChosenModel<ModelOf<E, T>>;

  std::string name() const { return "tuned " + grid.name(); }
  void visit_parts(const auto& visit) { visit(grid); }

  template <Task T>
  Outputs outputs(T) const {
    Outputs common = Outputs::all();
    for (const E& candidate : grid.candidates())
      common = common & detail::declared_outputs<T>(candidate);
    return common;
  }

  template <class... Input>
    requires FitInput<Tuned, Input...>
  auto fit(const Input&... input) const {
    return detail::fit_input(*this, input...);
  }

  template <Task T>
  static Work share(Span<Tuned> candidates, const Job<T>& job) {
    return detail::separate_work(candidates.size(), job.executor, [&](Index i) {
      const Tuned& tuned = candidates[i];
      return detail::make_work<detail::TunedWork<E, T>>(tuned.grid, make_judge(tuned.by, job.data),
                                                        tuned.rule, job);
    });
  }
};

template <class E, Resampler R, class M>
Tuned(Grid<E>, R, M, Rule = Rule::best) -> Tuned<E, Resampled<R, M>>;

}  // namespace foldwise
