#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "foldwise/estimators/linear/hinge_rows.hpp"

namespace foldwise::detail {

/// The middle of the optimal intercepts for θ's slopes, less θ's own intercept. The hinge loss is
/// piecewise linear in the intercept, with a kink per row, and flat where the weights balance.
template <class Dense>
double intercept_correction(const HingeProblem<Dense>& problem, const Vector& theta) {
  constexpr double near = 1e-3;
  List<double> products(problem.rows.size());
  problem.rows.products(theta, 0, products.size(), products.data());
  // Positive rows pull the intercept up until it reaches their kink, and negative ones pull it down
  // after theirs. The two pulls are summed apart, so that one huge weight cannot hide the others.
  List<std::pair<double, double>> kinks{{-infinity, 0}, {infinity, 0}};  // With a signed weight.
  double up = 0;
  double down = 0;
  for (Index i = 0; i < products.size(); ++i) {
    const double sign = problem.rows.sign(i);
    const double kink = sign * (1 - products[i]);
    const double weight = problem.weights[i];
    if (weight == 0) continue;
    if (kink < -near) {
      kinks[0].first = std::max(kinks[0].first, kink);
      down += sign < 0 ? weight : 0;
    } else if (kink > near) {
      kinks[1].first = std::min(kinks[1].first, kink);
      up += sign > 0 ? weight : 0;
    } else {
      kinks.emplace_back(kink, sign * weight);
    }
  }
  std::sort(kinks.begin(), kinks.end());
  List<double> ups(kinks.size(), up);
  for (Index i = kinks.size() - 1; i > 0; --i) ups[i - 1] = ups[i] + std::max(0.0, kinks[i].second);
  for (Index i = 0; i + 1 < kinks.size(); ++i) {
    down += std::max(0.0, -kinks[i].second);
    if (std::abs(ups[i] - down) > 1e-12 * down) continue;
    const double middle = (kinks[i].first + kinks[i + 1].first) / 2;
    return is_finite(middle) ? middle : 0;
  }
  return 0;
}

}  // namespace foldwise::detail
