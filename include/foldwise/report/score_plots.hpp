#pragma once

#include <algorithm>
#include <string>

#include "foldwise/evaluate/importance.hpp"
#include "foldwise/evaluate/run.hpp"
#include "foldwise/report/svg/plot.hpp"

// Plots with a row for each model or column.
namespace foldwise {
namespace detail::svg {

/// Name i is at the height -i, so that the first is on top.
inline Frame with_rows(Frame frame, const List<std::string>& names) {
  frame.y = {0.5 - real(names.size()), 0.5, false,
             map(sequence(names.size()), [&](Index i) { return Tick{-real(i), names[i]}; })};
  frame.height = real(names.size()) * std::clamp(230 / real(names.size()), 21.0, 46.0);
  return frame;
}

inline List<Point> bar(double from, double to, double y, double half) {
  return {{from, y - half}, {to, y - half}, {to, y + half}, {from, y + half}};
}

/// At most `most` of the finite scores, evenly spaced in rank, with the least and the greatest.
inline List<double> thinned_scores(const Summary& summary, Index most) {
  List<double> scores = defined_values(summary.splits);
  std::erase_if(scores, [](double score) { return !is_finite(score); });
  std::ranges::sort(scores);
  if (scores.size() <= most) return scores;
  return map(sequence(most), [&](Index i) { return scores[i * (scores.size() - 1) / (most - 1)]; });
}

}  // namespace detail::svg

/// Each run's score on each split, with their mean and their middle half.
/// `summaries` has an entry per run.
inline std::string fold_scores_svg(const List<Run>& runs, const List<Summary>& summaries,
                                   const Scorer& metric) {
  using namespace detail;
  using namespace svg;
  require(!runs.empty(), "fold_scores_svg: there are no runs, but at least one is needed");
  const auto dots =
      map(summaries, [](const Summary& scores) { return thinned_scores(scores, 100); });
  List<double> all;
  for (const List<double>& scores : dots) all.append(scores);

  const Pen dot = Pen::of_series(0);
  const Pen mean{.colour = palette[1], .marker = Marker::diamond, .width = 0};
  const std::string better = metric.loss_sign() > 0 ? ", lower is better" : ", higher is better";
  Plot plot(with_rows({.title = "Scores of the splits, " + runs[0].plan().name(),
                       .x = scale_for(all, 200),
                       .x_label = metric.name() + better,
                       .legend = {{"a split", {.marker = Marker::circle, .width = 0}},
                                  {"mean", mean},
                                  {"middle half", {.colour = "#cce3f0", .width = 12}}}},
                      map(runs, [](const Run& run) { return run.name(); })));
  for (Index i = 0; i < runs.size(); ++i) {
    List<double> scores = defined_values(summaries[i].splits);
    plot.area(bar(quantile(scores, 0.25), quantile(scores, 0.75), -real(i), 0.36), dot.colour, 0.2);
    // Equal scores would hide each other, so neighbours in rank take different heights.
    for (Index rank = 0; rank < dots[i].size(); ++rank)
      plot.mark({dots[i][rank], 0.1 * (real(rank * 5 % 7) - 3) - real(i)}, dot, 2.6, 0.7);
    plot.mark({summaries[i].mean, -real(i)}, mean, 4.5);
  }
  return plot.finish();
}

inline std::string fold_scores_svg(const List<Run>& runs, const Scorer& metric) {
  const auto scores = [&](const Run& run) { return run.score(metric, Detail::brief); };
  return fold_scores_svg(runs, detail::map(runs, scores), metric);
}

/// The `most` important columns, each with its mean loss and one sigma over the splits.
inline std::string to_svg(const Importance& importance, Index most = 15) {
  using namespace detail;
  using namespace svg;
  List<Index> order = importance.ranking();
  order.resize(std::clamp<Index>(most, 0, order.size()));
  require(!order.empty(), "to_svg: ", most, " of ", importance.columns.size(),
          " columns are to be shown, but at least one is needed");
  List<double> ends{0};
  for (const Index j : order) {
    const Summary& loss = importance.columns[j].loss;
    ends.append(List<double>{loss.mean, loss.mean - loss.sigma, loss.mean + loss.sigma});
  }
  const Index columns = importance.columns.size();
  const std::string part =
      order.size() < columns ? text(", top ", order.size(), " of ", columns) : "";
  const Pen whisker{.colour = ink, .width = 1.2};
  Plot plot(with_rows(
      {.title = text("Importance to ", importance.model, part),
       .x = linear_scale(ends),
       .x_label = text("harm to ", importance.held_out.metric, " when shuffled"),
       .legend = {{"mean", {.colour = "#66aad1", .width = 12}}, {"\xc2\xb1 sigma", whisker}}},
      map(order, [&](Index j) { return importance.columns[j].name; })));
  for (Index i = 0; i < order.size(); ++i) {
    const Summary& loss = importance.columns[order[i]].loss;
    plot.area(bar(0, loss.mean, -real(i), 0.32), palette[0], 0.6);
    plot.line({{loss.mean - loss.sigma, -real(i)}, {loss.mean + loss.sigma, -real(i)}}, whisker);
  }
  plot.line({{0, 0.5}, {0, 0.5 - real(order.size())}}, {.colour = grey, .width = 1});
  return plot.finish();
}

}  // namespace foldwise
