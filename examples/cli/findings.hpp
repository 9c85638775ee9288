#pragma once

#include <iostream>
#include <optional>
#include <string>

#include "files.hpp"
#include "foldwise/io/to_csv.hpp"
#include "foldwise/io/write_file.hpp"
#include "foldwise/report/assessment_text.hpp"
#include "foldwise/report/criteria_text.hpp"
#include "new_rows.hpp"
#include "report.hpp"

namespace cli {

/// What `evaluate` and `tune` find, and how they hand it over. Make it before any fit.
template <Task T>
class Findings {
 public:
  List<Grid<AnyEstimator<T>>> grids;
  List<AnyEstimator<T>> models;
  std::optional<Assessment> assessment;
  /// The place of the winner, if a criterion and not the assessment picked it.
  std::optional<Index> chosen;

  Findings(const Problem<T>& problem, const Files& files) : problem_(problem), files_(files) {
    files.check(problem.arguments);
    new_rows_ = NewRows::read(files, problem.arguments, schema());
  }

  Grid<AnyEstimator<T>> as_grid() const {
    return {"", models, map(models, [](const AnyEstimator<T>& model) { return model.name(); })};
  }

  /// Fits every model on all rows, for the criteria.
  const CriterionSearch& weigh() {
    return criteria_.emplace(search_by_criterion(as_grid(), problem_.data, problem_.options));
  }

  /// Writes the files first, so that nothing is printed if one of them fails.
  void deliver(const List<Run>& held_out) {
    List<std::string> notes;
    if (searches_ignore_time(held_out)) {
      notes.emplace_back(
          "The splits are in time, but the searches inside them are not; to choose settings that "
          "forecast well, give --inner time.");
    }
    if (new_rows_) {
      if (!chosen) assessment->winner();  // Says why there is none.
      notes.append(new_rows_->predict(models[chosen ? *chosen : *assessment->best], problem_));
    }
    if (!files_.report.empty()) write_report(files_.report, *assessment, models, grids, problem_);
    if (!files_.predictions.empty())
      write_file(files_.predictions, predictions_csv(held_out, problem_.lines));
    if (!files_.output.empty()) {
      write_file(files_.output,
                 predictions_csv(new_rows_->predictions, schema(), new_rows_->lines));
      new_rows_.reset();
    }
    problem_.arguments.json ? print_json(notes) : print_text(notes);
  }

 private:
  const Schema& schema() const { return problem_.data.schema(); }

  bool searches_ignore_time(const List<Run>& runs) const {
    const Arguments& arguments = problem_.arguments;
    return Spec(arguments.resample).name() == "time" && Spec(arguments.inner).name() != "time" &&
           !problem_.by_criterion() && any_search(runs);
  }

  void print_json(List<std::string> notes) const {
    if (assessment) notes.append(detail::assessment_notes(*assessment));
    const double seconds = problem_.seconds();
    Json json = assessment ? to_json(*assessment) : Json::object();
    for (Index i = 0; criteria_ && i < models.size(); ++i) {
      Json& result = json["results"][static_cast<std::size_t>(i)];
      if (!assessment) result = {{"model", models[i].name()}, {"metrics", Json::object()}};
      const Weighed& weighed = (*criteria_)[i];
      for (Index c = 0; c < problem_.criteria.size(); ++c) {
        result["criteria"][problem_.criteria[c]] =
            weighed.failure ? Json() : json_number(problem_.criterion(c).of(weighed.evidence));
      }
      if (const std::string note = detail::evidence_note(weighed); !note.empty())
        notes.push_back(text(models[i].name(), ": ", note));
    }
    if (chosen) json["best"] = *chosen;
    if (new_rows_) json["predictions"] = new_rows_->json(schema());
    json["notes"] = json_strings(notes);
    problem_.print_json(json, seconds);
  }

  void print_text(const List<std::string>& notes) const {
    problem_.print_heading();
    if (criteria_)
      std::cout << "fitted on all rows; a lower criterion is better\n" << *criteria_ << '\n';
    if (assessment) std::cout << *assessment;
    if (chosen) {
      std::cout << detail::printable(
                       text(models[*chosen].name(), " has the best ", problem_.criteria[0]))
                << ". For the score to expect, give the same options to evaluate.\n";
    }
    detail::print_notes(std::cout, notes);
    for (const std::string& path : {files_.report, files_.predictions, files_.output}) {
      if (!path.empty()) std::cout << "Wrote " << detail::printable(path) << '\n';
    }
    if (new_rows_) new_rows_->print(schema());
  }

  const Problem<T>& problem_;
  const Files& files_;
  std::optional<NewRows> new_rows_;
  std::optional<CriterionSearch> criteria_;
};

}  // namespace cli
