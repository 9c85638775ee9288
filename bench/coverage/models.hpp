#pragma once

#include <string>

#include "foldwise/core/any_estimator.hpp"

namespace coverage {

/// polynomial, tree, knn, logistic or svm, with default fields.
template <foldwise::Task T>
foldwise::AnyEstimator<T> model_named(const std::string& name);

}  // namespace coverage
