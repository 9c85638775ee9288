#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "foldwise/core/job.hpp"
#include "foldwise/estimators/linear/guide_maker.hpp"
#include "foldwise/estimators/linear/guide_schedule.hpp"
#include "foldwise/estimators/linear/logistic_path.hpp"
#include "foldwise/estimators/linear/tangent.hpp"

namespace foldwise::detail {

/// A point near the solution of all the rows for one c. Values of c may share its `at`.
template <class Dense>
struct Anchor {
  double c = 1;
  std::shared_ptr<const Evaluation<Dense>> at =
      nullptr;  ///< With its Hessian, or a bare θ for one c.
  std::shared_ptr<const Preconditioner<Dense>> factored =
      nullptr;  ///< For leave-one-out on two classes.
};

/// Training sets that are much like the whole dataset. They advance side by side, a pass over the
/// rows for them all, until each has converged on its own rows.
template <class Dense = Matrix>
class LogisticBatch {
 public:
  /// How a training set differs from the whole.
  struct Subset {
    List<float> copies = {};  ///< Of each row, and padded with zeros.
    Index left_out = 0;       ///< Rows of no copies.
    bool repeats = false;     ///< Some row has several.
  };

  /// A batch that is `guided` starts from zero, and its members share one stand-in for the Hessian.
  LogisticBatch(const Job<Classification>& job, const LogisticRows<Dense>& loss, Span<Row> rows,
                Index count, bool guided)
      : job_(&job),
        loss_(&loss),
        rows_(rows),
        hessian_cost_(loss.hessian_cost(rows.size(), count)),
        executor_(job.executor.parallel_if(loss.size() > 100)) {
    members_.reserve(count);
    if (!guided) return;
    schedule_.emplace(loss.guide_cost(rows.size(), count));
    // A Hessian of its own is then a member's last resort.
    hessian_cost_ = std::max(30.0, 2 * hessian_cost_);
  }

  void add(Subset subset, const Scaling& own) {
    const Scaling& all = loss_->basis();
    Member member{std::move(subset), new_search(*loss_, own.weight, hessian_cost_),
                  penalty_factors(all, own, job_->preparation.standardize), own.weight};
    for (Index j = 0; j < all.columns(); ++j) {
      if (all.gaps) member.fills.push_back((own.mean[j] - all.mean[j]) / all.scale(j));
      member.like_whole = member.like_whole && own.deviation[j] >= 0.7 * all.deviation[j];
    }
    if (schedule_) member.search.finish_early();
    if (member.subset.left_out == 1) {
      const List<float>& copies = member.subset.copies;
      member.left_out_row = rows_[std::ranges::find(copies, 0.0F) - copies.begin()];
      // The score then rests on one margin, whose error grows with the row's length.
      member.search.tighten(0.3 * signed_row(member.left_out_row).norm());
    }
    members_.push_back(std::move(member));
  }

  /// A θ per anchor, or fewer if the member did not converge at some.
  const List<VectorOf<Dense>>& solutions(Index member) const { return members_[member].solutions; }

  /// A fit that is ready for its exact pass waits for others to share it, even those of later c.
  void solve(const List<Anchor<Dense>>& anchors) {
    last_c_ = anchors.back().c;
    List<Fit> fits;
    List<QuasiNewton<Dense>> waiting;
    waiting.reserve(anchors.size() > 1 ? most_columns : 0);
    for (const Anchor<Dense>& anchor : anchors) {
      aim(anchor);
      c_ = anchor.c;
      if (schedule_) schedule_->next_penalty(c_ == last_c_);
      const Index first = fits.size();
      for (Member& member : members_) {
        if (member.alive) fits.push_back({&member, &member.search});
      }
      while (pass(fits, false)) {
      }
      const auto careful = [](const Fit& fit) { return fit.search->careful(); };
      if (&anchor != &anchors.back() && anchor.at && std::ranges::none_of(fits, careful) &&
          (fits.size() + members_.size()) * loss_->margins() <= most_columns) {
        for (Index i = first; i < fits.size(); ++i) {
          waiting.push_back(*fits[i].search);
          std::exchange(fits[i].search, &waiting.back())->leave();
        }
        continue;
      }
      while (pass(fits, false) || pass(fits, true)) {
      }
      for (const Fit& fit : fits) {
        fit.member->alive = fit.member->alive && fit.search->converged();
        if (fit.member->alive) fit.member->solutions.push_back(fit.search->point());
      }
      fits.clear();
      waiting.clear();
    }
  }

 private:
  /// Beyond this many margins in a pass, reading the rows is a small part of it.
  static constexpr Index most_columns = 72;

