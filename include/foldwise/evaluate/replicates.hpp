#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "foldwise/core/any_estimator.hpp"
#include "foldwise/core/coefficients.hpp"
#include "foldwise/evaluate/engine.hpp"

// A statistic, or a model's coefficients, on the training rows of each split of a plan.
namespace foldwise {

/// What a statistic may return: a number, a vector, or a vector with names.
template <class V>
concept StatisticValue = std::is_arithmetic_v<V> || PerRow<V> || std::same_as<V, NamedValues>;

template <class S, class Input>
concept StatisticOf =
    std::invocable<const S&, const Input&> &&
    StatisticValue<std::remove_cvref_t<std::invoke_result_t<const S&, const Input&>>>;

/// An estimator whose models have `coefficients()`, or may turn out to at run time.
template <class E, class T>
concept GivesCoefficients =
    Estimator<E, T> && (std::derived_from<ModelOf<E, T>, AnyModel<T>> ||
                        std::derived_from<ModelOf<E, T>, detail::Wrapper> ||
                        requires(const ModelOf<E, T>& model) { model.coefficients(); });

namespace detail {

template <StatisticValue V>
NamedValues named_values(const V& value, std::string_view name) {
  if constexpr (std::same_as<V, NamedValues>) {
    require(value.names.size() == value.values.size(), name, ": there are ", value.names.size(),
            " names for ", value.values.size(), " values, but each needs one");
    return value;
  } else if constexpr (std::is_arithmetic_v<V>) {
    return {{std::string(name)}, Vector::Constant(1, static_cast<double>(value))};
  } else if constexpr (EigenDense<V>) {
    const Matrix plain = to_matrix(value);
    return named_values(List<double>(plain.data(), plain.data() + plain.size()), name);
  } else {
    return {map(sequence(std::ssize(value)), [&](Index j) { return text(name, "[", j, "]"); }),
            to_vector(value)};
  }
}

/// Looks behind pipelines and erased types.
template <Task T>
NamedValues find_coefficients(const ModelBase& model) {
  if (const auto* own = dynamic_cast<const Parametric*>(&model)) return own->named_coefficients();
  if (const auto* outer = dynamic_cast<const Wrapper*>(&model))
    return find_coefficients<T>(outer->wrapped());
  const auto* erased = dynamic_cast<const AnyModel<T>*>(&model);
  require(erased != nullptr, "the model has no coefficients; use polynomial, logistic or svm");
  return find_coefficients<T>(*erased->template as<ModelBase>());
}

template <Task T, class M>
NamedValues coefficients_of(const M& model) {
  if constexpr (std::derived_from<M, Wrapper> && requires { model.model(); }) {
    return coefficients_of<T>(model.model());
  } else if constexpr (!std::derived_from<M, Parametric> && requires { model.coefficients(); }) {
    return named_values(model.coefficients(), "coefficient");
  } else {
    return find_coefficients<T>(model);
  }
}

/// A statistic of some rows, ready to be computed again on others.
class Replicator {
 public:
  /// Calls take(split, value) for each split of a plan, unless it reports a failure.
  using Take = std::function<void(Index, const NamedValues&)>;
  using Compute = std::function<Outcome(const Plan&, const Take&)>;
  /// The changes that deleting each row makes, if there is a formula for them.
  using Shortcut = std::function<std::optional<Deletions>(Span<Row>)>;

  Replicator(const Sample& sample, Compute compute) : compute_(std::move(compute)) {
    const Outcome outcome =
        compute_(Plan::single(sample), [&](Index, const NamedValues& value) { estimate_ = value; });
    if (const Failure* failure = outcome.failure(0)) failure->raise();
    require(estimate_.values.size() > 0, "the statistic has no values, but needs at least one");
  }

  const NamedValues& estimate() const { return estimate_; }

