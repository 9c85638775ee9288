#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/job.hpp"
#include "foldwise/core/numeric/scaling.hpp"

namespace foldwise::detail {

/// Where most of each column's values lie. A few huge ones drag its mean far from all the others
/// and inflate its deviation, so that the others differ only in their last digits. Unscaled fits
/// depend on those differences, and take their basis from the bulk. A basis changes no optimum.
class Bulks {
 public:
  explicit Bulks(const Job<Classification>& job) {
    const Matrix& x = job.data.x();
    for (Index j = 0; !job.preparation.standardize && j < x.cols(); ++j) {
      const double* values = x.data() + j * x.rows();
      const double centre = rough_centre_and_scale(values, x.rows()).first;
      List<double> distances;
      Index at_centre = 0;
      for (Index row = 0; row < x.rows(); row += 1 + x.rows() / 100) {
        if (is_nan(values[row])) continue;
        at_centre += Index{values[row] == centre};
        if (values[row] != centre) distances.push_back(std::abs(values[row] - centre));
      }
      const bool mostly_centre = at_centre > distances.size();
      if (distances.empty()) distances.push_back(infinity);
      const auto middle = distances.begin() + (distances.size() - 1) / 2;
      std::nth_element(distances.begin(), middle, distances.end());
      const bool gaps = job.data.has_missing() && !all_finite(values, x.rows());
      bulks_.push_back({j, centre, *middle, mostly_centre, gaps});
    }
  }

  Scaling centred(Scaling scaling) const {
    for (const Bulk& bulk : bulks_) {
      const double away = std::abs(scaling.mean[bulk.column] - bulk.centre);
      if (!bulk.gaps && away > 30 * bulk.spread && away <= scaling.deviation[bulk.column])
        scaling.mean[bulk.column] = bulk.centre;
    }
    return scaling;
  }

  /// A centred scaling, in the units of the bulk wherever those are far smaller. A column that
  /// is mostly one value is centred on it.
  Scaling narrowed(Scaling scaling) const {
    for (const Bulk& bulk : bulks_) {
      if (bulk.mostly_centre && !bulk.gaps && !scaling.constant(bulk.column))
        scaling.mean[bulk.column] = bulk.centre;
      const double size = std::max(bulk.spread, std::abs(scaling.mean[bulk.column] - bulk.centre));
      double& scale = scaling.deviation[bulk.column];
      if (scale > 100 * size) scale = std::max(size, 1e-15 * scale);
    }
    return scaling;
  }

 private:
  struct Bulk {
    Index column = 0;
    double centre = 0;
    double spread = 0;  ///< The median distance of the values that are not at the centre.
    bool mostly_centre = false;
    bool gaps = false;  ///< A gap stands for the basis's centre, which must then stay the mean.
  };

  List<Bulk> bulks_ = {};
};

}  // namespace foldwise::detail
