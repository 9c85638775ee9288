#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/core/list.hpp"

namespace foldwise::detail {

/// Decides when a batch of fits is to pay for a Guide, by watching one of them.
template <class Dense = Matrix>
class GuideSchedule {
 public:
  /// `cost` is that of a guide, in passes of the whole batch.
  explicit GuideSchedule(double cost) : cost_(cost) {}

  void next_penalty(bool last) {
    gains_.clear();
    last_ = last;
  }

  /// Counts a pass of this share of the batch, at `theta` and with `gain` left. True if it is to
  /// yield a guide.
  bool is_due(double share, const VectorOf<Dense>& theta, double gain) {
    passes_ += share;
    if (share < 1) return false;
    gains_.push_back(gain);
    const bool first = made_at_.size() == 0;
    const bool stale = passes_ > 1.5 * cost_ + 3 && !(last_ && gain < 1e-7) &&
                       (first || (theta - made_at_).norm() > 0.3 * theta.norm());
    if (!stale && !(first && is_slow())) return false;
    passes_ = 0;
    made_at_ = theta;
    return true;
  }

 private:
  /// Whether the rows' curvatures are settling, and a guide would save more passes than it costs.
  bool is_slow() const {
    const Index count = gains_.size();
    if (count < 6 || gains_.back() > 0.05) return false;
    const double fall = std::log(std::max(gains_[count - 4], gains_[count - 5]) / gains_.back());
    return 3.5 * std::log(gains_.back() / 1e-14) > 2.5 * cost_ * fall;
  }

  double cost_;
  double passes_ = 0;  ///< Since the last guide.
  List<double> gains_ = {};
  VectorOf<Dense> made_at_ = {};
  bool last_ = false;
};

}  // namespace foldwise::detail
