// Which model is better depends on how much data there is. Logistic regression learns the linear
// part from a few rows and stops there; a tree needs more rows, and then finds the bend too.
#include <iostream>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/estimators/tree/tree.hpp"
#include "foldwise/report/curves_text.hpp"
#include "made_up.hpp"

int main() {
  const fw::Matrix x = made_up::normal_matrix(4000, 4, 1);
  const fw::Vector linear = x.leftCols(3).rowwise().sum();
  const auto data =
      fw::classification(x, made_up::positive(linear.array() + x.col(3).array().square() - 1));

  const fw::List<fw::AnyEstimator<fw::Classification>> models{fw::Logistic{}, fw::Tree{}};
  const auto curve = fw::learning_curve(models, data, fw::Accuracy{});
  std::cout << curve;

  const auto tree_leads = [&](fw::Index i) {
    return curve.lines[1].points[i].held_out.mean > curve.lines[0].points[i].held_out.mean;
  };
  if (tree_leads(0) || !tree_leads(curve.rows.size() - 1)) return 1;
  fw::Index crossed = 1;
  while (!tree_leads(crossed)) ++crossed;
  std::cout << "The tree overtakes between " << curve.rows[crossed - 1] << " and "
            << curve.rows[crossed] << " rows.\n";
}
