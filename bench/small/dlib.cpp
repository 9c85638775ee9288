#include <dlib/svm.h>

#include <vector>

#include "peers.hpp"

namespace small {
namespace {

// A size fixed at compile time is dlib's fastest form.
using Case = dlib::matrix<double, 4, 1>;
using Kernel = dlib::linear_kernel<Case>;

Case case_at(const Eigen::MatrixXd& x, Eigen::Index i) { return dlib::mat(x.col(i).data(), 4); }

Eigen::VectorXd fit_and_predict(const auto& trainer, const Fold& fold, const Eigen::VectorXd& y) {
  std::vector<Case> cases;
  cases.reserve(static_cast<std::size_t>(y.size()));
  for (Eigen::Index i = 0; i < y.size(); ++i) cases.push_back(case_at(fold.train, i));
  const auto model = trainer.train(cases, std::vector<double>(y.begin(), y.end()));
  return Eigen::VectorXd::NullaryExpr(fold.test.cols(),
                                      [&](Eigen::Index i) { return model(case_at(fold.test, i)); });
}

}  // namespace

Eigen::VectorXd dlib_ridge(Fold& fold) {
  dlib::rr_trainer<Kernel> trainer;
  trainer.set_lambda(1);
  return fit_and_predict(trainer, fold, fold.target);
}

Eigen::VectorXd dlib_svm(Fold& fold) {
  const dlib::svm_c_linear_dcd_trainer<Kernel> trainer(1);
  return (fit_and_predict(trainer, fold, 2 * fold.target.array() - 1).array() > 0).cast<double>();
}

}  // namespace small
