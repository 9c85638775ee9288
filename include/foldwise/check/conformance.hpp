#pragma once

#include <algorithm>
#include <cmath>
#include <exception>
#include <ostream>
#include <string>
#include <string_view>

#include "foldwise/core/errors.hpp"
#include "foldwise/core/function_ref.hpp"
#include "foldwise/core/list.hpp"

namespace foldwise {

/// What check_estimator found.
struct Conformance {
  struct Fault {
    std::string check;  ///< Such as "state" or "weights".
    std::string reason;
  };

  List<Fault> faults = {};

  bool passed() const { return faults.empty(); }
  bool failed(std::string_view check) const {
    for (const Fault& fault : faults) {
      if (fault.check == check) return true;
    }
    return false;
  }

  friend std::ostream& operator<<(std::ostream& out, const Conformance& found) {
    for (const Fault& fault : found.faults) out << fault.check << ": " << fault.reason << '\n';
    return found.passed() ? out << "every check passed\n" : out;
  }
};

namespace detail {

/// Runs a check, which throws what it finds, and records the first fault of each name.
inline void run_check(Conformance& found, const char* name, FunctionRef<void()> check) {
  try {
    if (!found.failed(name)) check();
  } catch (const std::exception& error) {
    found.faults.push_back({name, error.what()});
  }
}

template <class... Pieces>
void expect(bool holds, const Pieces&... otherwise) {
  if (!holds) throw FitError(text(otherwise...));
}

/// The largest difference, as a share of the range of its column in `expected`. It is infinite if
/// the shapes differ, or a value that is not finite is unmatched.
inline double disagreement(const Matrix& actual, const Matrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return infinity;
  double largest = 0;
  for (Index j = 0; j < expected.cols(); ++j) {
    double lowest = infinity;
    double highest = -infinity;
    double apart = 0;
    for (Index i = 0; i < expected.rows(); ++i) {
      const double a = actual(i, j);
      const double b = expected(i, j);
      if (!is_finite(a) || !is_finite(b)) {
        if (is_nan(a) != is_nan(b) || (!is_nan(a) && a != b)) return infinity;
        continue;
      }
      lowest = std::min(lowest, b);
      highest = std::max(highest, b);
      apart = std::max(apart, std::abs(a - b));
    }
    // A constant column has no range, but it has rounding errors.
    const double range = highest - lowest + 1e-6 * std::abs(highest);
    if (apart > 0) largest = std::max(largest, apart / range);
  }
  return largest;
}

}  // namespace detail
}  // namespace foldwise
