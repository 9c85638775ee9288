#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "foldwise/report/curve_plots.hpp"
#include "foldwise/report/html_parts.hpp"
#include "foldwise/report/prediction_plots.hpp"
#include "foldwise/report/report.hpp"
#include "foldwise/report/score_plots.hpp"

namespace foldwise {
namespace detail::html {

inline std::string section(std::string_view heading, const std::string& body) {
  return body.empty() ? body : text(element("h2", heading), "\n", body);
}

inline std::string ranking(const Comparison& comparison) {
  Rows rows{{"model", comparison.scorer().name(), level_text(comparison.level()) + " interval",
             "against the best", "p"}};
  for (const Index place : comparison.ranking()) {
    const Interval& score = comparison.scores()[place];
    rows.push_back({comparison.runs()[place].name(), rounded(score.estimate), ends_text(score)});
    if (place == comparison.ranking()[0]) continue;
    const Difference& pair = comparison.pair(place, comparison.ranking()[0]);
    rows.back().push_back(is_nan(pair.p)             ? "untested"
                          : comparison.differs(pair) ? "worse"
                                                     : "cannot be told from it");
    rows.back().push_back(p_text(pair.p));
  }
  return table(rows);
}

/// The best `most` of the runs that have a mean for the first metric, the best first.
inline List<Index> leaders(const Assessment& all, Index most) {
  const auto mean = [&](Index i) { return all.summaries[i][0].mean; };
  List<Index> order = sequence(all.runs.size());
  std::erase_if(order, [&](Index i) { return is_nan(mean(i)); });
  sort_by(order, [&](Index i) { return all.metrics[0].loss_sign() * mean(i); });
  order.resize(std::min(order.size(), most));
  return order;
}

/// Which model, how well it should do, how sure that is, and what it cannot be told from.
inline std::string answer(const Assessment& all) {
  const std::string lead = all.runs.size() > 1 ? "Best model: " : "Model: ";
  std::string out = text("<div class='answer'>\n<p>", element("strong", lead + all.winner().name()),
                         "</p>\n", element("p", expectation_text(all)), "\n");
  if (!all.comparison) return out + "</div>\n";
  return text(out, element("p", all.comparison->verdict()), "\n</div>\n", ranking(*all.comparison),
              quiet("Scores pool the held-out rows. Models are compared on the same splits, and p "
                    "allows for the number of pairs."));
}

inline std::string plots(const Report& report, List<std::string>& notes) {
  const Assessment& all = report.assessment;
  std::string out;
  const auto add = [&](const std::string& svg, std::string_view caption) {
    out += text("<figure>\n", svg, element("figcaption", caption), "</figure>\n");
  };
  if (const List<Index> best = leaders(all, 12); !best.empty()) {
    const auto summary = [&](Index i) { return all.summaries[i][0]; };
    add(fold_scores_svg(map(best, [&](Index i) { return all.runs[i]; }), map(best, summary),
                        all.metrics[0]),
        text(best.size() < all.runs.size()
                 ? text("The best ", best.size(), " of ", all.runs.size(), ". ")
                 : "",
             "Splits share training rows, so their spread is not the error of the mean."));
  }
  if (report.importance) {
    add(to_svg(*report.importance),
        "What the model relies on, not what causes the target. Columns that overlap share the "
        "credit.");
  }
  if (report.learning)
    add(to_svg(*report.learning),
        "If a solid line is still improving on the right, more rows should help.");
  if (report.fitting)
    add(to_svg(*report.fitting),
        "A gap between the lines is overfitting. The best point flatters itself.");
  if (all.winner().data().classes() == 0) {
    add(residuals_svg(all.winner()), "A bend or a funnel is a pattern that the model misses.");
  } else {
    try_plot("ROC curve", notes, [&] {
      add(roc_svg(all.winner(), report.positive),
          "A class against the rest, on the held-out rows. The diagonal is chance.");
    });
  }
  return text("<div class='plots'>\n", out, "</div>\n");
}

inline std::string scores(const Assessment& all) {
  std::string out;
  for (Index m = 0; m < all.metrics.size(); ++m)
    out += element("h3", all.metrics[m].name()) + table(score_rows(all, m, true));
  return out;
}

inline std::string bullets(const List<std::string>& lines) {
  if (lines.empty()) return "";
  return text("<ul>\n",
              join(map(lines, [](const std::string& line) { return element("li", line); }), "\n"),
              "\n</ul>\n");
}

inline std::string settings(const List<Report::Setting>& all) {
  std::string out;
  for (const auto& [name, value] : all)
    out += text(element("dt", name), element("dd", value), "\n");
  return out.empty() ? out : text("<dl>\n", out, "</dl>\n");
}

}  // namespace detail::html

/// One page that needs no network and runs no script. The same report gives the same bytes.
inline std::string to_html(const Report& report) {
  using namespace detail;
  using namespace html;
  const Assessment& all = report.assessment;
  const Run& winner = all.winner();
  const Data& data = winner.data();
  List<std::string> notes = report.notes;
  notes.append(assessment_notes(all));
  const std::string figures = plots(report, notes);
  return text(
      "<!doctype html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n",
      element("title", report.title), "\n<style>", style, "</style>\n</head>\n<body>\n<main>\n",
      element("h1", report.title),
      quiet(text(data.rows(), " rows, ", data.columns(), " features, ",
                 data.classes() > 0 ? text(data.classes(), " classes") : "a numeric target", "; ",
                 winner.plan().name())),
      answer(all), section("Plots", figures),
      section("Confusion matrix", data.classes() > 0 ? confusion(winner) : ""),
      section("Scores over the splits", scores(all)),
      section("Choices per split", choices(all.runs)), section("Notes", bullets(notes)),
      section("To reproduce it", settings(report.settings)), "</main>\n</body>\n</html>\n");
}

}  // namespace foldwise