  struct Member {
    Subset subset;
    QuasiNewton<Dense> search;
    VectorOf<Dense> factors = {};
    double weight = 0;
    List<double> fills = {};
    List<VectorOf<Dense>> solutions = {};
    Row left_out_row = 0;    ///< If there is just one.
    bool like_whole = true;  ///< Its penalty is at least half that of all the rows.
    bool alive = true;

    LossQuery query(const VectorOf<Dense>& theta) const {
      return {&theta, subset.copies.data(), fills.empty() ? nullptr : fills.data()};
    }
  };

  /// A member at one c.
  struct Fit {
    Member* member = nullptr;
    QuasiNewton<Dense>* search = nullptr;
    std::optional<Tangent<Dense>> tangent = {};

    bool needs_exact() const {
      if (!tangent) return search->wants_exact();
      return search->careful() || search->wants_hessian() || !tangent->reaches(search->point());
    }
  };

  /// Without a point in the anchor, each member goes on from where it stands.
  void aim(const Anchor<Dense>& anchor) {
    const bool moved = std::exchange(anchor_, anchor.at.get()) != anchor.at.get();
    List<Member*> rest;
    for (Member& member : members_) {
      if (anchor_ && anchor_->exact) member.search.ask_for_exact();
      if (member.alive && !aim_without_one_row(member, anchor, moved)) rest.push_back(&member);
    }
    List<Evaluation<Dense>> visits;
    if (anchor_ && moved && !rest.empty()) {
      const auto query = [&](const Member* member) {
        LossQuery asked = member->query(anchor_->theta);
        asked.curvature = asked.left_out = leaves_few_out(*member);
        if (asked.left_out) asked.fills = nullptr;
        return asked;
      };
      List<LossQuery> queries = map(rest, query);
      const bool bare = !anchor_->curvature;
      const bool parts = bare && leave_each_row_out_once(rest);
      if (bare && !parts) queries.push_back({.theta = &anchor_->theta, .curvature = true});
      visits = loss_->evaluate(rows_, queries, anchor_->exact);
      if (bare) anchor_ = &(completed_ = parts ? whole_of(visits) : visits.back());
    }
    executor_.for_each(rest.size(), [&](Index i) {
      if (!visits.empty()) learn_from_anchor(*rest[i], std::move(visits[i]));
      rest[i]->search.aim(loss_->penalty(rest[i]->factors, anchor.c));
    });
  }

  bool leaves_few_out(const Member& member) const {
    return !member.subset.repeats && 3 * member.subset.left_out < rows_.size();
  }

  bool leave_each_row_out_once(const List<Member*>& members) const {
    if (!std::ranges::all_of(members,
                             [&](const Member* member) { return leaves_few_out(*member); }))
      return false;
    for (Index i = 0; i < rows_.size(); ++i) {
      float copies = 0;
      for (const Member* member : members) copies += member->subset.copies[i];
      if (copies + 1 != static_cast<float>(members.size())) return false;
    }
    return true;
  }

  /// The anchor as a member sees it, given the loss and gradient of the rows that it leaves out.
  Evaluation<Dense> anchor_without(const Member& member, double loss,
                                   const VectorOf<Dense>& gradient) const {
    // Gaps hold other values for the member, so then this is a guide but no yardstick for a step.
    return {anchor_->theta, member.fills.empty() ? anchor_->loss - loss : infinity,
            anchor_->gradient - gradient};
  }

  void learn_from_anchor(Member& member, Evaluation<Dense> at) const {
    if (at.curvature) {
      member.search.use(share_value(anchor_->curvature->without(*at.curvature)), true);
      member.search.learn(anchor_without(member, at.loss, at.gradient));
    } else {
      member.search.use(anchor_->curvature, false);
      member.search.learn(std::move(at));
    }
  }

  /// A row of the design, negated unless it is of the first class.
  VectorOf<Dense> signed_row(Row row) const {
    const Data& data = job_->data;
    const Scaling& all = loss_->basis();
    VectorOf<Dense> z(loss_->width());
    z[0] = data.class_of(row) == 0 ? 1 : -1;
    for (Index j = 0; j < all.columns(); ++j)
      z[j + 1] = z[0] * (all.filled(data.x()(row, j), j) - all.mean[j]) / all.scale(j);
    return z;
  }

