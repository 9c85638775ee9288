#include "foldwise/report/html.hpp"

#include "foldwise/estimators/baseline.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace html_test {

using namespace foldwise;
using support::mentions;
using support::occurrences;
using Any = AnyEstimator<Classification>;

/// Predicts the second class where the first column is over `cut`. A negative cut fails.
struct Threshold {
  double cut = 0;

  struct Model {
    double cut;
    IntVector predict(const Matrix& x) const { return (x.col(0).array() > cut).cast<int>(); }
  };
  Model fit(const Matrix&, const IntVector&) const {
    if (cut < 0) throw FitError("a negative cut");
    return {cut};
  }
};

/// The class changes after row 29, and rows 0 and 1 break the rule.
Dataset<Classification> rows_named(const std::string& name) {
  const Vector x = Vector::LinSpaced(60, 0, 59);
  Vector y = (x.array() > 29).cast<double>();
  y[0] = y[1] = 1;
  return {Matrix(x), y, Schema{{{name + "x"}}, name + "y", {0, 1}, {name + "no", name + "yes"}}};
}

Grid<Any> cuts(const std::string& name, const List<double>& values) {
  return {name, detail::map(values, [&](double cut) { return Any(Threshold{cut}, name); }),
          detail::map(values, [](double cut) { return detail::text("cut=", cut); })};
}

Report report_on(const std::string& name = "", const Protocol& protocol = {}, int threads = 1) {
  return make_report(
      {Grid<Any>(Baseline{}), cuts(name + "rule", {10, 29.5, 50}), cuts("broken", {-1})},
      rows_named(name), protocol, {.threads = threads});
}

TEST_CASE("the report leads with the answer, and then has each part in order") {
  const Report report = report_on();
  const std::string page = to_html(report);
  std::size_t at = 0;
  for (const char* words :
       {"Best model: tuned rule", "Expect accuracy 0.9", "95% interval", "baseline is worse",
        "Scores of the splits", "Importance to tuned rule", "Learning curve", "best: cut = 29.5",
        "Confusion matrix", ">28<", ">0<", ">2<", ">30<", "Choices per split", "cut=29.5",
        "broken: failed on split 0: a negative cut", "There is no ROC curve",
        "<dt>seed</dt><dd>0</dd>"}) {
    INFO(words);
    at = page.find(words, at);
    REQUIRE(at != std::string::npos);
  }
  CHECK(report.assessment.expected->estimate <= 58.0 / 60);
}

TEST_CASE("the report fetches nothing, and users' text stays text") {
  const std::string page = to_html(report_on("<script src='x'>"));
  CHECK_THAT(page, mentions("&#60;script") && !mentions("<script") && !mentions("href") &&
                       !mentions("url(") && !mentions("src='"));
  CHECK(occurrences(page, "http:") == occurrences(page, "<svg xmlns='http:"));
}

TEST_CASE("one seed gives one report on any number of threads") {
  const std::string page = to_html(report_on("", {.seed = 5}, 1));
  CHECK(page == to_html(report_on("", {.seed = 5}, 3)));
  CHECK(report_on("", {.seed = 5}).assessment.summaries[1][0].splits !=
        report_on("", {.seed = 6}).assessment.summaries[1][0].splits);
}

TEST_CASE("there is no report if every model fails") {
  CHECK_THROWS_WITH(make_report({cuts("broken", {-1})}, rows_named("")),
                    mentions("a negative cut"));
}

TEST_CASE("a search's text never gives its best score as the one to expect") {
  const auto runs = search(cuts("rule", {-1, 29.5, 50}), rows_named("")).runs();
  const auto printed = [&](Detail detail) {
    return support::printed(assess(runs, {Scorer(Accuracy{})}, {detail, true}));
  };
  CHECK_THAT(printed(Detail::full), mentions("cut=29.5 has the best accuracy") &&
                                        mentions("the luck of being the best") &&
                                        mentions("cut=-1: failed"));
  CHECK_THAT(printed(Detail::brief),
             mentions("not the score to expect") && !mentions("Expect") && !mentions("median"));
}

}  // namespace html_test
