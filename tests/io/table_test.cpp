#include <cmath>

#include "foldwise/io/csv.hpp"
#include "foldwise/io/to_dataset.hpp"
#include "foldwise/preprocess/one_hot.hpp"
#include "foldwise/preprocess/transformer.hpp"
#include "support/catch.hpp"

namespace table_test {

using namespace foldwise;
using support::mentions;
using Words = List<std::string>;

/// Rows between bars, with _ for a gap.
std::string show(const Matrix& x) {
  std::string out;
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < x.cols(); ++j) {
      out += j > 0 ? " " : i > 0 ? "|" : "";
      out += std::isnan(x(i, j)) ? "_" : detail::text(x(i, j));
    }
  }
  return out;
}

Words names(const List<Feature>& features) {
  return detail::map(features, [](const Feature& feature) { return feature.name; });
}

Table customers() {
  return parse_csv(
      "Customer ID,name,plan,Monthly Spend,joined,blank,churn\n"
      "7,Ann,pro,1.5,1970-01-02,,yes\n"
      "3,Bo,gone,2.5,1970-01-03,,\n"
      "9,Cy,basic,,1970-01-04,,no\n"
      "4,Di,pro,4.5,1970-01-05,,no\n"
      "5,Ed,,5.5,1970-01-06,,yes\n");
}

TEST_CASE("a column is found whatever its case and spaces, and a typo gets the nearest") {
  const Table table = customers();
  CHECK(table.column("monthly_spend").name == "Monthly Spend");
  CHECK_THROWS_WITH(table.column("chrun"), mentions("'chrun'; the nearest is 'churn'"));
  CHECK_THROWS_WITH(to_dataset<Classification>(table, {.target = "churn", .ignore = {"plna"}}),
                    mentions("the nearest is 'plan'"));
  const Table alike = parse_csv("ab,AB\n1,2\n");
  CHECK(alike.column("AB").values[0] == 2);
  CHECK_THROWS_WITH(alike.column("Ab"), mentions("spell it exactly"));
}

TEST_CASE("a table becomes a dataset with its names, less what cannot predict") {
  const auto [data, rows, notes] = to_dataset<Classification>(customers(), {.target = "CHURN"});
  CHECK(rows == List<Index>{0, 2, 3, 4});
  CHECK(names(data.schema().features) == Words{"plan", "Monthly Spend", "joined"});
  CHECK(data.schema().features[0].categories == Words{"basic", "pro"});
  CHECK(show(data.x()) == "1 1.5 1|0 _ 3|1 4.5 4|_ 5.5 5");
  CHECK(show(data.target()) == "1|0|0|1");
  CHECK(data.schema().target == "churn");
  CHECK(data.schema().labels == List<int>{0, 1});
  CHECK(data.schema().class_names == Words{"no", "yes"});
  CHECK_THAT(detail::join(notes, " "),
             mentions("1 row without a value for 'churn'") &&
                 mentions("'Customer ID': it is named like an identifier") &&
                 mentions("'name': its text differs on every row") &&
                 mentions("'blank': it has no values") && mentions("'joined' holds dates"));
}

TEST_CASE("numbers are never an identifier by their values alone") {
  const Table table = parse_csv(
      "year,paid,width,PassengerId,ORDERID,y\n"
      "1,5,1,8,1,0.5\n2,9,2,3,2,1.5\n3,7,3,5,3,2.5\n");
  CHECK(names(regression(table, "y").schema().features) == Words{"year", "paid", "width"});
}

TEST_CASE("text or two values suggest classes") {
  const Table table = parse_csv("two,three,word\n-1,1,a\n4,2,b\n,3,c\n4,3,c\n");
  CHECK(suggests_classes(table, "two"));
  CHECK(suggests_classes(table, "word"));
  CHECK_FALSE(suggests_classes(table, "three"));
  CHECK_THROWS_WITH(regression(table, "word"), mentions("line 2") && mentions("--task"));
}

TEST_CASE("whole numbers keep their values as labels, and others are numbered") {
  const Table table = parse_csv("a,b,same\n10,2.5,1\n-1,0.5,1\n2,2.5,1\n");
  const auto whole = classification(table, "a");
  CHECK(whole.schema().labels == List<int>{-1, 2, 10});
  CHECK(show(whole.target()) == "2|0|1");
  const auto fractions = classification(table, "b");
  CHECK(fractions.schema().labels == List<int>{0, 1});
  CHECK(fractions.schema().class_names == Words{"0.5", "2.5"});
  CHECK_THROWS_WITH(classification(table, "same"), mentions("two classes"));
}

TEST_CASE("columns with a role reach the dataset and are not features") {
  const Table table = parse_csv(
      "x,w,g,t,f,junk,y\n"
      "1,2,9007199254740993,1970-01-03,1,1,5\n"
      "2,,,,,2,\n"
      "3,4,9007199254740992,1970-01-02,0,oops,6\n");
  const auto [data, rows, notes] = to_dataset<Regression>(table, {.target = "y",
                                                                  .weights = "w",
                                                                  .groups = "g",
                                                                  .time = "t",
                                                                  .folds = "f",
                                                                  .ignore = {"junk"}});
  CHECK(show(data.x()) == "1|3");
  CHECK(show(data.weights()) == "2|4");
  CHECK(List<Row>{data.group(0), data.group(1)} == List<Row>{1, 0});
  CHECK(List<double>{data.time(0), data.time(1)} == List<double>{2, 1});
  CHECK(show(column_values(table, "f", rows)) == "1|0");
  CHECK_THROWS_WITH(regression(table, "y"), mentions("line 4, column 'junk': 'oops'"));
}

