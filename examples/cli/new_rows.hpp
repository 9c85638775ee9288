#pragma once

#include <optional>
#include <string>

#include "files.hpp"
#include "foldwise/core/any_estimator.hpp"

namespace cli {

/// The table of --predict, in the columns of the training data.
struct NewRows {
  Matrix x;
  List<Index> lines;
  Predictions predictions = {};

  static std::optional<NewRows> read(const Files& files, const Arguments& arguments,
                                     const Schema& schema);

  /// Fits `estimator` on all rows and predicts these. Returns what a reader should know.
  template <Task T>
  List<std::string> predict(const AnyEstimator<T>& estimator, const Problem<T>& problem);

  Json json(const Schema& schema) const;
  void print(const Schema& schema) const;
};

}  // namespace cli
