#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <vector>

#include "support/data.hpp"

// What shows which rows a fit has seen.
namespace support {

/// A user's estimator, without a hook: the target of the nearest training row.
struct OwnNearest {
  struct Model {
    fw::Matrix known;
    fw::Vector targets;

    fw::Vector predict(const fw::Matrix& x) const {
      fw::Vector predicted(x.rows());
      for (fw::Index i = 0; i < x.rows(); ++i) {
        double least = HUGE_VAL;
        for (fw::Index row = 0; row < known.rows(); ++row) {
          double distance = 0;
          for (fw::Index j = 0; j < x.cols(); ++j)
            distance += fw::detail::square(known(row, j) - x(i, j));
          if (distance < least) predicted[i] = targets[row];
          least = std::min(least, distance);
        }
      }
      return predicted;
    }
  };

  Model fit(const fw::Matrix& x, const fw::Vector& y) const { return {x, y}; }
};

/// A user's estimator that records the rows of each fit, and predicts 0.
struct Spy {
  struct Log {
    std::mutex mutex;
    std::vector<fw::Sample> fits;
  };
  struct Model {
    fw::Vector predict(const fw::Matrix& x) const { return fw::Vector::Zero(x.rows()); }
  };

  std::shared_ptr<Log> log = std::make_shared<Log>();

  Model fit(const fw::Dataset<fw::Regression>& data) const {
    const std::lock_guard lock(log->mutex);
    log->fits.push_back(
        fw::detail::map(data.all_rows(), [&](fw::Row row) { return data.origin(row); }));
    return {};
  }
};

/// The same rows with the targets of `changed` moved far away. What a model without a leak predicts
/// for those rows, when they are held out, stays the same.
inline fw::Dataset<fw::Regression> with_wild_targets(const fw::Dataset<fw::Regression>& data,
                                                     fw::Span<fw::Row> changed) {
  fw::Vector y = data.y();
  for (const fw::Row row : changed) y[row] = 1000 * data.x()(row, 1);
  return fw::regression(data.x(), y);
}

}  // namespace support
