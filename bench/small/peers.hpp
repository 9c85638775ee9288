#pragma once

#include <Eigen/Core>

namespace small {

/// One split, with a column per case, as mlpack and dlib want it. Classes are 0 and 1.
struct Fold {
  Eigen::MatrixXd train;
  Eigen::VectorXd target;
  Eigen::MatrixXd test;

  void standardize() {
    const Eigen::VectorXd means = train.rowwise().mean();
    train.colwise() -= means;
    const Eigen::ArrayXd scales = train.array().square().rowwise().mean().rsqrt();
    train.array().colwise() *= scales;
    test = (test.colwise() - means).array().colwise() * scales;
  }
};

/// Fits on a fold's training cases, with the library's usual tolerances, and predicts the others.
using Peer = Eigen::VectorXd (*)(Fold&);

Eigen::VectorXd mlpack_ridge(Fold& fold);
Eigen::VectorXd mlpack_tree(Fold& fold);
Eigen::VectorXd mlpack_knn(Fold& fold);
Eigen::VectorXd mlpack_logistic(Fold& fold);
Eigen::VectorXd mlpack_svm(Fold& fold);
Eigen::VectorXd dlib_ridge(Fold& fold);
Eigen::VectorXd dlib_svm(Fold& fold);

}  // namespace small
