#include "held_out_error.hpp"

namespace fw = foldwise;

double held_out_error(const fw::Dataset<fw::Regression>& data) {
  return fw::cross_validate(fw::Baseline{}, data, fw::LeaveOneOut{}).score(fw::Mse{}).mean;
}
