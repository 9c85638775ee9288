#include "cli/program.hpp"

namespace evaluate_test {

using namespace support;
using Json = nlohmann::json;

/// x, then y = x for 0..5.
const std::string line = "x,y\n0,0\n1,1\n2,2\n3,3\n4,4\n5,5\n";

TEST_CASE("evaluate does a table's whole job unasked") {
  const Program program;
  CHECK_THAT(program.text("evaluate" + penguins + "--report report.html"),
             mentions("344 rows") && mentions("classification of species (3 classes)") &&
                 mentions("Gaps are filled") && mentions("island (3)") &&
                 mentions("tuned knn chose k=") && mentions("cannot be told from it") &&
                 mentions("Expect accuracy 0.9"));
  const std::string page = program.read("report.html");
  CHECK(occurrences(page, "<svg") == 5);
  CHECK_THAT(page,
             mentions("Chinstrap") && mentions("bill_length_mm") && mentions("--target species"));

  program.text("evaluate" + diabetes + "--report report.html");
  CHECK_THAT(program.read("report.html"),
             mentions("residuals") && mentions("ridge (log scale)") && !mentions("Confusion"));
}

TEST_CASE("evaluate keeps the order of --model, and compares every pair") {
  const Json json = Program().json(
      "evaluate" + wine +
      "--model baseline --model knn:k=1,5 --model tree --metric accuracy --metric brier");
  CHECK(json.at("rows") == 178);
  CHECK(json.at("seconds") > 0);
  const Json& results = json.at("results");
  REQUIRE(results.size() == 3);
  CHECK(results[1].at("model") == "knn:k=1,5");
  CHECK(results[1].at("choices").size() == 10);
  for (const Json& result : results) {
    REQUIRE(result.at("metrics").size() == 2);
    for (const Json& metric : result.at("metrics")) {
      CHECK(metric.at("splits").size() == 10);
      CHECK(metric.at("interval").at(0) < metric.at("pooled"));
      CHECK(metric.at("interval").at(1) > metric.at("pooled"));
    }
  }
  const auto pooled = [&](const Json& place) {
    return results.at(place.get<std::size_t>())
        .at("metrics")
        .at("accuracy")
        .at("pooled")
        .get<double>();
  };
  REQUIRE(json.at("comparisons").size() == 3);
  for (const Json& pair : json.at("comparisons")) {
    CHECK_THAT(pair.at("difference").get<double>(),
               WithinAbs(pooled(pair.at("a")) - pooled(pair.at("b")), 1e-12));
    CHECK(pair.at("interval").size() == 2);
    if (pair.at("a") == 0) CHECK(pair.at("p") < 0.001);
  }
}

TEST_CASE("--brief gives the same mean, sigma and pooled score, and nothing else") {
  const Program program;
  const std::string command = GENERATE("evaluate", "tune") + wine + "--model knn --model tree";
  const Json full = program.json(command).at("results").at(1).at("metrics").at("accuracy");
  const Json brief = program.json(command + " --brief");
  CHECK(
      brief.at("results").at(1).at("metrics").at("accuracy") ==
      Json{{"mean", full.at("mean")}, {"sigma", full.at("sigma")}, {"pooled", full.at("pooled")}});
  CHECK_FALSE((brief.contains("comparisons") || brief.contains("expected")));
  CHECK_THAT(program.text(command + " --brief"), !mentions("interval") && !mentions("Expect"));
}

TEST_CASE("the seed changes the result, and the number of threads does not") {
  const Program program;
  const std::string command = "evaluate" + penguins + "--metric log_loss --model logistic:c=0.1,1 ";
  const std::string one = program.text(command + "--threads 1");
  CHECK(one == program.text(command + "--threads 3"));
  CHECK(one != program.text(command + "--seed 1"));
}

TEST_CASE("tune reports a failed candidate, where evaluate refuses a failed model") {
  const Program program;
  program.write("line.csv", line);
  const std::string table = " line.csv --target y --resample loo ";
  const Json json = program.json("tune" + table + "--model knn:k=6,1,2");
  const Json& results = json.at("results");
  CHECK(results.at(0).at("failure").at("split") == 0);
  CHECK(results.at(0).at("metrics").at("mse").at("mean").is_null());
  // An inner row's two neighbours tie and share the place, so only the two ends miss.
  CHECK_THAT(results.at(1).at("metrics").at("mse").at("mean").get<double>(),
             WithinRel(2.0 / 6, 1e-9));
  CHECK_THAT(results.at(2).at("metrics").at("mse").at("mean").get<double>(), WithinRel(0.75, 1e-9));
  CHECK(json.at("best") == 1);
  CHECK_THAT(program.error("tune" + table + "--model knn:k=5,1,2 --metric r2"),
             mentions("no candidate has a score"));
  CHECK_THAT(program.error("evaluate" + table + "--model baseline --model knn:k=6"),
             mentions("knn:k=6 failed on split 0"));
}

TEST_CASE("a default model that fails is reported, and cannot win") {
  const Program program;
  program.write("line.csv", line);
  // Five inner folds do not fit into the three rows that a split trains on.
  const Json json = program.json("evaluate line.csv --target y --resample kfold:folds=2");
  CHECK(json.at("results").at(1).contains("failure"));
  CHECK_FALSE(json.at("results").at(json.at("best").get<std::size_t>()).contains("failure"));
  CHECK_THAT(json.at("notes").dump(), mentions("tuned polynomial: failed on split 0"));
}

TEST_CASE("tune expects less than its best score") {
  const Program program;
  const std::string command = "tune" + diabetes + "--model knn:k=9,11,13,15,17,19,21";
  const Json json = program.json(command);
  const Json& best =
      json.at("results").at(json.at("best").get<std::size_t>()).at("metrics").at("mse");
  CHECK(json.at("expected").at("estimate") > best.at("pooled"));
  CHECK_THAT(program.text(command + " --report report.html"),
             mentions("the luck of being the best of 7"));
  CHECK_THAT(program.read("report.html"), mentions("Fitting curve of knn"));
}

TEST_CASE("a criterion scores tune's candidates on all rows, and tunes for evaluate") {
  const Program program;
  program.write("five.csv", "x,y\n1,1\n2,3\n3,2\n4,5\n5,4\n");
  const Json json =
      program.json("tune five.csv --target y --model polynomial:degree=1,2 --metric bic");
  CHECK_THAT(json.at("results").at(0).at("criteria").at("bic").get<double>(),
             WithinAbs(17.375179, 1e-6));
  CHECK(json.at("best") == 0);
  CHECK_THAT(program.text("tune" + diabetes + "--metric mdl --metric mae"),
             mentions("has the best mdl") && !mentions("Expect"));

  // Inner folds as many as these could not be made, so they were not.
  const Json nested =
      program.json("evaluate" + diabetes +
                   "--model polynomial:degree=0,1,2 --metric bic --inner kfold:folds=999");
  CHECK(nested.at("results").at(0).at("choices") ==
        Json(std::vector<std::string>(10, "polynomial:degree=1")));
  CHECK_THAT(program.error("evaluate" + wine + "--model knn:k=1,3 --metric aic"),
             mentions("no likelihood"));
}

TEST_CASE("outer or inner splits that ignore the times are pointed out") {
  const Program program;
  const std::string command = "evaluate" + diabetes + "--time age --model knn:k=5,9 ";
  CHECK_THAT(program.text(command), mentions("split in time"));
  CHECK_THAT(program.text(command + "--resample time"), mentions("--inner time"));
  CHECK_THAT(program.text(command + "--resample time --inner time"),
             !mentions("split in time") && !mentions("--inner time"));
}

TEST_CASE("a lookup table does no better than the baseline on new rows") {
  const Json results = Program()
                           .json("tune" + diabetes + "--model baseline --model lookup:max_rows=100")
                           .at("results");
  CHECK_THAT(results.at(1).at("metrics").at("mse").at("mean").get<double>(),
             WithinRel(results.at(0).at("metrics").at("mse").at("mean").get<double>(), 1e-9));
}

TEST_CASE("an ensemble is scored after its members") {
  const Json results =
      Program()
          .json("evaluate" + diabetes +
                "--model polynomial --model knn --ensemble mean --ensemble stacking")
          .at("results");
  REQUIRE(results.size() == 4);
  CHECK(results[2].at("model") == "mean");
  const auto mse = [&](std::size_t i) {
    return results[i].at("metrics").at("mse").at("pooled").get<double>();
  };
  CHECK(mse(2) < (mse(0) + mse(1)) / 2);  // The square is convex.
}

TEST_CASE("--predictions names each row by its line in the file") {
  const Program program;
  program.write("gap.csv", "x,y\n1,1\n2,\n3,2\n4,6\n");
  program.text(
      "evaluate gap.csv --target y --model baseline --resample loo --predictions held.csv");
  CHECK(program.read("held.csv") ==
        "model,split,line,actual,predicted\nbaseline,0,2,1,4\nbaseline,1,4,2,3.5\nbaseline,2,5,6,1."
        "5\n");
}

TEST_CASE("--predict refits the best model, and matches columns by name") {
  const Program program;
  std::string table = "a,b,y\n";
  for (int i = 0; i < 21; ++i)
    table += std::to_string(i) + "," + std::to_string(i % 3) + "," +
             std::to_string(2 * i + 100 * (i % 3)) + "\n";
  program.write("old.csv", table);
  program.write("new.csv", "extra,B,a\nu,1,50\nv,0,\n");
  const std::string command =
      GENERATE(std::string("evaluate"), std::string("tune")) +
      " old.csv --target y --model baseline --model polynomial --predict new.csv";
  const Json json = program.json(command);
  CHECK_THAT(json.at("predictions").at(0).at("predicted").get<double>(), WithinRel(200.0, 1e-9));
  CHECK_THAT(json.at("predictions").at(1).at("predicted").get<double>(), WithinRel(20.0, 1e-9));
  CHECK_THAT(program.text(command), mentions("200.000") && mentions("in a (1)"));
  CHECK_THAT(program.text(command + " --output out.csv"), !mentions("200.000"));
  CHECK(program.read("out.csv").starts_with("line,predicted\n2,"));
  program.write("new.csv", "a,c\n1,2\n");
  CHECK_THAT(program.error(command), mentions("--predict new.csv") && mentions("'b'"));
}

TEST_CASE("users' text stays text in every output") {
  const Program program;
  std::string table = "<i>\x1b[31m,y\n";
  for (int i = 0; i < 40; ++i)
    table += std::string(i % 3 == 0 ? "p" : "q") + (i % 2 == 0 ? ",=1+1\n" : ",<b>\n");
  program.write("odd.csv", table);
  const std::string command =
      "evaluate odd.csv --target y --model tree:max_depth=1,2 --predict odd.csv ";
  CHECK_THAT(program.text(command + "--report r.html --predictions p.csv"),
             !mentions("\x1b") && mentions("\\x1b[31m"));
  CHECK_THAT(program.read("r.html"),
             !mentions("<b>") && !mentions("<i>") && mentions("&#60;b&#62;"));
  CHECK_THAT(program.read("p.csv"), !mentions(",=") && mentions(",'=1+1"));
  CHECK(program.json(command).at("predictions").at(0).at("probabilities").contains("=1+1"));
}

}  // namespace evaluate_test
