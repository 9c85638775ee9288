#pragma once

#include <cmath>
#include <concepts>
#include <memory>

#include "foldwise/check/sharing_checks.hpp"
#include "foldwise/core/random.hpp"
#include "foldwise/evaluate/grid.hpp"
#include "foldwise/preprocess/transformer.hpp"

namespace foldwise {

/// The optional last argument of check_estimator.
struct Checks {
  /// How far two routes to one answer may differ, as a share of the answers' range. The default
  /// suits an iterative solver; a direct method should pass at 1e-8.
  double tolerance = 1e-3;
};

namespace detail {

/// Sixty rows of three positive columns, and a noisy target or two classes that overlap.
template <Task T>
Dataset<T> made_up_rows() {
  Random random(1);
  Matrix x(60, 3);
  typename T::Target y(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < x.cols(); ++j) x(i, j) = 1 + real(j + 1) * random.uniform();
    const double value = 2 * x(i, 0) - x(i, 1) + random.uniform();
    y[i] =
        static_cast<ValueOf<typename T::Target>>(std::same_as<T, Regression> ? value : value > 1.5);
  }
  return as_dataset(x, y);
}

template <Task T, Estimator<T> E>
ModelPointer fit_in_place(const E& estimator, const Dataset<T>& data) {
  if constexpr (NativeEstimator<E, T>) {
    return share_value(foldwise::fit(estimator, data, {.threads = 1}));
  } else {
    // foldwise::fit would fit a copy, and so hide what a mutable member keeps.
    require_columns_taken(estimator, data);
    require_weights_taken(estimator, data);
    const Turn turn(!is_thread_safe(estimator));
    return std::make_shared<const ModelOf<E, T>>(
        call_fit(estimator, data.with_plain_labels()), data, data.all_rows(),
        declared_outputs<T>(estimator), !is_thread_safe(estimator));
  }
}

template <Task T, class E>
Examined<T> examine(const E& original) {
  const auto fresh = [&original]() -> typename Examined<T>::Fit {
    return [copy = original](const Dataset<T>& data) -> typename Examined<T>::Apply {
      if constexpr (Estimator<E, T>) {
        return [model = fit_in_place(copy, data)](const Matrix& x) {
          Predictions made(x.rows(), model->schema().classes(), model->outputs());
          model->fill(x, made, 0);
          return side_by_side(made);
        };
      } else {
        return [model = share_value(fit_step(copy, data.with_plain_labels()))](const Matrix& x) {
          return transform_rows(*model, x);
        };
      }
    };
  };
  return {fresh, Estimator<E, T> || HasConstFit<E, T>};
}

template <Task T>
void check_probabilities(const Examined<T>& examined, const Dataset<T>& data) {
  const Matrix given = examined.answers(data, data.x());
  for (Index row = 0; row < given.rows(); ++row) {
    double sum = 0;
    for (Index k = 0; k < data.classes(); ++k) sum += given(row, 1 + k);
    expect(std::abs(sum - 1) <= 1e-5, "those of row ", row, " sum to ", sum, ", and not to 1");
  }
}

template <Task T, Estimator<T> E>
Conformance check_candidates(const List<E>& candidates, const Dataset<T>& data,
                             const Checks& checks) {
  Conformance found;
  const auto examined = map(candidates, examine<T, E>);
  for (Index i = 0; i < candidates.size(); ++i) {
    if (!check_fits(examined[i], data, checks.tolerance, found)) return found;
    if (!declared_outputs<T>(candidates[i]).probabilities) continue;
    run_check(found, "probabilities", [&] { check_probabilities(examined[i], data); });
  }
  const auto prepare_all = [&](const Job<T>& job) {
    return Prepared::of(Span<E>(candidates), job);
  };
  const SharingChecks<T> sharing(examined, prepare_all);
  run_check(found, "sharing", [&] {
    sharing.check_against_fits(data, checks.tolerance);
    for (const Examined<T>& each : examined) {
      if (!takes_weights(each, data)) return;
    }
    sharing.check_against_fits(data.with_weights(lopsided_weights(data)), checks.tolerance);
  });
  if (found.passed()) run_check(found, "threads", [&] { sharing.check_threads(data); });
  return found;
}

template <Task T, Transformer<T> S>
Conformance check_step(const S& step, const Dataset<T>& data, const Checks& checks) {
  Conformance found;
  const Examined<T> examined = examine<T>(step);
  if (!check_fits(examined, data, checks.tolerance, found)) return found;
  run_check(found, "shapes", [&] { transformed(fit_step(step, data), data); });
  run_check(found, "row_wise", [&] {
    if (!RowWise<S>) return;
    const auto from = [&](Row first) {
      return examined.answers(data.subset(every_other_row(data, first)), data.x());
    };
    expect(disagreement(from(0), from(1)) == 0,
           "the step learns from its rows, so row_wise = true lets held-out rows leak");
  });
  return found;
}

template <class E, class T>
inline constexpr bool is_grid_for = false;
template <class E, class T>
inline constexpr bool is_grid_for<Grid<E>, T> = Estimator<E, T>;

/// Asking whether an estimator for the other task is a Transformer would compile its fit.
template <class E, class T>
concept MeantAsStep = !Estimator<E, OtherTask<T>> && Transformer<E, T>;

}  // namespace detail

/// Tries an estimator, a Grid of them or a transformer on `data`, and reports each way in which it
/// breaks the rules that foldwise relies on. It makes about a hundred fits of each candidate.
template <Task T, class E>
Conformance check_estimator(const E& examined, const Dataset<T>& data, const Checks& checks = {}) {
  detail::require(checks.tolerance >= 0, "check_estimator: tolerance = ", checks.tolerance,
                  ", but it must not be negative");
  detail::require(data.rows() >= 20, "check_estimator: the data has ", data.rows(),
                  " rows, but the checks need 20");
  if constexpr (detail::is_grid_for<E, T>) {
    return detail::check_candidates(examined.candidates(), data, checks);
  } else if constexpr (Estimator<E, T>) {
    // Two, so that a hook which answers only its first slot shows.
    return detail::check_candidates(List<E>(2, examined), data, checks);
  } else if constexpr (detail::MeantAsStep<E, T>) {
    return detail::check_step(examined, data, checks);
  } else {
    throw detail::Mistake<E, T>();
  }
}

/// The same on made-up rows: an estimator for each task that it suits, and a transformer for
/// regression.
template <class E>
Conformance check_estimator(const E& examined, const Checks& checks = {}) {
  using namespace detail;
  constexpr bool classes = Estimator<E, Classification> || is_grid_for<E, Classification>;
  Conformance found;
  if constexpr (!classes || Estimator<E, Regression> || is_grid_for<E, Regression>) {
    found = check_estimator(examined, made_up_rows<Regression>(), checks);
  }
  if constexpr (classes) {
    if (found.passed()) found = check_estimator(examined, made_up_rows<Classification>(), checks);
  }
  return found;
}

}  // namespace foldwise