  /// With two classes, a row changes the Hessian by rank one. A single secant then corrects the
  /// anchor's factor, which saves a pass and a factorisation. False if that does not apply.
  bool aim_without_one_row(Member& member, const Anchor<Dense>& anchor, bool moved) const {
    const Subset& subset = member.subset;
    if (!anchor.factored || subset.left_out != 1 || subset.repeats || !member.like_whole)
      return false;
    const Row row = member.left_out_row;
    const VectorOf<Dense> z = signed_row(row);
    const double against = z.dot(anchor_->theta);
    const double odds = std::exp(-std::abs(against));
    const double weight = job_->data.weight(row);
    VectorOf<Dense> step = anchor.factored->solve(z);
    const double leverage = weight * odds / square(1 + odds) * z.dot(step);
    if (!(leverage < 0.95)) {
      // From now on it needs a Hessian of its own.
      member.like_whole = false;
      member.search.use(anchor_->curvature, false);
      return false;
    }
    if (moved) {
      const double loss = weight * (std::max(against, 0.0) + std::log1p(odds));
      member.search.learn(
          anchor_without(member, loss, z * (weight * (against > 0 ? 1 : odds) / (1 + odds))));
    }
    Secants<Dense> secants;
    secants.remember(std::move(step), z * (1 - leverage));
    member.search.use(anchor_->curvature, true);
    member.search.aim(loss_->penalty(member.factors, anchor.c), anchor.factored,
                      std::move(secants));
    return true;
  }

  /// A maker for the guide that this pass is to yield, if any.
  std::optional<GuideMaker<Dense>> guide_maker(const List<Fit*>& fits) {
    const auto ending = [](const Fit* fit) { return fit->search->wants_exact(); };
    const QuasiNewton<Dense>& first = *fits[0]->search;
    if (!schedule_ || std::ranges::any_of(fits, ending) ||
        !schedule_->is_due(real(fits.size()) / real(members_.size()), first.point(), first.gain()))
      return {};
    const auto copies = [](const Member& member) { return member.subset.copies.data(); };
    return GuideMaker<Dense>(*loss_, rows_, map(members_, copies));
  }

  std::shared_ptr<const Guide<Dense>> make_guide(const GuideMaker<Dense>& maker) const {
    VectorOf<Dense> least = members_[0].factors;
    for (const Member& member : members_) {
      for (Index j = 0; j < least.size(); ++j) least[j] = std::min(least[j], member.factors[j]);
    }
    return maker.make(loss_->penalty(least, c_), loss_->penalty(least, last_c_), executor_);
  }

  /// In a guided batch, an exact pass leaves a tangent, which rough ones then follow.
  LossQuery query_of(Fit& fit, bool exact) const {
    LossQuery asked = fit.member->query(fit.search->point());
    asked.curvature = fit.search->wants_hessian();
    asked.loss = fit.search->wants_loss() || (schedule_ && exact);
    if (schedule_ && exact) fit.tangent.emplace(rows_.size(), loss_->margins());
    if (fit.tangent) asked.slopes = fit.tangent->slopes();
    if (fit.tangent && !exact) asked.theta = &fit.tangent->step_to(*asked.theta);
    return asked;
  }

  /// Advances the fits that want a pass of this kind. False if there are none.
  bool pass(List<Fit>& all, bool exact) {
    List<Fit*> fits;
    for (Fit& fit : all) {
      if (fit.search->running() && fit.needs_exact() == exact) fits.push_back(&fit);
    }
    if (fits.empty()) return false;
    const auto maker = guide_maker(fits);
    List<LossQuery> queries = map(fits, [&](Fit* fit) { return query_of(*fit, exact); });
    for (Index i = 0; maker && i < queries.size(); ++i) queries[i].bends = maker->bends();
    List<Evaluation<Dense>> results = loss_->evaluate(rows_, queries, exact);
    const auto guide = maker ? make_guide(*maker) : nullptr;
    executor_.for_each(fits.size(), [&](Index i) {
      auto& [member, search, tangent] = *fits[i];
      if (guide) search->follow(guide);
      if (tangent && exact) tangent->touch(results[i]);
      if (tangent && !exact) results[i] = tangent->at(search->point(), results[i].gradient);
      advance(*search, std::move(results[i]), member->weight);
    });
    return true;
  }

  const Job<Classification>* job_;
  const LogisticRows<Dense>* loss_;
  Span<Row> rows_;
  double hessian_cost_;
  Executor executor_;
  List<Member> members_ = {};
  std::optional<GuideSchedule<Dense>> schedule_ = {};  ///< If guided.
  double c_ = 0;
  double last_c_ = 0;
  const Evaluation<Dense>* anchor_ = nullptr;
  Evaluation<Dense> completed_ = {};  ///< Of an anchor that had only its θ.
};

}  // namespace foldwise::detail
