#pragma once

#include <functional>
#include <utility>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/ensemble/bagging.hpp"
#include "foldwise/ensemble/ensemble.hpp"
#include "foldwise/ensemble/stacking.hpp"
#include "foldwise/evaluate/selection.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/score/regression_metrics.hpp"
#include "support/variants.hpp"

// A user's estimator that tells the test when it runs, alone and inside each composite.
namespace support {

using AnyRegressor = fw::AnyEstimator<fw::Regression>;

/// A shrunken line through the origin, in the first column.
struct Watched {
  std::function<void()> on_fit = [] {};
  std::function<void()> on_predict = [] {};
  double factor = 1;
  bool thread_safe = true;

  struct Model {
    std::function<void()> on_predict;
    double slope = 0;

    fw::Vector predict(const fw::Matrix& x) const {
      on_predict();
      return slope * x.col(0);
    }
    fw::Vector coefficients() const { return numbers({slope}); }
  };

  Model fit(const fw::Matrix& x, const fw::Vector& y) const {
    on_fit();
    return {on_predict, factor * x.col(0).dot(y) / x.col(0).squaredNorm()};
  }
};

inline fw::Grid<AnyRegressor> factors_of(Watched watched) {
  fw::List<AnyRegressor> candidates;
  for (const double factor : {1.2, 1.0, 0.8}) {
    watched.factor = factor;
    candidates.emplace_back(watched);
  }
  return {"factors", std::move(candidates), {"1.2", "1", "0.8"}};
}

inline Named<AnyRegressor> wrapped_every_way(const fw::Grid<AnyRegressor>& grid) {
  const AnyRegressor& one = grid[0];
  const fw::KFold inner{.folds = 3};
  const AnyRegressor tuned = fw::Tuned{grid, inner, fw::Mse{}};
  return {{"alone", one},
          {"Pipeline", fw::Pipeline{fw::Standardize{}, one}},
          {"Tuned", tuned},
          {"Tuned in a Pipeline", fw::Pipeline{fw::Standardize{}, tuned}},
          {"Ensemble", fw::Ensemble{grid.candidates()}},
          {"Bagging", fw::Bagging{one, fw::Bootstrap{.draws = 4}}},
          {"Stacking", fw::Stacking{grid.candidates(), one, inner}},
          {"ForwardSelection", fw::ForwardSelection{one, inner, fw::Mse{}, 2}}};
}

}  // namespace support
