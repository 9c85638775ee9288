#pragma once

#include <memory>
#include <utility>

#include "foldwise/core/model.hpp"
#include "foldwise/estimators/knn/euclidean_space.hpp"
#include "foldwise/estimators/knn/poll.hpp"

namespace foldwise {

template <DistancePolicy Distance, Task T>
class KnnModel : public Predictor<T> {
  using Space = detail::knn::Space<Distance>;

 public:
  static constexpr Outputs gives{.probabilities = true};

  KnnModel(const Data& data, std::shared_ptr<const detail::knn::Training<Space>> training, Index k,
           Vote vote)
      : Predictor<T>(data, gives),
        data_(data),
        training_(std::move(training)),
        k_(k),
        vote_(vote) {}

  Index k() const { return k_; }

  void fill(const Matrix& x, Predictions& out, Index first) const override {
    using namespace detail::knn;
    const Points<> points(x);
    List<Query<Space>> queries(x.rows());
    for (Index i = 0; i < x.rows(); ++i)
      queries[i] = {points[i], training_.get(), -1, k_, first + i};
    const Voter voter = Voter::of(k_, vote_, out);
    training_->space->search(queries, Poll<Space>(data_, {&voter, 1}), Executor());
  }

 private:
  Data data_;
  std::shared_ptr<const detail::knn::Training<Space>> training_;
  Index k_ = 1;
  Vote vote_ = Vote::uniform;
};

}  // namespace foldwise
