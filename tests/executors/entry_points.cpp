#include "executors/entry_points.hpp"

#include <stdexcept>

#include "foldwise/foldwise.hpp"

namespace support {
namespace {

std::string bits(const fw::Matrix& values) {
  return {reinterpret_cast<const char*>(values.data()),
          static_cast<std::size_t>(values.size()) * sizeof(double)};
}

std::string bits(const fw::Run& run) {
  if (run.failure()) return fw::detail::text(run.failure()->split, run.failure()->reason);
  const fw::Predictions& made = run.predictions();
  std::string all = bits(made.values) + bits(made.probabilities) + bits(made.margins);
  for (const fw::Choice& choice : run.choices()) {
    all += fw::detail::text(choice.candidate, choice.label, choice.score,
                            fw::detail::join(choice.failures, ","));
  }
  return all;
}

std::string bits(const fw::CurvePoint& point) {
  return bits(point.held_out.splits) + bits(point.training.splits);
}

std::string bits(const fw::Importance::Column& column) { return bits(column.loss.splits); }

template <class Value>
std::string bits(const fw::List<Value>& values) {
  std::string all;
  for (const Value& value : values) all += bits(value);
  return all;
}

/// A user's classifier with probabilities and margins.
struct Threshold {
  struct Model {
    double middle = 0;
    fw::Vector margins(const fw::Matrix& x) const { return x.col(0).array() - middle; }
    fw::IntVector predict(const fw::Matrix& x) const {
      return (margins(x).array() > 0).cast<int>();
    }
    fw::Matrix probabilities(const fw::Matrix& x) const {
      fw::Matrix shares(x.rows(), 2);
      shares.col(1) = 1 / (1 + (-margins(x)).array().exp());
      shares.col(0) = 1 - shares.col(1).array();
      return shares;
    }
  };
  Model fit(const fw::Matrix& x, const fw::IntVector& /*y*/) const { return {x.col(0).mean()}; }
};

struct WatchedFolds {
  std::function<void()> on_plan;

  fw::Plan plan(const fw::Data& data, const fw::Sample& sample) const {
    on_plan();
    return fw::KFold{.folds = 4}.plan(data, sample);
  }
};

struct WatchedMse : fw::Mse {
  std::function<void()> on_score;

  double of_row(const fw::Scored& rows, fw::Index i) const {
    on_score();
    return fw::Mse::of_row(rows, i);
  }
};

/// A user's estimator and one of ours, whose bits depend on which splits it is asked together.
fw::Grid<AnyRegressor> mixed_grid() {
  const Watched broken{[] { throw std::runtime_error("broken"); }};
  return {"mixed", {Watched{}, fw::Polynomial{2}, broken}, {"own", "ours", "broken"}};
}

void add_runs(Named<std::string>& results, const fw::Options& options) {
  const auto data = noisy_curve({.rows = 53});
  const fw::KFold folds{.folds = 4};
  auto estimators = composites_of({});
  estimators.append(wrapped_every_way({"ours", {fw::Polynomial{2}, fw::Polynomial{}}, {"2", "1"}}));
  estimators.emplace_back("Tuned on a mixed grid", fw::Tuned{mixed_grid(), folds, fw::Mse{}});
  fw::Options keeping = options;
  keeping.keep_models = keeping.training_scores = true;
  for (const auto& [name, estimator] : estimators) {
    const auto kept = fw::cross_validate(estimator, data, folds, keeping);
    results.emplace_back(name + ", kept", bits(kept) + bits(kept.training_score(fw::Mse{}).splits) +
                                              bits(kept.models().back().predict(data.x())));
    results.emplace_back(name + ", fit", bits(fw::fit(estimator, data, options).predict(data.x())));
    for (const fw::AnyResampler& resampler : fw::List<fw::AnyResampler>{
             folds, fw::Holdout{}, fw::Bootstrap{.draws = 2}, fw::KFold{.folds = 7}}) {
      results.emplace_back(name, bits(fw::cross_validate(estimator, data, resampler, options)));
    }
  }
  const auto classes = noisy_classes();
  results.emplace_back("classes", bits(fw::cross_validate(Threshold{}, classes, folds, options)));
}

}  // namespace

Named<AnyRegressor> composites_of(const Watched& watched) {
  return wrapped_every_way(factors_of(watched));
}

Named<std::function<std::string()>> entry_points(const fw::Options& options,
                                                 const Watchers& watchers) {
  const auto data = noisy_curve({.rows = 53});
  const fw::AnyResampler folds = WatchedFolds{watchers.on_plan};
  const WatchedMse mse{{}, watchers.on_score};
  const fw::List<fw::Scorer> metrics{fw::Scorer(mse)};
  const auto grid = mixed_grid();
  const AnyRegressor& own = grid[0];
  const fw::Bootstrap draws{.draws = 9};
  const auto mean = [on_score = watchers.on_score](const fw::Vector& values) {
    on_score();
    return values.mean();
  };
  const auto runs = [=] { return fw::search(grid, data, folds, options).runs(); };
  const fw::Protocol protocol{.resampler = folds, .inner = folds, .metrics = metrics};

  return {
      {"cross_validate", [=] { return bits(fw::cross_validate(own, data, folds, options)); }},
      {"fit",
       [=] {
         return bits(
             fw::fit(AnyRegressor(fw::Tuned{grid, folds, mse}), data, options).predict(data.x()));
       }},
      {"search", [=] { return bits(runs()); }},
      {"assess", [=] { return printed(fw::assess(runs(), metrics, {}, options)); }},
      {"assess a grid",
       [=] { return printed(fw::assess(grid, data, folds, metrics, {}, options)); }},
      {"compare",
       [=] { return printed(fw::compare(grid.candidates(), data, folds, mse, options)); }},
      {"refit", [=] { return bits(fw::refit(own, data, folds, options).predict(data.x())); }},
      {"fitting_curve",
       [=] { return bits(fw::fitting_curve(grid, data, mse, folds, options).points); }},
      {"learning_curve",
       [=] {
         return bits(
             fw::learning_curve(own, data, mse, folds, {.points = 3}, options).lines[0].points);
       }},
      {"importance",
       [=] { return bits(fw::importance(own, data, mse, folds, {}, options).columns); }},
      {"permutation_test",
       [=] {
         return bits(fw::permutation_test(own, data, folds, mse, {.count = 5}, options).by_chance);
       }},
      {"calibrated_interval",
       [=] {
         return printed(
             fw::calibrated_interval(own, data, mse, {.folds = 3, .repeats = 2}, options));
       }},
      {"bootstrap_error",
       [=] { return printed(fw::bootstrap_error(own, data, mse, draws, options)); }},
      {"bootstrap", [=] { return printed(fw::bootstrap(mean, data.y(), draws, options)); }},
      {"jackknife", [=] { return printed(fw::jackknife(mean, data.y(), {}, options)); }},
      {"bootstrap_coefficients",
       [=] { return printed(fw::bootstrap_coefficients(Watched{}, data, draws, options)); }},
      {"jackknife_coefficients",
       [=] { return printed(fw::jackknife_coefficients(grid[1], data, {}, options)); }},
      {"search_by_criterion",
       [=] { return bits(fw::search_by_criterion(grid, data, options).scores(fw::Bic{})); }},
      {"make_report", [=] {
         return printed(
             fw::make_report<fw::Regression>({grid}, data, protocol, options).assessment);
       }}};
}

Named<std::string> results_of_entry_points(const fw::Options& options) {
  Named<std::string> results;
  add_runs(results, options);
  for (const auto& [name, call] : entry_points(options)) results.emplace_back(name, call());
  return results;
}

}  // namespace support
