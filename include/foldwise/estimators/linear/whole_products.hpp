#pragma once

#include <algorithm>
#include <cmath>

#include "foldwise/estimators/linear/wide_rows.hpp"

namespace foldwise::detail {

/// The products of all the rows of wide data. A split that keeps their centre has the same ones,
/// but for its own units. Those differ so little that what they add can be summed in float.
template <class Dense = Matrix>
class WholeProducts {
 public:
  /// Without `rescaled`, every split has the same units.
  WholeProducts(const WideRows<Dense>& rows, bool rescaled, const Executor& executor)
      : rows_(rows.rows().copy()),
        units_(rows.units()),
        products_(rows.size(), rows.size()),
        rounded_(rows.size(), rescaled ? rows.columns() : 0) {
    for (Index i = 0; i < rows.size(); ++i) products_.fill(i, 0);
    rows.add_products(products_.all(), executor);
    units_.load(rows.x(), rows_, rounded_.all());
  }

  const List<double>& centre() const { return units_.mean; }

  /// Whether this is quicker than the products of so many rows alone.
  bool pays(Index rows) const { return rounded_.columns() == 0 || 4 * rows > 3 * rows_.size(); }

  /// Writes the lower triangle of XXᵀ for some of the rows, which have centre(). Returns how far
  /// rounding may have moved an entry.
  double write(const WideRows<Dense>& some, Columns out) const {
    const PanelOf<float> changes(rows_.size(), rows_.size() + 1);
    for (Index i = 0; i < changes.columns(); ++i) changes.fill(i, 0);
    float* sizes = changes[rows_.size()];
    add_changes(some.units(), changes.slice(0, rows_.size()), sizes);
    const auto places = map(some.rows(), [&](Row row) {
      return std::lower_bound(rows_.begin(), rows_.end(), row) - rows_.begin();
    });
    double error = 0;
    for (Index k = 0; k < places.size(); ++k) {
      const Index j = places[k];
      for (Index i = k; i < places.size(); ++i)
        out[k][i] = products_[j][places[i]] + changes[j][places[i]];
      error = std::max(error, 2e-7 * sizes[j] + 1e-15 * products_[j][j]);
    }
    return error;
  }

 private:
  /// Adds to `sizes` those of the terms on the diagonal.
  void add_changes(const Scaling& units, ColumnsOf<float> changes, float* sizes) const {
    constexpr Index most = 96;
    const PanelOf<float> scaled(rows_.size(), most);
    for (Index first = 0; first < rounded_.columns(); first += most) {
      const auto slab = rounded_.slice(first, std::min(most, rounded_.columns() - first));
      vectorized([&, to = scaled.all(), from = slab]() __attribute__((always_inline)) {
        for (Index j = 0; j < from.count; ++j) {
          const double ratio = square(units_.deviation[first + j] / units.deviation[first + j]);
          const Floats change = Floats::all(static_cast<float>(std::min(ratio, 1e20) - 1));
          for (Index i = 0; i < from.height; i += Floats::size) {
            const Floats values = Floats::load(from[j] + i);
            (change * values).store(to[j] + i);
            (Floats::load(sizes + i) + abs(change * values * values)).store(sizes + i);
          }
        }
      });
      Prefetch none;
      outer_products<float>(slab.rows(0, round_up(rows_.size(), Floats::size)),
                            {scaled[0], scaled.all().stride, 1}, changes, Into::add_lower, none);
    }
  }

  Sample rows_;
  Scaling units_;
  Panel products_;
  PanelOf<float> rounded_;
};

}  // namespace foldwise::detail
