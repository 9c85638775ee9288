#include "models.hpp"

#include "foldwise/estimators/knn/knn.hpp"
#include "foldwise/estimators/linear/linear.hpp"
#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/estimators/tree/tree.hpp"

namespace coverage {

template <foldwise::Task T>
foldwise::AnyEstimator<T> model_named(const std::string& name) {
  using namespace foldwise;
  if (name == "tree") return Tree{};
  if (name == "knn") return Knn{};
  if constexpr (std::same_as<T, Regression>) {
    if (name == "polynomial") return Polynomial{};
  } else {
    if (name == "logistic") return Logistic{};
    if (name == "svm") return Svm{};
  }
  detail::refuse("the study has no model '", name, "' for this task");
}

template foldwise::AnyEstimator<foldwise::Regression> model_named(const std::string&);
template foldwise::AnyEstimator<foldwise::Classification> model_named(const std::string&);

}  // namespace coverage
