#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "foldwise/core/numeric/moments.hpp"
#include "foldwise/core/numeric/test_panels.hpp"
#include "foldwise/estimators/polynomial/leverage.hpp"
#include "foldwise/estimators/polynomial/predict.hpp"
#include "foldwise/estimators/polynomial/residuals.hpp"
#include "foldwise/estimators/polynomial/training_grams.hpp"
#include "foldwise/estimators/polynomial/wide_lines.hpp"
#include "foldwise/estimators/polynomial/wide_work.hpp"

namespace foldwise::detail {

/// Shares sums over rows among splits, degrees and ridges. A split goes down a ladder until a step
/// can give 8 digits: leverages, Gram matrices, QR triangles, and last a basis of its own.
template <class Dense = Matrix>
class PolynomialWork {
 public:
  PolynomialWork(List<PolynomialSetting> settings, std::shared_ptr<const Monomials> monomials,
                 Job<Regression> job)
      : settings_(std::move(settings)), job_(std::move(job)), common_{std::move(monomials), 1, {}} {
    const Data& data = job_.data;
    // Wide systems centre their rows again, so any typical value will do.
    const Index sampled = is_wide(1 + data.columns(), data.rows()) ? 5 : 100;
    for (Index j = 0; j < data.columns(); ++j) {
      const double* values = data.x().data() + j * data.rows();
      const auto [centre, scale] = rough_centre_and_scale(values, data.rows(), sampled);
      common_.basis.mean.push_back(centre);
      common_.basis.deviation.push_back(scale);
      const auto gap = [](double value) { return is_nan(value); };
      if (data.has_missing() && std::any_of(values, values + data.rows(), gap)) {
        common_.fills.push_back({j});
      }
    }
    common_.target_centre = rough_centre_and_scale(data.target().data(), data.rows()).first;
  }

  void answer(const Plan& plan, Outcome& outcome) const {
    // Slots that take the same step go together. With gaps, products share differently.
    enum Group { wide, wide_leverages, products_with_gaps, leverages, sums, groups };
    List<Index> slots[groups];
    const Step steps[groups] = {&PolynomialWork::by_wide_lines, &PolynomialWork::by_wide_leverages,
                                &PolynomialWork::by_shared_sums, &PolynomialWork::by_leverages,
                                &PolynomialWork::by_shared_sums};
    const bool leave_one_out = plan.complementary() && plan.single_rows() && plan.size() > 1 &&
                               !outcome.wants_models() && !job_.data.has_missing();
    for (Index slot = 0; slot < outcome.slots(); ++slot) {
      const PolynomialSetting& setting = settings_[outcome.candidate(slot)];
      const bool fixed_penalty = setting.ridge == 0 || !setting.standardized;
      Group group = leave_one_out && fixed_penalty ? leverages : sums;
      if (job_.data.has_missing() && setting.degree > 1) group = products_with_gaps;
      if (is_wide(setting.terms, job_.data.rows())) {
        group = leave_one_out && !setting.picks_by_standardized() ? wide_leverages : wide;
      }
      slots[group].push_back(slot);
    }
    for (Index i = 0; i < groups; ++i) {
      answer_part(step(steps[i]), plan, sequence(plan.size()), slots[i], outcome);
    }
  }

 private:
  using Step = void (PolynomialWork::*)(const Plan&, Outcome&) const;
  using Fit = SplitFit<Dense>;

  Work step(Step member) const {
    return [this, member](const Plan& plan, Outcome& outcome) { (this->*member)(plan, outcome); };
  }

  List<PolynomialSetting> requested(const Outcome& outcome) const {
    return map(outcome.request().candidates, [&](Index i) { return settings_[i]; });
  }

  static PolynomialSetting largest(const List<PolynomialSetting>& settings) {
    return std::ranges::max(settings, {}, &PolynomialSetting::terms);
  }

  Expansion common_expansion(const Outcome& outcome) const {
    Expansion expansion = common_;
    const PolynomialSetting top = largest(requested(outcome));
    expansion.terms = top.terms;
    if (top.degree == 0) expansion.fills.clear();
    expansion.indicators = !expansion.fills.empty();
    return expansion;
  }

