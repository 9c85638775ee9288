#include "foldwise/estimators/baseline.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/io/csv.hpp"
#include "foldwise/io/json.hpp"
#include "foldwise/io/to_csv.hpp"
#include "foldwise/io/to_dataset.hpp"
#include "foldwise/resample/leave_out.hpp"
#include "support/catch.hpp"
#include "support/fixed_rules.hpp"

namespace results_test {

using namespace foldwise;
using support::mentions;

Assessment two_models(const Scope& scope = {}) {
  const auto data = support::noisy_curve();
  return assess({cross_validate(Baseline{}, data), cross_validate(support::Echo{}, data)},
                {Scorer(Mse{}), Scorer(Mae{})}, scope);
}

TEST_CASE("text that a spreadsheet would run is inert, and numbers are left alone") {
  using detail::csv_text;
  CHECK(csv_text("=1+1") == "'=1+1");
  CHECK(csv_text(" @SUM(A1)") == "' @SUM(A1)");
  CHECK(csv_text("+A1") == "'+A1");
  CHECK(csv_text("-1+2") == "'-1+2");
  CHECK(csv_text("-inf") == "'-inf");
  CHECK(csv_text("\t=1") == "\\x09=1");
  CHECK(csv_text("a;=1") == "\"a;=1\"");
  CHECK(csv_text("=f(\"a\",b)") == "\"'=f(\"\"a\"\",b)\"");
  CHECK(csv_text("-1") == "-1");
  CHECK(csv_text("").empty());
}

TEST_CASE("held-out predictions are written beside their own rows") {
  const auto data = regression(Matrix(support::numbers({0, 0, 0})), support::numbers({1, 2, 6}));
  const Run run = cross_validate(Baseline{}, data, LeaveOneOut{});
  CHECK(predictions_csv({run}) ==
        "model,split,row,actual,predicted\nbaseline,0,0,1,4\nbaseline,1,1,2,3.5\nbaseline,2,2,6,1."
        "5\n");
  CHECK_THAT(predictions_csv({run}, {2, 5, 9}), mentions("line,actual") && mentions("2,9,6,1.5\n"));
  CHECK_THROWS_WITH(predictions_csv({run}, {2, 5}), mentions("2 lines for 3 rows"));
}

TEST_CASE("predicted classes are written by name, with their probabilities") {
  const auto data = classification(parse_csv("x,y\n1,=a\n2,=a\n3,=a\n4,\"b,c\"\n"), "y");
  CHECK(predictions_csv(Baseline{}.fit(data).predictions(Matrix::Zero(1, 1)), data.schema()) ==
        "row,predicted,p(=a),\"p(b,c)\"\n0,'=a,0.75,0.25\n");
}

TEST_CASE("scores read back from CSV to the last bit") {
  const Assessment all = two_models();
  const Table table = parse_csv(to_csv(all));
  REQUIRE(table.rows() == 4);
  CHECK(table.column("mean").values[1] == all.runs[0].score(Scorer(Mae{})).mean);
  CHECK(table.column("high").values[3] == all.runs[1].interval(Scorer(Mae{})).high);
}

TEST_CASE("an assessment's JSON has its intervals and comparisons, unless it is brief") {
  const Assessment all = two_models();
  const Json json = to_json(all);
  const Interval interval = all.runs[1].interval(Scorer(Mae{}));
  CHECK(json.at("results").at(1).at("metrics").at("mae").at("interval") ==
        Json::array({interval.low, interval.high}));
  REQUIRE(json.at("comparisons").size() == 1);
  const Json& pair = json.at("comparisons").at(0);
  CHECK((pair.at("a") == 0 && pair.at("b") == 1));
  CHECK_THAT(pair.at("difference").get<double>(),
             support::WithinRel(all.summaries[0][0].pooled - all.summaries[1][0].pooled, 1e-12));
  CHECK(json.at("best") == 1);

  const Json brief = to_json(two_models({Detail::brief}));
  CHECK(brief.at("results").at(0).at("metrics").at("mse").size() == 3);
  CHECK(brief.at("best") == 1);
  CHECK_FALSE((brief.contains("comparisons") || brief.contains("expected")));
}

TEST_CASE("JSON spells what it has no number for") {
  CHECK(json_numbers(List<double>{detail::not_a_number, detail::infinity, -detail::infinity, 0.5})
            .dump() == R"([null,"inf","-inf",0.5])");
}

}  // namespace results_test
