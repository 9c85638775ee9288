#pragma once

#include <concepts>
#include <string>
#include <utility>

#include "support/data.hpp"

// Datasets of either task, with weights, groups, copies and gaps.
namespace support {

template <class Value>
using Named = fw::List<std::pair<std::string, Value>>;

/// value(0), ..., value(count - 1).
inline fw::Vector tabulate(fw::Index count, const auto& value) {
  fw::Vector values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<double>(value(i));
  return values;
}

inline fw::Vector counting(fw::Index count) {
  return tabulate(count, [](int i) { return i; });
}

template <fw::Task T>
fw::Dataset<T> with_x(const fw::Dataset<T>& data, const fw::Matrix& x) {
  return data.with_features(x, fw::detail::numbered_features(x.cols()));
}

/// Between 0.2 and 3.2, but every eleventh is zero.
inline fw::Vector uneven_weights(fw::Index rows) {
  fw::Random random(5);
  return tabulate(rows, [&](int i) { return i % 11 == 7 ? 0 : 0.2 + 3 * random.uniform(); });
}

inline fw::Vector groups_of_three(fw::Index rows) {
  return tabulate(rows, [](int i) { return i / 3; });
}

/// Every fourth row twice, and every seventh once more.
template <fw::Task T>
fw::Dataset<T> with_copies(const fw::Dataset<T>& data) {
  fw::Sample rows;
  for (fw::Row row = 0; row < data.rows(); ++row) {
    rows.append(fw::Sample(1 + (row % 4 == 0 ? 1 : 0) + (row % 7 == 0 ? 1 : 0), row));
  }
  return data.subset(rows);
}

/// About a seventh of the values are NaN, in all columns but the second.
template <fw::Task T>
fw::Dataset<T> with_gaps(const fw::Dataset<T>& data) {
  fw::Random random(9);
  fw::Matrix x = data.x();
  for (fw::Index j = 0; j < x.cols(); ++j) {
    for (double& value : x.col(j)) {
      if (j != 1 && random.below(7) == 0) value = fw::detail::not_a_number;
    }
  }
  return with_x(data, x);
}

template <fw::Task T>
Named<fw::Dataset<T>> variants(const fw::Dataset<T>& data) {
  const auto weighted = data.with_weights(uneven_weights(data.rows()));
  return {{"bare rows", data},
          {"weights", weighted},
          {"copies", with_copies(data)},
          {"weights, groups and copies",
           with_copies(weighted.with_groups(groups_of_three(data.rows())))}};
}

}  // namespace support
