#pragma once

// What the manual's examples take for granted.
#include <iostream>

#include "foldwise/foldwise.hpp"
#include "foldwise/io/csv.hpp"
#include "foldwise/io/to_dataset.hpp"
#include "foldwise/io/write_file.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace given::either {

inline const auto curve = support::noisy_curve({.rows = 200, .columns = 6});
inline const fw::Matrix x = curve.x();
inline const fw::Matrix new_x = x.topRows(5);
inline const fw::Vector y = curve.y();
inline const fw::Vector values = y;
inline const fw::IntVector labels = (y.array() > 0.5).select(fw::IntVector::Constant(200, 3), 1);
inline const fw::IntVector patient = fw::IntVector::LinSpaced(200, 0, 49);
inline const fw::IntVector site = patient / 10;
inline const auto classes = fw::classification(x, labels);
inline const auto knn = fw::Pipeline{fw::Standardize{}, fw::Knn{}};
inline const auto estimator = knn;
inline const auto grid = fw::Grid{knn, fw::vary("k", &fw::Knn::k, {1, 5, 25})};

}  // namespace given::either

namespace given::classification {

using namespace either;
inline const auto data = classes;
inline const auto tuned = fw::Tuned{grid, fw::KFold{.folds = 2}, fw::Accuracy{}};
inline const auto cv = fw::cross_validate(knn, data);

}  // namespace given::classification

namespace given::regression {

using namespace either;
inline const auto data = curve;
inline const auto cv = fw::cross_validate(knn, data);
inline const fw::Bagging bagged{fw::Tree{}, fw::Bootstrap{.draws = 10}};

}  // namespace given::regression
