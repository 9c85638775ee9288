#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ostream>
#include <string>

#include "foldwise/evaluate/assessment.hpp"
#include "foldwise/report/inference_text.hpp"

namespace foldwise {
namespace detail {

/// Warns when accuracy ranks models that may all be ignoring a class.
inline std::string rare_class_note(const Data& data, const Scorer& metric) {
  if (metric.name() != "accuracy") return "";
  const List<double> weights = data.class_weights(data.all_rows());
  const auto rarest = std::ranges::min_element(weights);
  const double share = *rarest / data.weights().sum();
  if (share * real(data.classes()) > 0.2) return "";
  return text("class ", data.schema().class_names[rarest - weights.begin()], " is only ",
              rounded(100 * share, 2), "% of the rows, so a model that ignores it loses little ",
              "accuracy; consider the metric balanced_accuracy");
}

/// What a reader of the scores should know. What holds for every run is said once.
/// A printed Comparison already says why a run has no interval for the first metric.
inline List<std::string> assessment_notes(const Assessment& all, bool comparison_printed = false) {
  const auto own = map(sequence(all.runs.size()), [&](Index i) {
    const Run& run = all.runs[i];
    if (run.failure() && comparison_printed) return List<std::string>{};
    if (run.failure()) return List<std::string>{run.failure()->text()};
    List<std::string> notes{search_failures(run.choices())};
    for (const Summary& summary : all.summaries[i]) notes.append(summary_notes(summary));
    for (Index m = comparison_printed ? 1 : 0; m < all.intervals[i].size(); ++m) {
      const std::string& why = all.intervals[i][m].why;
      if (!why.empty()) notes.push_back(text(all.metrics[m].name(), " has no interval: ", why));
    }
    return notes;
  });
  List<std::string> notes;
  if (all.scope.detail == Detail::full) {
    notes = all.runs[0].notes();
    notes.push_back(rare_class_note(all.runs[0].data(), all.metrics[0]));
  }
  List<std::string> common = own[0];
  for (const List<std::string>& others : own)
    std::erase_if(common, [&](const auto& note) { return std::ranges::count(others, note) == 0; });
  notes.append(common);
  for (Index i = 0; i < own.size(); ++i) {
    for (const std::string& note : own[i]) {
      if (!note.empty() && std::ranges::count(common, note) == 0)
        notes.push_back(text(all.runs[i].name(), ": ", note));
    }
  }
  std::erase(notes, "");
  return notes;
}

/// `value` to as many decimals as show `leading` to four digits, so that a column lines up.
inline std::string rounded_like(double value, double leading) {
  const double size = std::abs(leading);
  if (!is_finite(value) || !is_finite(size) || size < 1e-4 ||
      std::max(size, std::abs(value)) >= 1e9)
    return rounded(value);
  const int decimals = std::max(0, 3 - static_cast<int>(std::floor(std::log10(size))));
  std::array<char, 40> out{};
  return {out.data(), std::to_chars(out.data(), out.data() + out.size(), value,
                                    std::chars_format::fixed, decimals)
                          .ptr};
}

/// The header and a row per run for one metric, in the order of the runs.
inline List<List<std::string>> score_rows(const Assessment& all, Index metric,
                                          bool with_intervals) {
  const bool brief = all.scope.detail == Detail::brief;
  with_intervals = with_intervals && !all.intervals[0].empty();
  List<List<std::string>> rows{summary_header({all.scope.search ? "candidate" : "model"})};
  if (with_intervals) rows[0].push_back(level_text(all.intervals[0][metric].level) + " interval");
  const double leading = all.summaries[all.best.value_or(0)][metric].mean;
  for (Index i = 0; i < all.runs.size(); ++i) {
    const Summary& own = all.summaries[i][metric];
    rows.push_back({all.runs[i].name()});
    for (const double value : {own.mean, own.sigma, own.median, own.iqr, own.pooled})
      rows.back().push_back(rounded_like(value, leading));
    if (with_intervals) rows.back().push_back(ends_text(all.intervals[i][metric]));
  }
  for (List<std::string>& row : rows) {
    if (brief) row.erase(row.begin() + 3, row.begin() + 5);  // The median and the IQR.
  }
  return rows;
}

/// What to expect of the winner, in plain words. It is never the best raw score of several.
inline std::string expectation_text(const Assessment& all) {
  if (!all.best) return "";
  const bool picked = all.runs.size() > 1;
  if (!all.expected)
    return picked ? "The best of several scores flatters it, so it is not the score to expect."
                  : "";
  const Interval& score = *all.expected;
  if (is_nan(score.estimate)) return text("There is no expected score: ", score.why, ".");
  return text(
      "Expect ", all.metrics[0].name(), " ", rounded(score.estimate),
      score.defined() ? text(" (", level_text(score.level), " interval ", ends_text(score), ")")
                      : "",
      " on new ", all.runs[0].tests_new_groups() ? "groups" : "rows",
      picked ? text(", allowing for the luck of being the best of ", all.runs.size()) : "", ".");
}

/// "k=5" for "knn:k=5", where the model's name already stands beside it.
inline std::string choice_label(const Choice& choice) {
  const auto colon = choice.label.find(':');
  return colon < choice.label.find('=') ? choice.label.substr(colon + 1) : choice.label;
}

inline void print_rows(std::ostream& out, const List<List<std::string>>& rows) {
  TextTable table(rows[0]);
  for (Index i = 1; i < rows.size(); ++i) table.add(rows[i]);
  out << table;
}

inline void print_scores(std::ostream& out, const Assessment& all) {
  for (Index m = 0; m < all.metrics.size(); ++m) {
    out << printable(text(all.metrics[m].name(), ", ", all.runs[0].plan().name())) << '\n';
    print_rows(out, score_rows(all, m, m > 0 || !all.comparison));
    out << '\n';
  }
}

}  // namespace detail

/// A table per metric, what the searches chose, the comparison, and what to expect of the best.
inline std::ostream& operator<<(std::ostream& out, const Assessment& all) {
  using namespace detail;
  print_scores(out, all);
  bool searched = false;
  for (const Run& run : all.runs) {
    if (run.choices().empty() || run.failure()) continue;
    const auto choices = map(
        run.choices(), [](const Choice& choice) { return Choice{.label = choice_label(choice)}; });
    out << printable(text(run.name(), " chose ", choice_counts(choices))) << '\n';
    searched = true;
  }
  if (searched) out << '\n';
  if (all.comparison) {
    out << *all.comparison;
  } else if (all.best && all.runs.size() > 1) {
    out << printable(text(all.winner().name(), " has the best ", all.metrics[0].name(), "."))
        << '\n';
  }
  if (const std::string words = expectation_text(all); !words.empty())
    out << printable(words) << '\n';
  print_notes(out, assessment_notes(all, all.comparison.has_value()));
  return out;
}

}  // namespace foldwise
