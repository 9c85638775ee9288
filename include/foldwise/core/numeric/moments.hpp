#pragma once

#include <cmath>

#include "foldwise/core/numeric/scaling.hpp"
#include "foldwise/core/numeric/training_sums.hpp"
#include "foldwise/core/outcome.hpp"

namespace foldwise::detail {

/// Accumulates a Scaling. Each mean is kept as an offset from one of the column's own values, so a
/// large common offset costs no digits and a constant column has a spread of exactly zero.
class Moments {
 public:
  explicit Moments(const Data& data) : data_(&data), columns_(data.columns()) {}

  Index doubles() const { return 4 * columns_.size(); }
  double weight() const { return weight_; }
  const Matrix& x() const { return data_->x(); }

  void add(Span<Row> rows) { add({rows, x(), rows}); }
  void add(const PlacedRows& placed) {
    Block block;
    for (Index i = 0; i < placed.rows.size(); ++i) {
      const Row row = placed.rows[i];
      if (data_->weight(row) == 0) continue;
      block.rows[block.count] = placed.places[i];
      block.weight += block.weights[block.count++] = data_->weight(row);
    }
    if (block.count == 0) return;
    weight_ += block.weight;
    for (Index i = block.count; i % 8 != 0; ++i) {
      block.rows[i] = block.rows[0];
      block.weights[i] = 0;
    }
    vectorized([&]() __attribute__((always_inline)) {
      for (Index j = 0; j < columns_.size(); ++j) {
        const double* values = placed.x.data() + j * placed.x.rows();
        columns_[j].merge(data_->has_missing() ? summarize<true>(values, block)
                                               : summarize<false>(values, block));
      }
    });
  }

  void merge(const Moments& other) {
    weight_ += other.weight_;
    for (Index j = 0; j < columns_.size(); ++j) columns_[j].merge(other.columns_[j]);
  }

  Scaling scaling() const {
    require(weight_ > 0, "no training row has a positive weight");
    Scaling result{List<double>(columns_.size()), List<double>(columns_.size()), weight_,
                   data_->has_missing()};
    for (Index j = 0; j < columns_.size(); ++j) {
      result.mean[j] = columns_[j].pivot + columns_[j].offset;
      result.deviation[j] = std::sqrt(columns_[j].squares / weight_);
      require(is_finite(result.deviation[j]), "the variance of column ", j,
              " overflows; values must stay within about 1e150 of each other");
    }
    return result;
  }

 private:
  struct Block {
    Row rows[panel_rows];
    double weights[panel_rows];
    Index count = 0;
    double weight = 0;
  };

  struct Column {
    double weight = 0;  ///< Of the rows that have a value.
    double pivot = 0;
    double offset = 0;
    double squares = 0;

    /// Chan, Golub and LeVeque's pairwise update.
    void merge(const Column& other) {
      if (other.weight == 0) return;
      if (weight == 0) return void(*this = other);
      const double gap = (other.pivot - pivot) + (other.offset - offset);
      const double share = other.weight / (weight + other.weight);
      squares += other.squares + gap * gap * weight * share;
      offset += gap * share;
      weight += other.weight;
    }
  };

  template <bool Gaps>
  [[gnu::always_inline]] static Column summarize(const double* values, const Block& block) {
    Index first = 0;
    while (Gaps && first < block.count && is_nan(values[block.rows[first]])) ++first;
    if (first == block.count) return {};
    const double pivot = values[block.rows[first]];
    double shifted[panel_rows];
    double present[Gaps ? panel_rows : 1];
    Doubles sums[2] = {};
    Doubles weights[2] = {};
    for (Index i = 0; i < block.count; i += 8) {
      unrolled<2>([&](Index v) {
        Doubles value = gather_pack(values, block.rows + i + 4 * v) - Doubles::all(pivot);
        Doubles weight = Doubles::load(block.weights + i + 4 * v);
        if constexpr (Gaps) {
          weight = select(gaps_in(value), Doubles{}, weight);
          value = zero_gaps(value);
          weight.store(present + i + 4 * v);
          weights[v] += weight;
        }
        value.store(shifted + i + 4 * v);
        sums[v] = mul_add(weight, value, sums[v]);
      });
    }
    const double weight = Gaps ? (weights[0] + weights[1]).sum() : block.weight;
    const double offset = (sums[0] + sums[1]).sum() / weight;
    Doubles squares[2] = {};
    for (Index i = 0; i < block.count; i += 8) {
      unrolled<2>([&](Index v) {
        const Doubles away = Doubles::load(shifted + i + 4 * v) - Doubles::all(offset);
        const Doubles counted = Doubles::load((Gaps ? present : block.weights) + i + 4 * v);
        squares[v] = mul_add(counted * away, away, squares[v]);
      });
    }
    return {weight, pivot, offset, (squares[0] + squares[1]).sum()};
  }

  const Data* data_;
  List<Column> columns_;
  double weight_ = 0;
};

inline Scaling scaling_of(const Data& data, Span<Row> rows, const Executor& executor) {
  return sum_rows(rows, Moments(data), executor).scaling();
}

/// Calls visit(split, the scaling of its training rows), perhaps at once. A throw fails the split.
template <std::invocable<Index, Scaling> Visit>
void for_each_scaling(const Data& data, const Plan& plan, const Executor& executor,
                      Outcome& outcome, const Visit& visit) {
  const List<Index> slots = sequence(outcome.slots());
  for_each_training_sum(plan, Moments(data), executor, [&](Index split, const Moments& moments) {
    outcome.attempt(slots, split, [&] { visit(split, moments.scaling()); });
  });
}

}  // namespace foldwise::detail
