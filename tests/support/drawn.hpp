#pragma once

#include "foldwise/core/plan.hpp"
#include "support/data.hpp"

namespace support {

/// Splits drawn before a benchmark's clock starts: on few rows, to draw takes longer than to fit.
struct Drawn {
  fw::Plan splits;

  Drawn(const fw::Resampler auto& resampler, const fw::Data& data)
      : splits(resampler.plan(data, data.all_rows())) {}
  fw::Plan plan(const fw::Data& /*data*/, const fw::Sample& /*sample*/) const { return splits; }
};

}  // namespace support
