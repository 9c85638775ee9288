#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "foldwise/core/data.hpp"

namespace foldwise::detail {

/// The distinct rows of a sample, each with the weight of all that equal it. Equal rows would reach
/// an SVM's margin together and cost a pivot each, and they make the rows' products singular.
template <class Dense = Matrix>
class DistinctRows {
 public:
  Sample rows = {};
  List<double> weights = {};
  List<Row> places = {};  ///< Where in `rows` each entry of the sample went.

  DistinctRows() = default;

  DistinctRows(const Data& data, const Sample& sample) {
    // Duplicates that are too few to show among a few hundred rows are not worth a search.
    Sample some;
    for (Index i = 0; i < sample.size(); i += 1 + sample.size() / 512) {
      if (some.empty() || some.back() != sample[i]) some.push_back(sample[i]);
    }
    const bool search = first_equals(data, some) != sequence<Row>(some.size());
    places = search ? first_equals(data, sample) : sequence<Row>(sample.size());
    rows.reserve(sample.size());
    weights.reserve(sample.size());
    for (Index i = 0; i < sample.size(); ++i) {
      const Index first = i > 0 && sample[i] == sample[i - 1] ? i - 1 : places[i];
      places[i] = first < i ? places[first] : static_cast<Row>(rows.size());
      if (first == i) {
        rows.push_back(sample[i]);
        weights.push_back(0);
      }
      weights[places[i]] += data.weight(sample[i]);
    }
  }

  List<double> signs(const Data& data, Index positive) const {
    return map(rows, [&](Row row) { return 2 * real(data.class_of(row) == positive) - 1; });
  }

 private:
  static std::uint64_t bits(const Data& data, Row row, Index column) {
    return std::bit_cast<std::uint64_t>(data.x()(row, column));
  }

  static bool equal(const Data& data, Row a, Row b) {
    Index j = 0;
    while (j < data.columns() && bits(data, a, j) == bits(data, b, j)) ++j;
    return j == data.columns() && data.class_of(a) == data.class_of(b);
  }

  /// For each entry, the first one with the same values and class.
  static List<Row> first_equals(const Data& data, const Sample& sample) {
    auto hashes =
        map(sample, [&](Row row) { return std::bit_cast<std::uint64_t>(data.target()[row]); });
    // With many columns, the first hundred tell rows apart well enough.
    for (Index j = 0; j < std::min<Index>(data.columns(), 100); ++j) {
      const double* values = data.x().data() + j * data.rows();
      for (Index i = 0, size = sample.size(); i < size; ++i) {
        const auto next = std::bit_cast<std::uint64_t>(values[sample[i]]);
        hashes[i] = (std::rotl(hashes[i], 29) ^ next) * golden_bits;
      }
    }
    const int width =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(2 * sample.size())));
    List<Row> latest(Index{1} << width, -1);
    List<Row> firsts(sample.size());
    for (Row i = 0; i < sample.size(); ++i) {
      // A collision only leaves some equal rows apart.
      Row& seen = latest[static_cast<Index>(hashes[i] >> (64 - width))];
      if (seen < 0 || hashes[seen] != hashes[i] || !equal(data, sample[seen], sample[i])) seen = i;
      firsts[i] = seen;
    }
    return firsts;
  }
};

}  // namespace foldwise::detail
