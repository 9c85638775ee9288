#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/simd.hpp"

namespace foldwise {

/// One metric over the splits of a run. What does not exist is NaN.
struct Summary {
  std::string metric;
  Vector splits = {};  ///< A score per split. The figures below leave out those that are NaN.
  double mean = detail::not_a_number;
  double sigma = detail::not_a_number;  ///< The spread of the splits, dividing by n - 1.
  double median = detail::not_a_number;
  double iqr = detail::not_a_number;
  double pooled = detail::not_a_number;  ///< The score of all held-out predictions at once.
  Index undefined = 0;                   ///< How many splits have no score.
  std::string why_undefined = {};
  std::string why_no_pooled = {};

  /// The score that stands for the whole run: the pooled one or, if there is none, the mean.
  double overall() const { return detail::is_nan(pooled) ? mean : pooled; }
};

/// How much of a Summary to compute.
enum class Detail {
  full,
  brief,  ///< Without the median and the IQR, which sort the splits.
};

namespace detail {

struct Spread {
  double mean = not_a_number;
  double sigma = not_a_number;
  Index count = 0;

  double standard_error() const { return sigma / std::sqrt(real(count)); }
};

inline List<double> defined_values(const Vector& values) {
  List<double> defined(values.data(), values.data() + values.size());
  std::erase_if(defined, is_nan);
  return defined;
}

/// The sum of term(value), with eight running sums, which the compiler puts in vectors.
template <class Term>
double sum_of(Span<double> values, const Term& term) {
  double sums[8] = {};
  Index i = 0;
  for (; i + 8 <= values.size(); i += 8) {
    unrolled<8>([&](Index lane) { sums[lane] += term(values[i + lane]); });
  }
  double total = 0;
  for (; i < values.size(); ++i) total += term(values[i]);
  for (const double sum : sums) total += sum;
  return total;
}

inline Spread spread_of(Span<double> values) {
  Spread spread{.count = values.size()};
  if (values.empty()) return spread;
  // Measured from one of the values, equal values have that mean and no spread, exactly.
  const double pivot = is_finite(values[0]) ? values[0] : 0;
  const double offset = sum_of(values, [=](double v) { return v - pivot; }) / real(values.size());
  spread.mean = pivot + offset;
  if (values.size() > 1 && is_finite(offset)) {
    const double squares = sum_of(values, [=](double v) { return square(v - pivot - offset); });
    spread.sigma = std::sqrt(squares / real(values.size() - 1));
  }
  return spread;
}

/// The mean and deviation of the values that are not NaN.
inline Spread spread_of(const Vector& values) {
  const Spread all = spread_of(Span<double>(values.data(), values.size()));
  return is_nan(all.mean) ? spread_of(Span<double>(defined_values(values))) : all;
}

/// Interpolates linearly between order statistics. Reorders `values`.
inline double quantile(List<double>& values, double probability) {
  if (values.empty()) return not_a_number;
  const double position = probability * real(values.size() - 1);
  const auto below = values.begin() + static_cast<Index>(position);
  std::nth_element(values.begin(), below, values.end());
  const double fraction = position - std::floor(position);
  if (fraction == 0) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return above == *below ? above : (1 - fraction) * *below + fraction * above;
}

/// Fills in the figures that follow from `summary.splits`.
inline void summarize(Summary& summary, Detail detail) {
  const Spread spread = spread_of(summary.splits);
  summary.mean = spread.mean;
  summary.sigma = spread.sigma;
  summary.undefined = summary.splits.size() - spread.count;
  if (detail == Detail::brief) return;
  List<double> defined = defined_values(summary.splits);
  summary.median = quantile(defined, 0.5);
  summary.iqr = quantile(defined, 0.75) - quantile(defined, 0.25);
}

}  // namespace detail
}  // namespace foldwise
