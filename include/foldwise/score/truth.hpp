#pragma once

#include <memory>
#include <utility>

#include "foldwise/core/plan.hpp"
#include "foldwise/score/scorer.hpp"
#include "foldwise/score/summary.hpp"

namespace foldwise::detail {

/// The targets and weights of a plan's test rows, laid out like its predictions. It scores them.
class Truth {
 public:
  Truth(const Data& data, Plan plan)
      : plan_(std::move(plan)),
        schema_(data.shared_schema()),
        values_(gather(data.target(), plan_.test_rows())),
        weights_(data.has_weights() ? values_.size() : 0),
        row_per_split_(!data.has_weights() && plan_.single_rows()) {
    for (Index i = 0; i < weights_.size(); ++i) weights_[i] = data.weight(plan_.test_rows()[i]);
  }

  const Plan& plan() const { return plan_; }

  Scored beside(const Predictions& predictions) const {
    return {predictions, values_.data(), weights_.size() > 0 ? weights_.data() : nullptr, *schema_};
  }

  /// A summary with only its `splits` and, if `pool`, its `pooled`.
  Summary score(const Predictions& predictions, const Scorer& scorer, bool pool) const {
    const Scored all = beside(predictions);
    Summary summary{.metric = scorer.name()};
    Vector row_values = scorer.by_row() ? scorer.of_each_row(all) : Vector();
    if (scorer.by_row() && row_per_split_ && !scorer.finishes()) {
      if (pool) summary.pooled = scorer.of_row_values(all, row_values.data()).value;
      summary.splits = std::move(row_values);
      return summary;
    }
    const auto score_rows = [&](Index first, Index last) {
      const Scored rows = all.slice(first, last - first);
      return scorer.by_row() ? scorer.of_row_values(rows, row_values.data() + first) : scorer(rows);
    };
    summary.splits.resize(plan_.size());
    bool poolable = true;
    for (Index split = 0; split < plan_.size(); ++split) {
      const Score score = score_rows(plan_.offset(split), plan_.offset(split + 1));
      summary.splits[split] = score.value;
      if (score.defined()) continue;
      if (summary.why_undefined.empty()) summary.why_undefined = score.why;
      if (score.why != Scorer::no_rows && !scorer.unpoolable().empty()) poolable = false;
    }
    if (pool) {
      const Score pooled =
          poolable ? score_rows(0, all.size()) : Score::undefined(scorer.unpoolable());
      summary.pooled = pooled.value;
      summary.why_no_pooled = pooled.why;
    }
    return summary;
  }

 private:
  Plan plan_;
  std::shared_ptr<const Schema> schema_;
  Vector values_;
  Vector weights_;
  bool row_per_split_;
};

}  // namespace foldwise::detail