  Gram gram_of(Span<Row> rows, const Expansion& expansion) const {
    return sum_rows(rows, GramSum<Dense>(job_.data, expansion), job_.executor).gram();
  }
  TriangleSum<Dense> triangle_of(Span<Row> rows, const Expansion& expansion) const {
    return sum_rows(rows, TriangleSum<Dense>(job_.data, expansion), job_.executor);
  }

  void by_leverages(const Plan& plan, Outcome& outcome) const {
    const Expansion expansion = common_expansion(outcome);
    const auto settings = requested(outcome);
    const auto attempt = [&](auto system) -> std::optional<List<Index>> {
      if (!system.frame().suits(largest(settings).degree)) return std::nullopt;
      const Leverages<Dense> leverages(expansion, system, settings);
      if (!leverages.solved()) return std::nullopt;
      return leverages.answer(job_.data, plan, job_.executor, outcome);
    };
    auto left = attempt(GramSystem<Dense>(expansion, gram_of(plan.base(), expansion)));
    if (!left) {
      left = attempt(TriangleSystem<Dense>(expansion, triangle_of(plan.base(), expansion).upper()));
    }
    answer_part(step(&PolynomialWork::by_shared_sums), plan, left ? *left : sequence(plan.size()),
                sequence(outcome.slots()), outcome);
  }

  /// Bounds the memory of the solutions.
  Index splits_at_once(const Outcome& outcome) const {
    const Index per_split = outcome.slots() * common_expansion(outcome).width();
    return std::max<Index>(16, (Index{1} << 22) / per_split);
  }

  void by_shared_sums(const Plan& plan, Outcome& outcome) const {
    answer_in_slices(step(&PolynomialWork::by_grams), plan, splits_at_once(outcome), outcome);
  }

  /// Checking a split on its rows costs a product per row and term. Its triangle costs two per
  /// pair of terms, for its test rows alone if it can share, and then a slow solve.
  static Leeway leeway(const Plan& plan, Index terms, Index slots) {
    const double tested = real(plan.test_rows().size()) / real(plan.size());
    const double triangle = 2 * real(terms) * (tested + 10 * real(terms));
    const double check = plan.complementary() ? real(plan.base().size()) : 0;
    const double factors = real(plan.size() * std::min<Index>(slots, 2)) * square(real(terms));
    return {.dependence = check <= triangle, .refinement = 2 * check <= triangle && factors < 3e7};
  }

  void by_grams(const Plan& plan, Outcome& outcome) const {
    const Expansion expansion = common_expansion(outcome);
    const auto settings = requested(outcome);
    const Index degree = largest(settings).degree;
    const Leeway allowed = leeway(plan, expansion.terms, settings.size());
    List<Fit> fits(plan.size());
    const auto solve = [&](Index split, Gram gram) {
      GramSystem<Dense> system(expansion, std::move(gram), allowed);
      if (system.frame().suits(degree)) fits[split] = Fit::of(system, settings, expansion.terms);
      if (fits[split].solved() && !fits[split].in_doubt()) outcome.finished(1);
    };
    for_each_training_gram<Dense>(job_, plan, expansion, degree, outcome, solve);
    const auto doubted = std::ranges::count_if(fits, &Fit::in_doubt);
    if (doubted > 0) {
      const auto solved = std::ranges::count_if(fits, &Fit::solved);
      RowCheck<Dense>(job_.data, plan, expansion, job_.executor).settle(fits);
      outcome.finished(real(doubted - solved + std::ranges::count_if(fits, &Fit::solved)));
    }
    deliver(plan, expansion, fits, &PolynomialWork::by_triangles, outcome);
  }

  void by_triangles(const Plan& plan, Outcome& outcome) const {
    Expansion expansion = common_expansion(outcome);
    const auto settings = requested(outcome);
    List<Fit> fits(plan.size());
    // Indicators cannot stand for the fills in a product, so each split adds those rows itself.
    std::optional<GapRows> rows;
    List<Fills> fills;
    if (expansion.has_products() && std::exchange(expansion.indicators, false)) {
      if (plan.complementary()) rows = GapRows::of(job_.data, plan, expansion.fills);
      if (!rows || rows->complete.base().empty()) return by_own_basis(plan, outcome);
      fills = fills_by_split(job_, plan, expansion, outcome);
    }
    const auto solve = [&](Index split, TriangleSum<Dense> sum) {
      if (rows)
        sum.merge(triangle_of(rows->gapped.train(split), expansion.with_fills(fills[split])));
      const TriangleSystem<Dense> system(expansion, sum.upper());
      if (!system.frame().suits(largest(settings).degree)) return;
      fits[split] = Fit::of(system, settings, expansion.terms);
      if (rows) fits[split].fills = fills[split];
      outcome.finished(1);
    };
    for_each_training_sum(rows ? rows->complete : plan, TriangleSum<Dense>(job_.data, expansion),
                          job_.executor, solve);
    deliver(plan, expansion, fits, &PolynomialWork::by_own_basis, outcome);
  }

