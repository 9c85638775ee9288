#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "foldwise/core/concepts.hpp"

namespace foldwise {
namespace detail {

/// Holds a model that UserModel cannot derive from.
template <class M>
struct Held {
  M held;
};

template <class M>
using UserBase =
    std::conditional_t<std::is_final_v<M> || std::derived_from<M, ModelBase>, Held<M>, M>;

/// What a classifier of type M gives besides classes. Ours say so; a user's shows by its members.
template <class M>
constexpr Outputs given_by() {
  if constexpr (std::derived_from<M, ModelBase>) {
    return M::gives;
  } else {
    return {GivesProbabilities<M>, GivesMargins<M>, false};
  }
}

/// Whether a model of type M has a likelihood. Ours say so; a user's has `evidence(training)`.
template <class M, class T>
constexpr bool weighs_evidence() {
  if constexpr (std::derived_from<M, ModelBase>) {
    return M::has_evidence;
  } else {
    return requires(const M& model, const Dataset<T>& training) {
      { model.evidence(training) } -> std::same_as<Evidence>;
    };
  }
}

}  // namespace detail

/// A user's model, with its own members, made to check its output and answer in the user's labels.
template <class M, Task T>
class UserModel : public detail::UserBase<M>, public Predictor<T> {
 public:
  using Predictor<T>::predict;
  using Predictor<T>::probabilities;
  using Predictor<T>::margins;
  using Predictor<T>::schema;

  static constexpr Outputs gives = detail::given_by<M>();
  static constexpr bool has_evidence = detail::weighs_evidence<M, T>();

  UserModel(M model, const Data& data, Span<Row> train, Outputs outputs, bool takes_turns)
      : detail::UserBase<M>(std::move(model)),
        Predictor<T>(data, outputs),
        takes_turns_(takes_turns) {
    if (data.classes() == 0 || !(GivesProbabilities<M> || GivesMargins<M>)) return;
    List<char> seen(data.classes(), 0);
    for (const Row row : train) seen[data.class_of(row)] = 1;
    for (Index k = 0; k < seen.size(); ++k) {
      if (seen[k] != 0) trained_classes_.push_back(k);
    }
  }

  /// The model as the user's `fit` returned it.
  const M& unwrapped() const {
    if constexpr (std::same_as<detail::UserBase<M>, M>) {
      return *this;
    } else {
      return this->held;
    }
  }

  void fill(const Matrix& x, Predictions& out, Index first) const final {
    const detail::Turn turn(takes_turns_);
    const M& model = unwrapped();
    store(model.predict(x), x.rows(), out.values.data() + first);
    if constexpr (GivesProbabilities<M>) {
      if (out.has_probabilities()) {
        spread(model.probabilities(x), x.rows(), 0, "probabilities", out.probabilities, first);
        check_shares({out.probabilities_of(first), x.rows() * schema().classes()});
      }
    }
    if constexpr (GivesMargins<M>) {
      if (out.has_margins()) {
        spread(model.margins(x), x.rows(), -detail::infinity, "margins", out.margins, first);
      }
    }
  }

  Evidence evidence(const Dataset<T>& training) const final {
    if constexpr (has_evidence) {
      const detail::Turn turn(takes_turns_);
      return unwrapped().evidence(training.with_plain_labels());
    } else {
      return Predictor<T>::evidence(training);
    }
  }

 private:
  static void check_rows(Index given, Index asked, std::string_view what) {
    if (given != asked) throw FitError(detail::text(what, " gave ", given, " rows for ", asked));
  }

  template <PerRow Values>
  void store(const Values& values, Index rows, double* out) const {
    if constexpr (!std::same_as<Values, Vector> && !std::same_as<Values, IntVector>) {
      store(detail::to_vector(values), rows, out);
    } else {
      check_rows(values.size(), rows, "predict");
      const Index classes = schema().classes();
      for (Index i = 0; i < rows; ++i) {
        const double value = out[i] = values[i];
        if (!detail::is_finite(value)) throw FitError(detail::text("predict gave ", value));
        if (classes > 0 && (value < 0 || value >= detail::real(classes))) {
          throw FitError(detail::text("predict gave the class ", value, ", but classes are 0 to ",
                                      classes - 1));
        }
      }
    }
  }

  /// A sum of shares in float may pass 1 by its rounding.
  static void check_shares(Span<double> shares) {
    for (const double share : shares) {
      if (share >= 0 && share <= 1 + 1e-6) continue;
      throw FitError(detail::text("probabilities gave ", share, ", but each must be 0 to 1"));
    }
  }

  /// Copies a column per class. A model that never saw a class may leave its column out.
  void spread(const Matrix& given, Index rows, double absent, std::string_view what, RowMatrix& out,
              Index first) const {
    check_rows(given.rows(), rows, what);
    if (std::any_of(given.data(), given.data() + given.size(), detail::is_nan)) {
      throw FitError(detail::text(what, " gave NaN"));
    }
    const List<Index>& trained = trained_classes_;
    auto block = out.middleRows(first, rows);
    block.setConstant(absent);
    if (given.cols() == out.cols() || (out.cols() > 1 && given.cols() == trained.back() + 1)) {
      block.leftCols(given.cols()) = given;
    } else if (out.cols() > 1 && given.cols() == trained.size()) {
      for (Index k = 0; k < trained.size(); ++k) block.col(trained[k]) = given.col(k);
    } else if (absent < 0 && given.cols() == 1 && trained.size() == 2) {
      block.col(trained[0]) = -given.col(0) / 2;
      block.col(trained[1]) = given.col(0) / 2;
    } else {
      throw FitError(
          detail::text(what, " gave ", given.cols(), " columns, but ", out.cols(), " are needed"));
    }
  }

  List<Index> trained_classes_;
  bool takes_turns_;
};

namespace detail {

template <class E, class T>
struct ModelTypeOf {
  using type = UserModel<FitResult<E, T>, T>;
};

template <class E, class T>
  requires NativeEstimator<E, T>
struct ModelTypeOf<E, T> {
  using type = typename E::template Fitted<T>;
};

/// What an estimator's models give. One that knows only at run time says so with `outputs(task)`.
template <Task T, class E>
Outputs declared_outputs(const E& estimator) {
  if constexpr (std::same_as<T, Regression>) {
    return {};
  } else if constexpr (requires { estimator.outputs(T{}); }) {
    return estimator.outputs(T{});
  } else {
    return ModelTypeOf<E, T>::type::gives;
  }
}

}  // namespace detail
}  // namespace foldwise
