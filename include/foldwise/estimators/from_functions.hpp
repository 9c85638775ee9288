#pragma once

#include <concepts>
#include <string>
#include <type_traits>

#include "foldwise/core/types.hpp"

namespace foldwise {

/// An estimator made of two functions: fit(x, y), fit(x, y, w) or fit(data) returns any state, and
/// predict(state, x) returns numbers or classes.
template <class Fit, class Predict>
struct FromFunctions {
  Fit fit_function;
  Predict predict_function;
  std::string label = "estimator";  ///< What results and errors call it.
  bool thread_safe = true;          ///< If not, the functions are called one at a time.

  template <class State>
  struct Model {
    State state;
    Predict predict_function;

    auto predict(const Matrix& x) const
      requires std::invocable<const Predict&, const State&, const Matrix&>
    {
      return predict_function(state, x);
    }
  };

  const std::string& name() const { return label; }

  template <class... Input>
    requires std::invocable<const Fit&, const Input&...>
  Model<std::decay_t<std::invoke_result_t<const Fit&, const Input&...>>> fit(
      const Input&... input) const {
    return {fit_function(input...), predict_function};
  }
};

template <class Fit, class Predict, class... More>
FromFunctions(Fit, Predict, More...) -> FromFunctions<Fit, Predict>;

}  // namespace foldwise
