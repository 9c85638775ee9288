#pragma once

#include <utility>

#include "foldwise/core/plan.hpp"
#include "foldwise/estimators/polynomial/expansion.hpp"

namespace foldwise::detail {

/// A complementary plan, divided. With products among the terms, only the rows without a gap have
/// the same terms in every split. Either part may have no rows.
struct GapRows {
  Plan complete;
  Plan gapped;

  template <class Dense = Matrix>
  static GapRows of(const Data& data, const Plan& plan, const Fills& fills) {
    List<int> has_gap(data.rows(), 0);
    for (const Fill& fill : fills) {
      const double* values = &data.x()(0, fill.column);
      for (Index row = 0; row < has_gap.size(); ++row) has_gap[row] |= is_nan(values[row]) ? 1 : 0;
    }
    const auto rows_where = [&](Span<Row> rows, int with_gap) {
      Sample kept(rows.size());
      Index count = 0;
      for (const Row row : rows) {
        kept[count] = row;
        count += has_gap[row] == with_gap ? 1 : 0;
      }
      kept.resize(count);
      return kept;
    };
    const auto part = [&](int with_gap) {
      Plan some(plan.name(), rows_where(plan.base(), with_gap));
      for (Index split = 0; split < plan.size(); ++split) {
        some.add(rows_where(plan.test(split), with_gap));
      }
      return some;
    };
    return {part(0), part(1)};
  }
};

}  // namespace foldwise::detail
