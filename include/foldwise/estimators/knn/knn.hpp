#pragma once

#include <string>
#include <type_traits>

#include "foldwise/core/grouped_work.hpp"
#include "foldwise/core/prepare.hpp"
#include "foldwise/estimators/knn/work.hpp"

namespace foldwise {

/// Exact k nearest neighbours, for classes or numbers. Copies count toward k, and weights scale
/// votes. Rows tied at the kth distance share the place, so the order of the rows never matters.
template <DistancePolicy Distance>
struct BasicKnn {
  Index k = 5;  ///< From 1 to the number of training rows.
  Vote vote = Vote::uniform;
  Distance distance = {};

  template <Task T>
  using Fitted = KnnModel<Distance, T>;
  static constexpr bool takes_preparation = true;

  std::string name() const {
    return detail::text("knn:k=", k, detail::field_text("vote", vote, Vote::uniform));
  }

  template <class... Input>
    requires FitInput<BasicKnn, Input...>
  auto fit(const Input&... input) const {
    return detail::fit_input(*this, input...);
  }

  template <Task T>
  static Work share(Span<BasicKnn> candidates, const Job<T>& job) {
    using namespace detail;
    const auto prepare_group = [&](const List<Index>& group) {
      const auto voters = map(group, [&](Index i) {
        require(candidates[i].k >= 1, "Knn: k = ", candidates[i].k, ", but it must be at least 1");
        return knn::Voter{candidates[i].k, candidates[i].vote};
      });
      return make_work<knn::KnnWork<Distance, T>>(candidates[group[0]].distance, voters, job);
    };
    if constexpr (std::is_empty_v<Distance>) {
      return prepare_group(sequence(candidates.size()));
    } else {
      const auto same = [&](Index a, Index b) {
        return known_equal(candidates[a].distance, candidates[b].distance);
      };
      return grouped_work(candidates.size(), job.executor, same, prepare_group);
    }
  }
};

using Knn = BasicKnn<Euclidean>;

}  // namespace foldwise
