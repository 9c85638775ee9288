// Another library's learner, dlib's kernel SVM, tuned inside each split and compared with ours on
// two classes that no line separates.
#include <dlib/svm.h>

#include <iostream>
#include <vector>

#include "../made_up.hpp"
#include "foldwise/check/check_estimator.hpp"
#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/evaluate/compare.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/report/inference_text.hpp"

/// For two classes.
struct KernelSvm {
  double c = 1;
  double gamma = 1;

  using Point = dlib::matrix<double, 0, 1>;
  using Kernel = dlib::radial_basis_kernel<Point>;

  static Point point(const fw::Matrix& x, fw::Index row) {
    const fw::Vector values = x.row(row);
    return dlib::mat(values.data(), values.size());
  }

  struct Model {
    dlib::decision_function<Kernel> decide;

    fw::Vector margins(const fw::Matrix& x) const {
      fw::Vector margins(x.rows());
      for (fw::Index row = 0; row < x.rows(); ++row) margins[row] = decide(point(x, row));
      return margins;
    }
    fw::IntVector predict(const fw::Matrix& x) const { return made_up::positive(margins(x)); }
  };

  static const char* name() { return "dlib_svm"; }

  Model fit(const fw::Matrix& x, const fw::IntVector& y) const {
    if (y.minCoeff() != 0 || y.maxCoeff() != 1) throw fw::FitError("it needs just two classes");
    std::vector<Point> points;
    std::vector<double> signs;
    for (fw::Index row = 0; row < x.rows(); ++row) {
      points.push_back(point(x, row));
      signs.push_back(y[row] == 1 ? 1 : -1);
    }
    return {dlib::svm_c_trainer<Kernel>(Kernel(gamma), c).train(points, signs)};
  }
};

int main() {
  const fw::Conformance conformance = fw::check_estimator(KernelSvm{});
  std::cout << conformance << '\n';

  const fw::Matrix x = made_up::normal_matrix(300, 2, 1);
  const fw::Vector beyond_circle = x.rowwise().norm().array() - 1.2;
  const auto data = fw::classification(
      x, made_up::positive(beyond_circle + made_up::normal_matrix(300, 1, 2) / 5));

  const fw::Grid grid{fw::Pipeline{fw::Standardize{}, KernelSvm{}},
                      fw::vary("c", &KernelSvm::c, {1, 10}),
                      fw::vary("gamma", &KernelSvm::gamma, {0.1, 1})};
  const fw::Tuned kernel{grid, fw::KFold{.folds = 3}, fw::Accuracy{}};
  const auto comparison = fw::compare(kernel, fw::Svm{}, fw::Knn{}, data);
  std::cout << comparison;

  const auto accuracy = [&](fw::Index model) { return comparison.scores()[model].estimate; };
  return conformance.passed() && accuracy(0) > accuracy(1) + 0.1 ? 0 : 1;
}
