#include "foldwise/estimators/baseline.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/report/curve_plots.hpp"
#include "foldwise/report/prediction_plots.hpp"
#include "foldwise/report/score_plots.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "foldwise/score/regression_metrics.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace plots_test {

using namespace foldwise;
namespace svg = detail::svg;
using support::mentions;
using support::occurrences;

std::string labels(const svg::Scale& scale) {
  return detail::join(detail::map(scale.ticks, [](const svg::Tick& tick) { return tick.label; }),
                      " ");
}

Summary summary(std::initializer_list<double> splits) {
  Summary made{"mse", support::numbers(splits)};
  detail::summarize(made, Detail::full);
  return made;
}

/// Its held-out loss is least at the second value.
FittingCurve curve_over(const std::string& field, const List<double>& values) {
  FittingCurve curve{.model = "m", .field = field, .metric = "mse", .best = 1};
  for (const double value : values) {
    const double loss = curve.points.size() == 1 ? 2 : 4;
    curve.points.push_back(
        {{summary({loss - 0.5, loss + 0.5}), summary({1, 1})}, detail::text(value), value});
  }
  return curve;
}

/// The centres of the circles of one radius.
List<svg::Point> circles(const std::string& plot, const std::string& radius) {
  List<svg::Point> found;
  for (auto at = plot.find("<circle cx='"); at != std::string::npos;
       at = plot.find("<circle cx='", at + 1)) {
    const std::string tag = plot.substr(at, plot.find('>', at) - at);
    if (tag.find(" r='" + radius + "'") == std::string::npos) continue;
    found.push_back({std::stod(tag.substr(12)), std::stod(tag.substr(tag.find("cy='") + 4))});
  }
  return found;
}

TEST_CASE("ticks are round numbers with the digits that tell them apart") {
  CHECK(labels(svg::linear_scale({0, 1})) == "0 0.2 0.4 0.6 0.8 1.0");
  CHECK(labels(svg::linear_scale({0.951, 0.999})) == "0.95 0.96 0.97 0.98 0.99 1.00");
  CHECK(labels(svg::linear_scale({-130, 160})) == "-100 -50 0 50 100 150");
  CHECK(labels(svg::linear_scale({1, 3}, 1)) == "1 2 3");
  CHECK(labels(svg::linear_scale({1e-9, 3e-9})) == "1.0e-09 1.5e-09 2.0e-09 2.5e-09 3.0e-09");
  CHECK(labels(svg::log_scale({0.001, 100})) == "0.001 0.01 0.1 1 10 100");
  CHECK(labels(svg::log_scale({1, 25})) == "1 2 5 10 20");
}

TEST_CASE("an axis has distinct ticks and holds its values, whatever they are") {
  const auto values = GENERATE(List<double>{5, 5}, List<double>{0}, List<double>{1.7e9, 1.7e9 + 1},
                               List<double>{1e-300, 1e300},
                               List<double>{2, detail::infinity, detail::not_a_number});
  const svg::Scale scale = svg::scale_for(values, 200);
  CHECK((scale.share(values[0]) > 0 && scale.share(values[0]) < 1));
  CHECK((scale.ticks.size() >= 2 && scale.ticks.size() <= 10));
  for (Index i = 1; i < scale.ticks.size(); ++i)
    CHECK(scale.ticks[i].label != scale.ticks[i - 1].label);
}

TEST_CASE("a fitting curve spaces c by its logarithm, and rings the best point") {
  const std::string plot = to_svg(curve_over("c", {0.1, 1, 10}));
  CHECK_THAT(plot, mentions("c (log scale)") && mentions("best: c = 1"));
  const auto points = circles(plot, "3.5");  // The legend's comes first.
  REQUIRE(points.size() == 4);
  CHECK_THAT(points[2].x - points[1].x, support::WithinAbs(points[3].x - points[2].x, 0.2));
  CHECK(points[2].y > points[1].y);
  const auto rings = circles(plot, "8");
  REQUIRE(rings.size() == 1);
  CHECK((rings[0].x == points[2].x && rings[0].y == points[2].y));

  CHECK_THAT(to_svg(curve_over("degree", {1, 2, 3})), !mentions("log scale"));
  CHECK_THAT(to_svg(curve_over("ridge", {0, 0.1, 10})),
             !mentions("log scale") && mentions(">0.1<"));
}

