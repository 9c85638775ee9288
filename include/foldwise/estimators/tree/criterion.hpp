#pragma once

#include <cmath>
#include <concepts>
#include <string_view>

#include "foldwise/core/list.hpp"

namespace foldwise {

/// The built-in measures of how mixed a node is.
enum class Impurity {
  automatic,  ///< Gini for classes, squared error for numbers.
  gini,
  entropy,  ///< In bits.
  squared_error,
};

inline std::string_view to_string(Impurity impurity) {
  constexpr std::string_view names[] = {"automatic", "gini", "entropy", "squared_error"};
  return names[static_cast<int>(impurity)];
}

/// A user's impurity for classes: a function of the classes' shares, 0 for a pure node.
template <class C>
concept ClassImpurity = std::is_invocable_r_v<double, const C&, Span<double>>;

template <class C>
concept TreeCriterion = std::same_as<C, Impurity> || ClassImpurity<C>;

namespace detail {

template <TreeCriterion C>
bool is_quadratic(const C& criterion) {
  if constexpr (std::same_as<C, Impurity>) {
    return criterion != Impurity::entropy;
  } else {
    return false;
  }
}

template <TreeCriterion C>
double impurity_of(const C& criterion, Span<double> shares) {
  if constexpr (std::same_as<C, Impurity>) {
    double sum = 0;
    if (criterion == Impurity::entropy) {
      for (const double share : shares) sum -= share > 0 ? share * std::log2(share) : 0;
    } else {
      for (const double share : shares) sum += share * (1 - share);
    }
    return sum;
  } else {
    return criterion(shares);
  }
}

}  // namespace detail
}  // namespace foldwise
