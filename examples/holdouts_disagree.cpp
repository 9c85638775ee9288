// One holdout split gives one draw from a wide distribution. Ten folds use every row, and so
// depend far less on the seed.
#include <iostream>

#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/resample/holdout.hpp"
#include "foldwise/score/class_metrics.hpp"
#include "made_up.hpp"

int main() {
  const fw::Matrix x = made_up::normal_matrix(120, 3, 1);
  const auto data = fw::classification(
      x, made_up::positive(x.col(0) + x.col(1) + made_up::normal_matrix(120, 1, 2)));

  fw::Vector holdout(50);
  fw::Vector ten_fold(50);
  for (unsigned seed = 0; seed < 50; ++seed) {
    holdout[seed] =
        fw::cross_validate(fw::Knn{}, data, fw::Holdout{.seed = seed}).score(fw::Accuracy{}).mean;
    ten_fold[seed] =
        fw::cross_validate(fw::Knn{}, data, fw::KFold{.seed = seed}).score(fw::Accuracy{}).mean;
  }

  const auto range = [](const char* name, const fw::Vector& scores) {
    std::cout << name << scores.minCoeff() << " to " << scores.maxCoeff() << '\n';
    return scores.maxCoeff() - scores.minCoeff();
  };
  std::cout.precision(3);
  std::cout << "The accuracy of one model on one dataset, over 50 seeds\n";
  const double wide = range("  a 25% holdout: ", holdout);
  const double narrow = range("  10 folds:      ", ten_fold);
  return wide > 2 * narrow ? 0 : 1;
}
