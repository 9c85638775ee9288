#pragma once

#include <cstdint>
#include <utility>

#include "foldwise/core/executor.hpp"
#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/estimators/tree/class_counts.hpp"
#include "foldwise/estimators/tree/sorted_column.hpp"

namespace foldwise::detail {

/// A dataset as trees read it, prepared once for every split. Each column is either coded, so that
/// a node counts its classes by level, or sorted, so that a node keeps its rows in order.
template <Task T>
struct TreeTable {
  using Columns = typename ClassCounts<T>::Columns;

  Data data;
  List<double> weights = {};  ///< By row, or none.
  List<Row> class_of = {};
  List<SortedColumn<T>> sorted = {};
  List<Columns> packs = {};
  ClassCounts<T> counts = {};  ///< Of all rows.

  /// Only Gini without weights is scored from counts.
  TreeTable(const Data& source, bool quadratic, const Executor& all_threads) : data(source) {
    for (Index row = 0; data.has_weights() && row < data.rows(); ++row)
      weights.push_back(data.weight(row));
    const Executor executor = all_threads.parallel_if(data.x().size() > 10'000);
    List<Index> uncoded = sequence(data.columns());
    if constexpr (std::same_as<T, Classification>) {
      class_of.resize(data.rows());
      for (Index row = 0; row < data.rows(); ++row)
        class_of[row] = static_cast<Row>(data.class_of(row));
      if (quadratic && weights.empty()) encode(uncoded, executor);
    }
    sorted.resize(uncoded.size());
    executor.for_each(uncoded.size(),
                      [&](Index i) { sorted[i] = {data, uncoded[i], values(uncoded[i])}; });
  }

  const double* values(Index column) const { return data.x().data() + column * data.rows(); }

 private:
  /// Codes the columns that suit it, and takes them off the list.
  void encode(List<Index>& columns, const Executor& executor) {
    using Coded = CodedColumn<std::uint8_t>;
    List<Coded> coded(columns.size());
    executor.for_each(coded.size(), [&](Index j) { coded[j] = Coded::of(data, j); });
    std::erase_if(columns, [&](Index j) { return !coded[j].levels.empty(); });
    std::erase_if(coded, [](const Coded& column) { return column.levels.empty(); });
    if (coded.empty()) return;
    packs = Columns::of(std::move(coded));
    counts.allocate(packs, data.classes());
    for (const Columns& pack : packs) counts.windows.push_back({0, pack.levels});
    const Sample rows = data.all_rows();
    executor.for_each(packs.size(), [&](Index i) {
      counts.clear(packs[i], counts.windows[i], sequence(data.classes()));
      counts.add(packs[i], rows, class_of.data(), 1);
    });
  }
};

/// The columns of a table, with any gaps filled by the means of one training set.
template <Task T>
class TreeColumns {
 public:
  List<const double*> values;           ///< By column, then row.
  List<const SortedColumn<T>*> sorted;  ///< By column. Null for one that is coded.

  TreeColumns(const TreeTable<T>& table, const Sample& train, const Executor& executor)
      : values(table.data.columns()), sorted(table.data.columns()) {
    const Data& data = table.data;
    for (Index j = 0; j < data.columns(); ++j) values[j] = table.values(j);
    for (const SortedColumn<T>& column : table.sorted) sorted[column.order().column] = &column;
    if (!data.has_missing()) return;
    const Scaling scaling = scaling_of(data, train, executor);
    filled_.resize(data.columns());
    executor.parallel_if(data.x().size() > 100'000).for_each(data.columns(), [&](Index j) {
      if (sorted[j] == nullptr || sorted[j]->gaps().empty()) return;
      Filled& filled = filled_[j];
      filled.values = {values[j], values[j] + data.rows()};
      for (const Row row : sorted[j]->gaps()) filled.values[row] = scaling.mean[j];
      values[j] = filled.values.data();
      filled.sorted = sorted[j]->filled(data, values[j]);
      sorted[j] = &filled.sorted;
    });
  }

 private:
  struct Filled {
    List<double> values = {};
    SortedColumn<T> sorted = {};
  };

  List<Filled> filled_;
};

/// What one tree is grown from, and how far.
template <Task T, class Criterion>
struct Growth {
  const TreeTable<T>* table = nullptr;
  const TreeColumns<T>* columns = nullptr;
  const Executor* executor = nullptr;
  const Criterion* criterion = nullptr;
  Index min_leaf = 1;
  Index max_depth = 0;
  Span<Row> test = {};
  bool only_reached = false;  ///< Nodes that no test row reaches are left as leaves.
  /// Every node is split, and a smaller child's subtree before its large sibling is looked at.
  bool all_at_once = false;
  Index large = 4'000'000;  ///< From this many values, saving memory is worth a copy.

  /// Calls body(first, count) on ranges of `parts` that each visit `rows` rows, on several threads
  /// if that pays.
  void for_parts(Index parts, Index rows, const auto& body) const {
    if (!executor->has_threads() || parts * rows < 100'000) return body(0, parts);
    executor->for_ranges(parts, divide_up(25'000, rows), body);
  }
};

}  // namespace foldwise::detail
