#pragma once

#include <algorithm>
#include <concepts>

#include "foldwise/core/executor.hpp"
#include "foldwise/estimators/linear/design_block.hpp"

namespace foldwise::detail {

/// A copy of the design in float, block by block. It takes half the memory of the data, and
/// touching that costs about as much as loading the rows five times.
template <std::floating_point Scalar = float>
class KeptDesign {
 public:
  KeptDesign() = default;

  KeptDesign(const Matrix& x, const Scaling& basis, Span<Row> rows, const Executor& executor)
      : rows_(rows) {
    for (Index first = 0; first < rows.size(); first += block_rows) blocks_.emplace_back(0, 0);
    executor.for_ranges(blocks_.size(), divide_up(2000, x.cols() + 1),
                        [&](Index first, Index count) {
                          for (Index at = first; at < first + count; ++at) {
                            blocks_[at] = design_panel<Scalar>(rows_of(at).size(), x.cols() + 1);
                            load_design(x, rows_of(at), basis, blocks_[at]);
                          }
                        });
  }

  bool empty() const { return blocks_.empty(); }

  /// The block that has exactly these rows, or no columns.
  ColumnsOf<Scalar> find(Span<Row> rows) const {
    if (rows.empty() || rows_.empty()) return {};
    const Index at =
        (std::lower_bound(rows_.begin(), rows_.end(), rows[0]) - rows_.begin()) / block_rows;
    if (at == blocks_.size()) return {};
    const Span<Row> held = rows_of(at);
    return std::equal(held.begin(), held.end(), rows.begin(), rows.end()) ? blocks_[at].all()
                                                                          : ColumnsOf<Scalar>{};
  }

 private:
  static constexpr Index block_rows = DesignBlock<Scalar>::most_rows;

  Span<Row> rows_of(Index block) const {
    return rows_.slice(block * block_rows, std::min(block_rows, rows_.size() - block * block_rows));
  }

  Span<Row> rows_ = {};
  List<PanelOf<Scalar>> blocks_ = {};
};

}  // namespace foldwise::detail
