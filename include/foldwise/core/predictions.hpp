#pragma once

#include <algorithm>

#include "foldwise/core/schema.hpp"
#include "foldwise/core/types.hpp"

namespace foldwise {

/// What a classifier gives besides its classes, or what a metric needs of it.
struct Outputs {
  bool probabilities = false;
  bool margins = false;
  bool log_odds = false;  ///< The margins are log-odds, which keep what a probability rounds away.

  static constexpr Outputs all() { return {true, true, true}; }
  friend constexpr Outputs operator&(Outputs a, Outputs b) {
    return {a.probabilities && b.probabilities, a.margins && b.margins, a.log_odds && b.log_odds};
  }
};

namespace detail {

/// The class with the largest share, and the first of those equal to rounding.
inline Index likeliest(const double* shares, Index classes) {
  Index best = 0;
  for (Index k = 1; k < classes; ++k) {
    if (shares[k] > shares[best] * (1 + 1e-12)) best = k;
  }
  return best;
}

}  // namespace detail

/// Predictions, a row per case.
struct Predictions {
  Vector values;            ///< Numbers, or classes 0..K-1.
  RowMatrix probabilities;  ///< A column per class, or none.
  RowMatrix margins;        ///< A column per class (one in all for two classes), or none.
  bool log_odds = false;

  Predictions() = default;
  Predictions(Index rows, Index classes, Outputs outputs)
      : values(rows),
        probabilities(rows, outputs.probabilities ? classes : 0),
        margins(rows, outputs.margins ? margin_columns(classes) : 0),
        log_odds(outputs.log_odds) {}

  static Index margin_columns(Index classes) { return classes == 2 ? 1 : classes; }

  /// How many numbers a row takes.
  static Index width(Index classes, Outputs outputs) {
    return 1 + (outputs.probabilities ? classes : 0) +
           (outputs.margins ? margin_columns(classes) : 0);
  }

  Index rows() const { return values.size(); }
  bool has_probabilities() const { return probabilities.cols() > 0; }
  bool has_margins() const { return margins.cols() > 0; }
  Outputs outputs() const { return {has_probabilities(), has_margins(), log_odds}; }

  double* probabilities_of(Index row) { return probabilities.data() + row * probabilities.cols(); }
  const double* probabilities_of(Index row) const {
    return probabilities.data() + row * probabilities.cols();
  }
  double* margins_of(Index row) { return margins.data() + row * margins.cols(); }
  const double* margins_of(Index row) const { return margins.data() + row * margins.cols(); }

  /// Sets a row from a mean target, or from a probability per class.
  void set_from_means(Index row, Span<double> means) {
    values[row] =
        means.size() == 1 ? means[0] : detail::real(detail::likeliest(means.data(), means.size()));
    std::copy_n(means.data(), probabilities.cols(), probabilities_of(row));
  }

  /// Copies `count` rows of `source`, which has at least these outputs, from `from` to `to`.
  void copy_rows(Index to, const Predictions& source, Index from, Index count) {
    std::copy_n(source.values.data() + from, count, values.data() + to);
    std::copy_n(source.probabilities_of(from), count * probabilities.cols(), probabilities_of(to));
    std::copy_n(source.margins_of(from), count * margins.cols(), margins_of(to));
  }
};

namespace detail {

/// Predicted or true values as the user knows them: numbers as they are, classes as their labels.
template <Task T>
typename T::Target to_target(const double* values, Index count, const Schema& schema) {
  typename T::Target target(count);
  for (Index i = 0; i < count; ++i) {
    if constexpr (std::same_as<T, Regression>) {
      target[i] = values[i];
    } else {
      target[i] = schema.labels[static_cast<Index>(values[i])];
    }
  }
  return target;
}

}  // namespace detail
}  // namespace foldwise
