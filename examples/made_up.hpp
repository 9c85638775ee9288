#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "foldwise/core/random.hpp"

namespace fw = foldwise;

namespace made_up {

/// Standard normal values, by Box and Muller.
inline fw::Matrix normal_matrix(fw::Index rows, fw::Index columns, std::uint64_t seed) {
  fw::Random random(seed);
  fw::Matrix values(rows, columns);
  for (double& value : values.reshaped()) {
    const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
    value = radius * std::cos(2 * std::numbers::pi * random.uniform());
  }
  return values;
}

/// 1 where the value is positive, and otherwise 0.
inline fw::IntVector positive(const fw::Vector& values) { return (values.array() > 0).cast<int>(); }

}  // namespace made_up
