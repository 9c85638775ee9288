// Among 300 columns of pure noise, some fit the labels by chance. Chosen on all rows, they go on
// fitting in any later cross-validation. Chosen inside each fold, they are found out.
#include <iostream>

#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/evaluate/selection.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/score/class_metrics.hpp"
#include "made_up.hpp"

int main() {
  const auto data = fw::classification(made_up::normal_matrix(60, 300, 1),
                                       made_up::positive(made_up::normal_matrix(60, 1, 2)));
  const fw::KFold folds{.folds = 5};
  const fw::ForwardSelection selection{fw::Knn{}, folds, fw::Accuracy{}, 2};

  // Wrong: the search has seen the labels of the rows that are then held out.
  const fw::Pipeline chosen_first{fw::KeepColumns{selection.fit(data).columns()}, fw::Knn{}};
  const double outside = fw::cross_validate(chosen_first, data, folds).score(fw::Accuracy{}).mean;
  // Right: the search is part of the estimator.
  const double inside = fw::cross_validate(selection, data, folds).score(fw::Accuracy{}).mean;

  std::cout.precision(2);
  std::cout << "Accuracy on coin flips, where the truth is 0.5\n"
            << "  selected outside the folds: " << outside << '\n'
            << "  selected inside the folds:  " << inside << '\n';
  return outside > 0.7 && inside < 0.63 ? 0 : 1;
}