  void by_own_basis(const Plan& plan, Outcome& outcome) const {
    const auto settings = requested(outcome);
    const PolynomialSetting top = largest(settings);
    outcome.for_each_split(job_.executor, [&](Index split) {
      const Sample train = job_.data.weighted_rows(plan.train(split));
      const Expansion expansion =
          own_expansion(job_.data, train, common_.monomials, top.terms, job_.executor);
      GramSystem<Dense> gram(expansion, gram_of(train, expansion));
      require(!gram.frame().overflows(),
              "Polynomial: the squares of the target or of the terms of degree ", top.degree,
              " overflow; use a lower degree or smaller units");
      Fit fit = Fit::of(gram, settings, top.terms);
      if (!fit.solved()) {
        const TriangleSystem<Dense> triangle(expansion, triangle_of(train, expansion).upper());
        fit = Fit::of(triangle, settings, top.terms);
      }
      write(plan, {&split, 1}, {&fit, 1}, expansion, outcome);
    });
  }

  void by_wide_lines(const Plan& plan, Outcome& outcome) const {
    if (outcome.wants_models() || !WideLines<Dense>::pay(job_.data, plan, requested(outcome))) {
      return by_wide_systems(plan, outcome);
    }
    const auto answer = [&](const Plan& slice, Outcome& part) {
      const WideLines<Dense> lines(job_, slice, common_, requested(part));
      List<Fit> fits = lines.fits();
      part.finished(real(std::ranges::count_if(fits, &Fit::solved)));
      deliver(slice, lines.expansion(), fits, &PolynomialWork::by_wide_systems, part);
    };
    answer_in_slices(answer, plan, splits_at_once(outcome), outcome);
  }

  void by_wide_systems(const Plan& plan, Outcome& outcome) const {
    WideWork<Dense>(job_, common_, requested(outcome)).refit(plan, outcome);
  }

  void by_wide_leverages(const Plan& plan, Outcome& outcome) const {
    const auto left =
        WideWork<Dense>(job_, common_, requested(outcome)).leave_one_out(plan, outcome);
    answer_part(step(&PolynomialWork::by_wide_systems), plan, left, sequence(outcome.slots()),
                outcome);
  }

  /// Answers the splits that are solved, and passes the others to `next`.
  void deliver(const Plan& plan, const Expansion& expansion, List<Fit>& fits, Step next,
               Outcome& outcome) const {
    List<Index> solved, unsolved;
    for (Index split = 0; split < plan.size(); ++split) {
      (fits[split].solved() ? solved : unsolved).push_back(split);
    }
    std::erase_if(fits, [](const Fit& fit) { return !fit.solved(); });
    write(plan, solved, fits, expansion, outcome);
    answer_part(step(next), plan, unsolved, sequence(outcome.slots()), outcome);
  }

  /// `fits` has one per entry of `splits`.
  void write(const Plan& plan, Span<Index> splits, Span<Fit> fits, const Expansion& expansion,
             Outcome& outcome) const {
    predict_splits(job_, plan, splits, fits, expansion, outcome);
    for (Index i = 0; outcome.wants_models() && i < splits.size(); ++i) {
      for (Index slot = 0; slot < outcome.slots(); ++slot) {
        const PolynomialSetting& setting = settings_[outcome.candidate(slot)];
        outcome.keep(slot, splits[i],
                     std::make_shared<const BasicPolynomialModel<Dense>>(
                         job_.data, expansion.with_fills(fits[i].fills), setting,
                         fits[i].coefficients.col(slot).head(setting.terms), fits[i].ranks[slot]));
      }
    }
  }

  List<PolynomialSetting> settings_;
  Job<Regression> job_;
  Expansion common_;
};

}  // namespace foldwise::detail
