#pragma once

#include <algorithm>
#include <optional>

#include "foldwise/estimators/linear/symmetric_inverse.hpp"

namespace foldwise::detail {

/// One stand-in for the Hessians of several training sets: the inverse of their mean, without the
/// blocks that join two classes.
template <class Dense = Matrix>
struct Guide {
  List<std::optional<SymmetricInverse<>>> blocks = {};  ///< By margin.
  /// Each training set is known to have a fair share of its curvature, in every direction. If not,
  /// it may hide one that only held-out rows span, and make the steps along it look short.
  bool vetted = false;
};

}  // namespace foldwise::detail
