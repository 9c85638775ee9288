#pragma once

#include <memory>
#include <utility>

#include "foldwise/core/user_model.hpp"

namespace foldwise::detail {

/// What fit(x, y) and fit(x, y, w) need of a subset. A whole Dataset would cost more than a quick
/// fit on few rows.
template <Task T>
class CopiedRows {
 public:
  CopiedRows(const Data& data, Span<Row> rows)
      : x_(gather(data.x(), rows)), y_(rows.size()), weights_(data.has_weights() ? y_.size() : 0) {
    require(!rows.empty(), "the split has no training row, but it needs at least one");
    const double* target = data.target().data();
    for (Index i = 0; i < y_.size(); ++i) y_[i] = static_cast<ValueOf<Target>>(target[rows[i]]);
    for (Index i = 0; i < weights_.size(); ++i) weights_[i] = data.weight(rows[i]);
  }

  using Target = typename T::Target;
  const Matrix& x() const { return x_; }
  const Target& y() const { return y_; }
  bool has_weights() const { return weights_.size() > 0; }
  Vector weights() const { return has_weights() ? weights_ : Vector(Vector::Ones(y_.size())); }

 private:
  Matrix x_;
  Target y_;
  Vector weights_;
};

template <class E, Task T>
void require_weights_taken(const E& estimator, const Dataset<T>& data) {
  if (!data.has_weights() || FitsDataset<E, T> || FitsWeighted<E, T>) return;
  refuse(name_of(estimator),
         ": the data has weights, but the estimator cannot take them; give it fit(x, y, w)");
}

/// The work of an estimator without a hook: copy each training set, and fit every candidate on it.
template <class E, Task T>
class PlainFits {
 public:
  PlainFits(Span<E> candidates, const Job<T>& job)
      : candidates_(candidates.copy()),
        job_(job),
        plain_(FitsDataset<E, T> ? job.data.with_plain_labels() : job.data) {
    require_weights_taken(candidates[0], plain_);
  }

  void answer(const Plan& plan, Outcome& outcome) const {
    outcome.for_each_split(job_.executor, [&](Index split) {
      const Sample train = plan.train(split);
      const auto training = copy_of(train);
      const Matrix test = gather(plain_.x(), plan.test(split));
      job_.executor.for_each(outcome.slots(), [&](Index slot) {
        outcome.attempt(slot, split, [&] {
          const E& estimator = candidates_[outcome.candidate(slot)];
          const bool takes_turns = !is_thread_safe(estimator);
          const Turn turn(takes_turns);
          Model model(call_fit(estimator, training), job_.data, train,
                      declared_outputs<T>(estimator), takes_turns);
          if (test.rows() > 0) model.fill(test, outcome.predictions(slot), plan.offset(split));
          if (!outcome.wants_models()) return;
          outcome.keep(slot, split, std::make_shared<const Model>(std::move(model)));
        });
      });
    });
  }

 private:
  using Model = UserModel<FitResult<E, T>, T>;

  auto copy_of(Span<Row> rows) const {
    if constexpr (FitsDataset<E, T>) {
      return plain_.subset(rows);
    } else {
      return CopiedRows<T>(plain_, rows);
    }
  }

  List<E> candidates_;
  Job<T> job_;
  Dataset<T> plain_;
};

}  // namespace foldwise::detail