TEST_CASE("a role that cannot be filled is refused") {
  const Table table = parse_csv("x,gap,sign,y\n1,1,1,5\n2,,-1,6\n");
  const auto with = [&](const Roles& roles) { return to_dataset<Regression>(table, roles); };
  CHECK_THROWS_WITH(with({.target = "y", .groups = "gap"}), mentions("line 3, column 'gap'"));
  CHECK_THROWS_WITH(with({.target = "y", .weights = "sign"}), mentions("line 3, column 'sign'"));
  CHECK_THROWS_WITH(with({.target = "y", .weights = "Y"}), mentions("is the target"));
  CHECK_THROWS_WITH(with({.target = "y", .ignore = {"x", "gap", "sign"}}),
                    mentions("no column is left"));
  CHECK_THROWS_WITH(regression(parse_csv("x,y\n1,\n"), "y"), mentions("has no values"));
}

TEST_CASE("categories that differ only in case are pointed out") {
  const Table table = parse_csv("sex,y\nmale,1\nMale,2\nmale,3\n");
  CHECK_THAT(detail::join(to_dataset<Regression>(table, {.target = "y"}).notes, " "),
             mentions("both 'Male' and 'male'"));
}

TEST_CASE("categories and classes have limits") {
  const auto with_levels = [](Index count) {
    std::string file = "c,y\nc0,0\n";
    for (Index i = 0; i < count; ++i) file += detail::text("c", i, ",", i, "\n");
    return parse_csv(file);
  };
  CHECK(regression(with_levels(TableLimits::categories), "y").rows() > TableLimits::categories);
  CHECK_THROWS_WITH(regression(with_levels(TableLimits::categories + 1), "y"),
                    mentions("10001 categories") && mentions("--ignore 'c'"));
  CHECK(classification(with_levels(TableLimits::classes), "c").classes() == TableLimits::classes);
  CHECK_THROWS_WITH(classification(with_levels(TableLimits::classes + 1), "c"),
                    mentions("1001 classes"));
}

TEST_CASE("new rows are matched by name and by the text of categories") {
  const Schema schema{.features = {{"code", {"007", "7", "x"}}, {"mass"}}};
  const auto features = [&](std::string_view file) {
    return show(features_for(parse_csv(file), schema));
  };
  CHECK(features("MASS,extra,code\n1.5,1,x\n,oops,new\n") == "2 1.5|_ _");
  CHECK(features("code,mass\n7,1\n007,2\n") == "1 1|0 2");
  CHECK(features("code,mass\n7,1\n007,2\nx,3\n") == "1 1|0 2|2 3");
  CHECK(features("code,mass\nNA,NA\n") == "_ _");
  CHECK_THROWS_WITH(features("code,mass\nx,heavy\n"), mentions("line 2, column 'mass'"));
  CHECK_THROWS_WITH(features("code,mas\nx,1\n"), mentions("'mass'; the nearest is 'mas'"));
}

static_assert(Transformer<OneHot, Classification> && detail::RowWise<OneHot>);

TEST_CASE("OneHot gives a named column per category, and zeros for any other") {
  const auto data = classification(customers(), "churn");
  const OneHot::Model model = OneHot{}.fit(data);
  CHECK(names(model.features()) == Words{"plan=basic", "plan=pro", "Monthly Spend", "joined"});
  CHECK(std::ranges::none_of(model.features(), &Feature::categorical));
  CHECK(show(model.transform(data.x())) == "0 1 1.5 1|1 0 _ 3|0 1 4.5 4|0 0 5.5 5");
  CHECK(show(model.transform(Matrix{{2, 8, 9}, {-1, 8, 9}, {0.5, 8, 9}})) ==
        "0 0 8 9|0 0 8 9|0 0 8 9");
  CHECK_THROWS_WITH(model.transform(Matrix::Zero(1, 2)), mentions("OneHot: x has 2 columns"));
}

TEST_CASE("OneHot's fit does not depend on the rows") {
  const auto data = classification(customers(), "churn");
  CHECK(show(OneHot{}.fit(data.subset(Sample{0})).transform(data.x())) ==
        show(OneHot{}.fit(data).transform(data.x())));
}

TEST_CASE("OneHot refuses a matrix that would exhaust memory") {
  const OneHot::Model model({Feature{"c", Words(10'000, "same")}});
  CHECK_THROWS_WITH(model.transform(Matrix::Zero(60'000, 1)), mentions("over the limit"));
}

TEST_CASE("a column named like an identifier can be kept") {
  const Table table = parse_csv("has_id,size,y\n0,2,1.5\n1,3,2.5\n1,5,4\n");
  CHECK(to_dataset<Regression>(table, {.target = "y"}).data.columns() == 1);
  const auto kept = to_dataset<Regression>(table, {.target = "y", .keep = {"has_id"}});
  CHECK(kept.data.schema().features[0].name == "has_id");
  CHECK(kept.notes.empty());
}

}  // namespace table_test
