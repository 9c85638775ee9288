#include <cmath>

#include "held_out_error.hpp"

int main() {
  // Each of 0, 3 and 6 is predicted by the mean of the other two.
  const Eigen::Vector3d y(0, 3, 6);
  return std::abs(held_out_error(foldwise::regression(y, y)) - 13.5) < 1e-12 ? 0 : 1;
}
