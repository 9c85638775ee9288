// An estimator is a const `fit` that returns a model with `predict`. That is enough for curves,
// tuning and nested cross-validation.
#include <cmath>
#include <iostream>

#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/report/curves_text.hpp"
#include "made_up.hpp"

/// Predicts the mean of the training targets, weighted by a Gaussian of the distance.
struct Smoother {
  double width = 1;

  struct Model {
    fw::Matrix known;
    fw::Vector targets;
    double width;

    fw::Vector predict(const fw::Matrix& x) const {
      fw::Vector predicted(x.rows());
      for (fw::Index i = 0; i < x.rows(); ++i) {
        const Eigen::ArrayXd squared = (known.rowwise() - x.row(i)).rowwise().squaredNorm();
        const Eigen::ArrayXd weights = ((squared.minCoeff() - squared) / (2 * width * width)).exp();
        predicted[i] = (weights * targets.array()).sum() / weights.sum();
      }
      return predicted;
    }
  };

  static const char* name() { return "smoother"; }
  Model fit(const fw::Matrix& x, const fw::Vector& y) const { return {x, y, width}; }
};

int main() {
  const fw::Matrix x = made_up::normal_matrix(100, 1, 1);
  const auto data =
      fw::regression(x, (2 * x).array().sin() + made_up::normal_matrix(100, 1, 2).array() / 3);

  const fw::Grid widths{Smoother{},
                        fw::vary("width", &Smoother::width, {2, 1, 0.5, 0.2, 0.1, 0.03, 0.01})};
  const auto curve = fw::fitting_curve(widths, data, fw::Mse{});
  const auto nested = fw::cross_validate(fw::Tuned{widths, fw::KFold{.folds = 5}, fw::Mse{}}, data);
  std::cout << curve << '\n' << nested;

  const bool best_is_inside = curve.best > 0 && curve.best < widths.size() - 1;
  return best_is_inside && nested.score(fw::R2{}).pooled > 0.5 ? 0 : 1;
}
