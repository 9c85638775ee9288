#include <mlpack/core.hpp>
#include <mlpack/methods/decision_tree.hpp>
#include <mlpack/methods/linear_regression.hpp>
#include <mlpack/methods/linear_svm.hpp>
#include <mlpack/methods/logistic_regression.hpp>
#include <mlpack/methods/neighbor_search.hpp>

#include "peers.hpp"

namespace small {
namespace {

using Labels = arma::Row<std::size_t>;

arma::mat view(Eigen::MatrixXd& x) {
  return {x.data(), static_cast<arma::uword>(x.rows()), static_cast<arma::uword>(x.cols()), false};
}

arma::rowvec numbers(const Fold& fold) {
  return arma::rowvec(fold.target.data(), static_cast<arma::uword>(fold.target.size()));
}

Labels labels(const Fold& fold) { return arma::conv_to<Labels>::from(numbers(fold)); }

template <class Value>
Eigen::VectorXd to_eigen(const arma::Row<Value>& row) {
  return Eigen::VectorX<Value>::Map(row.memptr(), std::ssize(row)).template cast<double>();
}

Eigen::VectorXd classify(const auto& model, Fold& fold) {
  Labels predicted;
  model.Classify(view(fold.test), predicted);
  return to_eigen(predicted);
}

}  // namespace

Eigen::VectorXd mlpack_ridge(Fold& fold) {
  arma::rowvec predicted;
  mlpack::LinearRegression<>(view(fold.train), numbers(fold), 1.0)
      .Predict(view(fold.test), predicted);
  return to_eigen(predicted);
}

Eigen::VectorXd mlpack_tree(Fold& fold) {
  return classify(mlpack::DecisionTree<>(view(fold.train), labels(fold), 2, 1), fold);
}

Eigen::VectorXd mlpack_knn(Fold& fold) {
  arma::Mat<std::size_t> neighbours;
  arma::mat distances;
  mlpack::KNN(view(fold.train)).Search(view(fold.test), 5, neighbours, distances);
  Eigen::VectorXd predicted(fold.test.cols());
  for (arma::uword i = 0; i < neighbours.n_cols; ++i) {
    double votes = 0;
    for (const std::size_t row : neighbours.col(i)) votes += fold.target.data()[row];
    predicted.data()[i] = votes > 2 ? 1 : 0;
  }
  return predicted;
}

Eigen::VectorXd mlpack_logistic(Fold& fold) {
  return classify(mlpack::LogisticRegression<>(view(fold.train), labels(fold), 1.0), fold);
}

Eigen::VectorXd mlpack_svm(Fold& fold) {
  // Its loss is a mean, and it has a vector of coefficients per class.
  const double penalty = 2 / static_cast<double>(fold.target.size());
  return classify(mlpack::LinearSVM<>(view(fold.train), labels(fold), 2, penalty, 1.0, true), fold);
}

}  // namespace small
