// After cross-validation there are two models to use: a refit on all rows, or the mean of the fold
// models. For an unstable model such as a full tree, the mean is the better one.
#include <iostream>

#include "foldwise/ensemble/final_model.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/score/regression_metrics.hpp"
#include "made_up.hpp"

fw::Dataset<fw::Regression> draw(fw::Index rows, std::uint64_t seed) {
  const fw::Matrix x = made_up::normal_matrix(rows, 4, seed);
  return fw::regression(
      x, x.col(0) + x.col(1).cwiseAbs() + made_up::normal_matrix(rows, 1, seed + 1) / 2);
}

int main() {
  const auto refit = fw::refit(fw::Tree{}, draw(300, 1), fw::KFold{}, {.keep_models = true});
  const auto ensemble = fw::fold_ensemble(refit.validation());

  const auto future = draw(10'000, 3);
  const auto mse = [&](const auto& model) {
    return (model.predict(future.x()) - future.y()).cwiseAbs2().mean();
  };
  std::cout.precision(3);
  std::cout << "Mean squared error of a full tree\n"
            << "  cross-validated:             " << refit.validation().score(fw::Mse{}).mean << '\n'
            << "  the refit, on new rows:      " << mse(refit) << '\n'
            << "  the 10 fold models together: " << mse(ensemble) << '\n';
  return mse(ensemble) < 0.9 * mse(refit) ? 0 : 1;
}