  /// Writes split splits[i] to that row of `out`. Batches bound how many models exist at once.
  void fill(const Plan& plan, const List<Index>& splits, Matrix& out, ProgressMeter& meter,
            std::string_view noun) const {
    const Index batch =
        std::clamp<Index>((Index{1} << 20) / out.cols(), 64, plan.complementary() ? 4096 : 256);
    for (Index first = 0; first < splits.size(); first += batch) {
      const auto some = Span<Index>(splits).slice(first, std::min(batch, splits.size() - first));
      const Outcome outcome =
          compute_(plan.select(some.copy()), [&](Index i, const NamedValues& value) {
            if (value.names != estimate_.names) {
              refuse("it gave ", join(value.names, ", "), " where all rows gave ",
                     join(estimate_.names, ", "), "; the parts must not depend on the rows");
            }
            out.row(some[i]) = value.values.transpose();
          });
      if (const Failure* failure = outcome.failure(0))
        failure->raise(text("the statistic failed on ", noun, " ", some[failure->split], ": "));
      meter.advance(real(some.size()));
    }
  }

  Shortcut shortcut = nullptr;

 private:
  Compute compute_;
  NamedValues estimate_;
};

template <Task T, StatisticOf<Dataset<T>> S>
Replicator replicator_of_statistic(const S& statistic, const Dataset<T>& data, const Sample& sample,
                                   const Executor& executor) {
  return {sample, [&statistic, data, executor](const Plan& plan, const Replicator::Take& take) {
            const Work work = [&](const Plan&, Outcome& outcome) {
              outcome.for_each_split(executor, [&](Index split) {
                // The value may be an Eigen expression that refers to the rows.
                const Dataset<T> rows = data.subset(plan.train(split));
                take(split, named_values(statistic(rows), "statistic"));
              });
            };
            const Prepared prepared{work, {Outputs{}}, 0, executor};
            return run(prepared, plan, prepared.request());
          }};
}

/// The formula of the estimator's own model. A search or a pipeline around it would have to be
/// repeated for each deletion, so only an erased type is looked behind.
template <Task T>
std::optional<Deletions> deletions_of(const ModelBase& model, const Data& data, Span<Row> rows,
                                      const Executor& executor) {
  if (typeid(model) == typeid(AnyModel<T>)) {
    const auto& erased = static_cast<const AnyModel<T>&>(model);
    return deletions_of<T>(*erased.template as<ModelBase>(), data, rows, executor);
  }
  const auto* own = dynamic_cast<const Parametric*>(&model);
  return own != nullptr ? own->deletions(data, rows, executor) : std::nullopt;
}

template <Task T, GivesCoefficients<T> E>
Replicator replicator_of_coefficients(const E& estimator, const Dataset<T>& data,
                                      const Sample& sample, Demand demand,
                                      const Executor& executor) {
  const auto prepared = Prepared::of(Span<E>(&estimator, 1), Job<T>{data, executor, demand});
  const auto whole = std::make_shared<ModelPointer>();
  Replicator replicator(sample, [prepared, whole](const Plan& plan, const Replicator::Take& take) {
    Outcome outcome = run(prepared, plan, prepared.request({}, true));
    if (!*whole) *whole = outcome.model(0, 0);  // The first call is on all rows.
    outcome.for_each_split(prepared.executor, [&](Index split) {
      if (outcome.failed(0, split)) return;
      take(split, coefficients_of<T>(static_cast<const ModelOf<E, T>&>(*outcome.model(0, split))));
    });
    return outcome;
  });
  replicator.shortcut = [model = *whole, data, executor](Span<Row> rows) {
    return deletions_of<T>(*model, data, rows, executor);
  };
  return replicator;
}

/// Plain values as a statistic sees them: a Vector, or a Matrix with a row per case.
template <class X>
struct PlainValues {
  using type = Vector;
};
template <EigenDense X>
  requires(X::ColsAtCompileTime != 1)
struct PlainValues<X> {
  using type = Matrix;
};

/// Calls use(a statistic of datasets, the values as a dataset).
template <PerRow X, class S, class Use>
auto on_plain_values(const S& statistic, const X& values, const Use& use) {
  constexpr bool table = std::same_as<typename PlainValues<X>::type, Matrix>;
  const auto of_rows = [&](const Dataset<Regression>& rows) {
    if constexpr (table) {
      return named_values(statistic(rows.x()), "statistic");
    } else {
      return named_values(statistic(Vector(rows.x().col(0))), "statistic");
    }
  };
  if constexpr (table) {
    return use(of_rows, regression(values, Vector::Zero(values.rows())));
  } else {
    return use(of_rows, regression(to_vector(values), Vector::Zero(std::ssize(values))));
  }
}

}  // namespace detail
}  // namespace foldwise