TEST_CASE("a score that does not exist is not drawn") {
  FittingCurve curve = curve_over("k", {1, 2, 3, 4});
  curve.points[2].held_out = summary({detail::not_a_number});
  curve.points[3].held_out = summary({detail::infinity, 1});
  const std::string plot = to_svg(curve);
  CHECK(circles(plot, "3.5").size() == 3);
  CHECK_THAT(plot, !mentions("nan") && !mentions("inf"));
}

TEST_CASE("a learning curve has a held-out and a training line per model") {
  const CurvePoint point{summary({2, 3}), summary({1, 1})};
  const std::string plot =
      to_svg(LearningCurve{"mse",
                           Better::lower,
                           "10-fold",
                           {10, 100},
                           {{"first", {point, point}}, {"second", {point, point}}}});
  CHECK_THAT(plot,
             mentions(">first<") && mentions(">second<") && mentions("training rows (log scale)"));
  CHECK(occurrences(plot, "stroke-dasharray") == 3);  // With the legend's.
}

TEST_CASE("importance shows the largest first, and says when it shows only some") {
  const Importance importance{
      "m",
      "10-fold",
      summary({1, 1}),
      {{"least", summary({0, 0})}, {"most", summary({4, 6})}, {"middle", summary({1, 2})}}};
  const std::string plot = to_svg(importance, 2);
  CHECK_THAT(plot, mentions("top 2 of 3") && mentions(">middle<") && !mentions(">least<"));
  CHECK(plot.find(">most<") < plot.find(">middle<"));
}

TEST_CASE("users' text is never markup") {
  CHECK(detail::escaped("<a b='c'>&\"") == "&#60;a b=&#39;c&#39;&#62;&#38;&#34;");
  CHECK(detail::escaped("\x1b \xff \xef\xbf\xbe \xe6\x97\xa5")
            .starts_with("\\x1b \xef\xbf\xbd \xef\xbf\xbd"));
  CHECK(detail::escaped("\xc3\xa9\xe6\x97\xa5\xf0\x9f\x90\xa7") ==
        "\xc3\xa9\xe6\x97\xa5\xf0\x9f\x90\xa7");
  FittingCurve curve = curve_over("<b>", {1, 2});
  curve.model = curve.metric = curve.points[1].label = "<b>" + std::string(500, 'x');
  CHECK_THAT(to_svg(curve), !mentions("<b>") && mentions("&#60;b&#62;"));
}

TEST_CASE("a long label is cut between characters") {
  std::string name;
  for (int i = 0; i < 50; ++i) name += "\xe6\x97\xa5";
  const std::string cut = svg::shortened(name, 100);
  CHECK(svg::text_width(cut) <= 100);
  CHECK(cut.size() > 9);
  CHECK(detail::escaped(cut) == cut);
}

TEST_CASE("plots of many rows stay small, and keep the outlier") {
  Vector y = support::normal_matrix(30'000, 1, 1);
  y[7] = 1000;
  const Run run = cross_validate(Baseline{}, regression(Matrix(Matrix::Zero(y.size(), 1)), y),
                                 KFold{.folds = 300});
  const auto dots = circles(residuals_svg(run), "2.4");
  CHECK(dots.size() < 300);
  CHECK(std::ranges::count_if(dots, [](svg::Point dot) { return dot.y < 100; }) == 1);
  CHECK(circles(fold_scores_svg({run}, Scorer(Mse{})), "2.6").size() == 100);
  CHECK_THROWS_WITH(roc_svg(run), mentions("needs classes"));
}

TEST_CASE("ROC has a curve per class, and none from splits that lack a class") {
  const auto data = support::noisy_classes({.classes = 3});
  const Run run = cross_validate(Baseline{}, data);
  CHECK(occurrences(roc_svg(run), ", AUC 0.") == 3);
  CHECK(occurrences(roc_svg(run, 2), ">2, AUC 0.") == 1);
  CHECK_THROWS_WITH(roc_svg(cross_validate(Baseline{}, data, LeaveOneOut{})),
                    mentions("stratified"));
  CHECK_THROWS_WITH(residuals_svg(run), mentions("need numbers"));
}

}  // namespace plots_test
