// Files are often sorted by their target. Cut into runs of rows, such a file tests each class on a
// model that never saw it. KFold shuffles and stratifies unless told not to.
#include <iostream>

#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/report/text.hpp"
#include "made_up.hpp"

int main() {
  fw::Matrix x = made_up::normal_matrix(90, 2, 1);
  fw::IntVector labels(90);
  for (int row = 0; row < 90; ++row) {
    labels[row] = row / 30;
    x(row, 0) += 5 * labels[row];
  }
  const auto data = fw::classification(x, labels);

  const fw::KFold runs_of_rows{.folds = 3, .shuffle = false, .stratify = fw::Stratify::never};
  const auto unshuffled = fw::cross_validate(fw::Knn{}, data, runs_of_rows);
  const auto usual = fw::cross_validate(fw::Knn{}, data, fw::KFold{.folds = 3});
  std::cout << "Runs of rows: " << unshuffled << "\nThe default: " << usual;
  const auto accuracy = [](const auto& cv) { return cv.score(fw::Accuracy{}).mean; };
  return accuracy(unshuffled) == 0 && accuracy(usual) > 0.9 ? 0 : 1;
}
