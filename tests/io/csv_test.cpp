#include "foldwise/io/csv.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <locale>
#include <random>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace csv_test {

using namespace foldwise;
using support::mentions;

/// A column's values on one line, so that a failure shows them all.
std::string show(const Column& column) {
  const auto cell = [&](double value) {
    if (std::isnan(value)) return std::string("_");
    return column.type == ColumnType::text ? column.levels[static_cast<Index>(value)]
                                           : detail::text(value);
  };
  return detail::join(detail::map(column.values, cell), "|");
}

std::string show(std::string_view file, std::string_view name, const CsvOptions& options = {}) {
  return show(parse_csv(file, options).column(name));
}

std::string repeated(std::string_view piece, Index count) {
  std::string out;
  for (Index i = 0; i < count; ++i) out += piece;
  return out;
}

TEST_CASE("a file gives the same table however it was saved") {
  const std::string file = GENERATE(
      "kind,mass,n\na b,1.5,3\nc,-20.25,4\n",                               // clean
      "kind,mass,n\na b,1.5,3\nc,-20.25,4",                                 // no last line end
      "kind,mass,n\r\na b,1.5,3\r\nc,-20.25,4\r\n",                         // Windows
      "kind,mass,n\ra b,1.5,3\rc,-20.25,4\r",                               // old Mac
      "kind;mass;n\na b;1.5;3\nc;-20.25;4\n",                               // semicolons
      "kind;mass;n\na b;1,5;3\nc;-20,25;4\n",                               // decimal commas
      "kind,mass,n\na b,\"1,5\",3\nc,\"-20,25\",4\n",                       // those in quotes
      "kind\tmass\tn\na b\t1,5\t3\nc\t-20,25\t4\n",                         // tabs
      "kind|mass|n\na b|1.5|3\nc|-20.25|4\n",                               // bars
      "\"kind\";\"mass\";\"n\"\n\"a b\";\"1.5\";\"3\"\n\"c\";-20.25;4\n",   // quotes
      "\xEF\xBB\xBFkind,mass,n\na b,1.5,3\nc,-20.25,4\n",                   // byte-order mark
      " kind , mass,n \n \"a b\" , 1.5,3\n\" c\",-20.25\u00A0,\t4\n",       // spaces
      "KIND,Mass,N\na b,1.5,3\nc,-20.25,4\n",                               // header case
      "\nkind,mass,n\n\na b,1.5,3\n,,\n  \nc,-20.25,4\n\n",                 // empty rows
      ",kind,,mass,n,,\n,a b,,1.5,3,,\n,c,,-20.25,4,,\n",                   // empty columns
      "kind,mass,n\na b,1.5,3,\nc,-20.25,4,\n",                             // rows end in a comma
      "Survey\n\nkind,mass,n\na b,1.5,3\nc,-20.25,4\n",                     // title
      "Survey;;\n;;\nkind;mass;n\na b;1,5;3\nc;-20,25;4\n",                 // padded title
      "Survey, May 2024\nkind,mass,n\na b,1.5,3\nc,-20.25,4\n",             // title with a comma
      "sep=;\nkind;mass;n\na b;1,5;3\nc;-20,25;4\n",                        // Excel's hint
      "# by a, b, c, d\nkind,mass,n\na b,1.5,3\nc,-20.25,4\n",              // comment
      ",kind,mass,n\n0,a b,1.5,3\n1,c,-20.25,4\n",                          // pandas
      "Unnamed: 0,kind,mass,n\n0,a b,1.5,3\n1,c,-20.25,4\n",                // pandas twice
      "\"\",\"kind\",\"mass\",\"n\"\n\"1\",a b,1.5,3\n\"2\",c,-20.25,4\n",  // R's write.csv
      "\"kind\",\"mass\",\"n\"\n\"1\",a b,1.5,3\n\"2\",c,-20.25,4\n",       // R's write.table
      "kind,mass,n\na b,1.5,3\nc,-20.25,4\nTotal,-18.75,7\n",               // totals
      "kind,mass,n\na b,+15E-1,3.0\nc,\u221220.25,4.\n");                   // other spellings
  CAPTURE(file);
  const Table table = parse_csv(file);
  REQUIRE(table.columns().size() == 3);
  CHECK(show(table.column("kind")) == "a b|c");
  CHECK(show(table.column("mass")) == "1.5|-20.25");
  CHECK(show(table.column("n")) == "3|4");
  CHECK(table.column("mass").type == ColumnType::number);
}

TEST_CASE("what reading skips is noted, and rows keep their lines") {
  const Table table = parse_csv("Survey\r\n,a,b\r\n0,\"x\r\ny\",1\r\n\r\n1,z,2\r\nTotal,,3\r\n");
  REQUIRE(table.rows() == 2);
  CHECK(table.line(0) == 3);
  CHECK(table.line(1) == 6);
  CHECK_THAT(detail::join(table.notes(), " "),
             mentions("header on line 2") && mentions("index column") && mentions("line 7"));
  CHECK(parse_csv("a,b\n1,2\n").notes().empty());
  CHECK(show("firm,n\nBP,1\nEni,2\nTotal,9\n", "firm") == "BP|Eni|Total");
}

TEST_CASE("quotes hold delimiters, quotes and line ends") {
  CHECK(show("a,b\n\"x,y\",1\n\"say \"\"hi\"\"\",2\n\"p\nq\",3\n5\" nail,4\n", "a") ==
        "x,y|say \"hi\"|p\nq|5\" nail");
  CHECK_THROWS_WITH(parse_csv("a,b\n1,2\n3,\"x\n4,5\n"), mentions("line 3, field 2 opens a quote"));
  CHECK_THROWS_WITH(parse_csv("a,b\n\"Al\" Li,2\n\"x\",3\n"), mentions("line 2, field 1"));
}

TEST_CASE("gaps are missing, never 0, and None is a category") {
  CHECK(show("1,2\n3,", "column2") == "2|_");
  CHECK(show("a,b\n1,NA\n2,NaN\n3,n/a\n4,\"\"\n5,#N/A\n6,7\n", "b") == "_|_|_|_|_|7");
  CHECK(show("a,b\n1,None\n2,NA\n3,Na\n", "b") == "None|_|Na");
  CHECK(show("a,b\n1,?\n2,-99\n3,5\n", "b", {.missing = {"?", "-99"}}) == "_|_|5");
}

TEST_CASE("a row of the wrong length is refused by line and field") {
  CHECK_THROWS_WITH(parse_csv("1,2\n3"), mentions("line 2") && mentions("field 2 is absent"));
  CHECK_THROWS_WITH(parse_csv("1,2\n3,4,9"), mentions("line 2") && mentions("field 3, '9'"));
  CHECK_THROWS_WITH(parse_csv("a,b\n1,2,3\n4,5,6\n"), mentions("line 2") && mentions("field 3"));
}

TEST_CASE("a stray word is an error when its column is used, and never a category") {
  const std::string word = GENERATE("4x", "None", "inf", "1e999", "#DIV/0!", "1.2.3", "0x10");
  const Table table = parse_csv("a,b\n1,2\n3," + word);
  CHECK_THROWS_WITH(table.column("b"), mentions("line 3, column 'b': '" + word + "'") &&
                                           mentions("--text") && mentions("--ignore"));
  CHECK(show(table.column("a")) == "1|3");
  CHECK(show("a,b\n1,2\n3," + word, "b", {.text_columns = {"B"}}) == "2|" + word);
}

TEST_CASE("numbers or words are told by the majority") {
  CHECK_THROWS_WITH(show("1,2\n3,4x", "column2"), mentions("line 2, column 'column2': '4x'"));
  CHECK_THROWS_WITH(show("a,b\n1,?\n2,?\n3,?\n4,1.5\n5,2.5\n", "b"), mentions("line 2"));
  CHECK(show("a,b\n1,x\n2,y\n3,0\n", "b") == "x|y|0");
}

TEST_CASE("the header is found, or asked for") {
  CHECK(show("a,b\n1,2", "a") == "1");
  CHECK(show("\xEF\xBB\xBF"
             "1.5,2\r\n3,4",
             "column1") == "1.5|3");
  CHECK(show("1,5;2,5\n3,5;4,5\n", "column2") == "2.5|4.5");
  CHECK(show(",0,1\n0,5,6\n1,7,8\n", "1") == "6|8");
  CHECK(show(",x\n0,5\n1,7\n", "x") == "5|7");
  CHECK(show("y,2020\n1,5\n", "2020") == "5");

  const std::string unclear = "town,2019,2020\nAyr,5,6\n";
  CHECK_THROWS_WITH(parse_csv(unclear), mentions("--header-line 1 or --no-header"));
  CHECK(show(unclear, "2020", {.header_line = 1}) == "6");
  CHECK(show(unclear, "column3", {.no_header = true}) == "2020|6");
  CHECK(show("a \"title\nby,me\nx,y\n1,2\n", "y", {.header_line = 3}) == "2");
  CHECK_THROWS_WITH(parse_csv("a,b,a\n1,2,3\n"), mentions("field 1 and field 3 'a'"));
}

TEST_CASE("an unclear delimiter is asked for") {
  CHECK_THROWS_WITH(parse_csv("a,b;c\nx,y;z\n"), mentions("line 1") && mentions("--delimiter"));
  CHECK(show("a,b;c\nx,y;z\n", "a,b", {.delimiter = ';'}) == "x,y");
  CHECK_THROWS_WITH(parse_csv("x\n1,5\n2,5\n"), mentions("--delimiter"));
  CHECK(show("x\n1,5\n2,5\n", "x", {.delimiter = ';'}) == "1.5|2.5");
}

TEST_CASE("a wide file's decimal commas are not taken for delimiters") {
  std::string file = "y";
  for (int j = 0; j < 2000; ++j) file += detail::text(";x", j);
  file += repeated("\n1,5" + repeated(";7", 2000), 120);
  CHECK(parse_csv(file).column("y").values == List<double>(120, 1.5));
}

TEST_CASE("the decimal mark follows from the column, then the file, then the option") {
  CHECK(show("a;b\n1.234;1\n2.345,5;2\n", "a") == "1234|2345.5");
  CHECK(show("a;b\n1.234;0,5\n", "a") == "1234");
  CHECK(show("a;b\n1.234;0.5\n", "a") == "1.234");
  CHECK(show("a,b\n\"1,234\",0.5\n", "a") == "1234");
  CHECK_THROWS_WITH(show("a;b;c\n1.234;0.5;0,5\n", "a"), mentions("--decimal"));
  CHECK(show("a,b\n1.250,1\n", "a") == "1.25");
  CHECK_THROWS_WITH(show("a;b\n7;1\n1.234;2\n", "a"),
                    mentions("line 3, column 'a': '1.234'") && mentions("--decimal"));
  CHECK_THROWS_WITH(show("a,b\n\"1,234\",2\n", "a"), mentions("--decimal"));
  CHECK(show("a;b\n1.234;2\n", "a", {.decimal = ','}) == "1234");
  CHECK(show("a;b\n1.234;2\n", "a", {.decimal = '.'}) == "1.234");
  CHECK_THROWS_WITH(show("a;b\n1,5;1\n2,5;1\n3.5;1\n", "a"), mentions("line 4"));
}

TEST_CASE("numbers are read as spreadsheets show them") {
  CHECK(show("a;b\n$1,200.50;1\n-$3;1\n(4);1\n12.3%;1\n1 000;1\n5 \u20AC;1\n1'000;1\n", "a") ==
        "1200.5|-3|-4|0.123|1000|5|1000");
}

TEST_CASE("numbers are rounded as from_chars rounds them") {
  std::mt19937_64 random(1);
  std::string file = "x,y\n";
  List<double> expected(5000);
  for (double& value : expected) {
    std::string digits = detail::text(random()).substr(0, 1 + random() % 19);
    digits.insert(random() % digits.size(), ".");
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    file += digits + ",0\n";
  }
  CHECK(parse_csv(file).column("x").values == expected);
}

TEST_CASE("the global locale does not change a number") {
  struct Continental : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global({std::locale::classic(), new Continental});
  const std::string read = show("a,b\n1.250,1\n", "a");
  std::locale::global(before);
  CHECK(read == "1.25");
}

TEST_CASE("a date is days since 1970") {
  const auto [cell, days] = GENERATE(table<std::string, double>({
      {"2024-02-29", 19782},
      {"2024/2/29", 19782},
      {"29/02/2024", 19782},
      {"2/29/24", 19782},
      {"01.03.2024", 19783},
      {"29-Feb-24", 19782},
      {"February 29, 2024", 19782},
      {"Thursday, 29 February 2024", 19782},
      {"2024-03", 19783},
      {"1969-12-31", -1},
      {"2024-02-29 06:00", 19782.25},
      {"2/29/2024 6:00:00 PM", 19782.75},
      {"2/29/2024 12:00 AM", 19782},
      {"2024-02-29T13:30:00.0+01:30", 19782.5},
  }));
  CAPTURE(cell);
  const Column column = parse_csv("day;n\n" + cell + ";1\n").column("day");
  CHECK(column.type == ColumnType::date);
  CHECK(column.values == List<double>{days});
}

TEST_CASE("the order of day and month is never guessed") {
  const std::string file = "day,n\n01/01/1970,1\n01/02/1970,2\n";
  CHECK_THROWS_WITH(show(file, "day"),
                    mentions("line 3, column 'day': '01/02/1970'") && mentions("--date-order"));
  CHECK(show(file, "day", {.date_order = DateOrder::day_first}) == "0|31");
  CHECK(show(file, "day", {.date_order = DateOrder::month_first}) == "0|1");
  CHECK(show(file + "01/13/1970,3\n", "day") == "0|1|12");
  CHECK_THROWS_WITH(show("day,n\n2023-02-28,1\n2023-02-29,2\n", "day"),
                    mentions("line 3") && mentions("is not a date"));
  CHECK(show("version,n\n1.2.10,1\n", "version") == "1.2.10");
}

TEST_CASE("text is UTF-8 unless an encoding is named") {
  const std::string western = "town,n\nParis,1\nK\xF6ln,2\n";
  CHECK_THROWS_WITH(parse_csv(western), mentions("line 3") && mentions("--encoding"));
  CHECK(show(western, "town", {.encoding = "windows-1252"}) == "Paris|K\u00F6ln");
  std::string wide = "\xFF\xFE";
  for (const char c : western) wide += {c, '\0'};
  CHECK(show(wide, "town", {.encoding = "utf-16"}) == "Paris|K\u00F6ln");
  CHECK_THROWS_WITH(parse_csv(wide), mentions("--encoding"));
  CHECK_THROWS_WITH(parse_csv(std::string("a\0,\0b\0", 6)), mentions("NUL"));
  CHECK_THROWS_WITH(parse_csv(western, {.encoding = "runes"}), mentions("'runes' is unknown"));
}

TEST_CASE("a character is checked whole wherever it falls") {
  const std::string start = "a,b\n1," + repeated("x", GENERATE(range(1, 10)));
  CHECK_THAT(show(start + "\u20ACyyyyyyyy\n", "b"), mentions("x\u20ACy"));
  CHECK_THROWS_WITH(parse_csv(start + "\xC3yyyyyyyy\xA9\n"), mentions("line 2 is not UTF-8"));
}

TEST_CASE("levels are sorted, however many and however alike") {
  std::string file = "word,n\n";
  List<std::string> words;
  for (int i = 0; i < 3000; ++i) {
    words.push_back(detail::text(i % 2 ? "a long shared start " : "\u00E9", i * 7919 % 1000));
    file += words.back() + ",1\n";
  }
  const Column column = parse_csv(file).column("word");
  CHECK(show(column) == detail::join(words, "|"));
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  CHECK(column.levels == words);
}

TEST_CASE("identifiers that repeat late, and gaps among them, are coded like any text") {
  std::string file = "word,n\n";
  List<std::string> words;
  for (int i = 0; i < 12'000; ++i) {
    const int id = i < 10'000 ? i * 7919 % 10'007 : i % 50;
    words.push_back(i % 1000 == 999 ? "_" : detail::text(repeated("id-", 1 + id % 6), id));
    file += (words.back() == "_" ? "" : words.back()) + ",1\n";
  }
  const Column column = parse_csv(file).column("word");
  CHECK(show(column) == detail::join(words, "|"));
  std::erase(words, "_");
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  CHECK(column.levels == words);
}

TEST_CASE("text is split alike in blocks and, near its end, a byte at a time") {
  namespace csv = detail::csv;
  const auto records = [](std::string_view text, char delimiter) {
    std::string all;
    try {
      csv::Source{text}.for_each_record(delimiter, [&](const csv::Record& record) {
        all += detail::text(record.line, ":");
        for (const std::string_view cell : record.cells) all += detail::text("[", cell, "]");
        return true;
      });
    } catch (const InvalidArgument& error) {
      all += error.what();
    }
    return all;
  };
  constexpr std::string_view alphabet = "aaaaaaaa1111,,,,,,\t\t  \n\r\"\xC2\xA0";
  std::mt19937_64 random(2);
  for (int i = 0; i < 5000; ++i) {
    std::string text(random() % csv::TextBlock::size, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    const char delimiter = i % 4 == 0 ? '\t' : ',';
    CAPTURE(text, delimiter);
    REQUIRE(records(text + std::string(40, '\n'), delimiter) == records(text, delimiter));
  }
}

TEST_CASE("eight bytes read at once give the number that one at a time do") {
  namespace csv = detail::csv;
  constexpr std::string_view alphabet = "0019995-.,/:e\xFA";
  std::mt19937_64 random(1);
  int numbers = 0;
  int wrong = 0;
  for (int i = 0; i < 100'000; ++i) {
    std::array<char, 8> bytes{};
    const std::string_view cell(bytes.data(), 1 + random() % 8);
    for (std::size_t k = 0; k < cell.size(); ++k) bytes[k] = alphabet[random() % alphabet.size()];
    const char decimal = i % 2 == 0 ? '.' : ',';
    double value = 0;
    if (csv::read_octet(csv::load_octet(bytes.data()), cell.size(), decimal, value)) {
      const double expected = csv::read_number(cell, decimal);
      wrong += value != expected || std::signbit(value) != std::signbit(expected);
      ++numbers;
    } else {
      wrong += !std::isnan(csv::short_number(cell, decimal));
    }
  }
  CHECK(numbers > 10'000);
  CHECK(wrong == 0);
}

TEST_CASE("input up to the limits is read, and past them refused") {
  const std::string delimiter = GENERATE(",", ";");
  const std::string widest = "5" + repeated(delimiter + "5", TableLimits::columns - 1);
  CHECK(parse_csv(widest).columns().size() == TableLimits::columns);
  CHECK_THROWS_WITH(parse_csv(widest + delimiter + "5"), mentions("limit of 100000 columns"));
  const std::string longest =
      "a" + delimiter + "b\n1" + delimiter + repeated("x", TableLimits::cell_bytes);
  CHECK(std::ssize(parse_csv(longest).column("b").levels[0]) == TableLimits::cell_bytes);
  CHECK_THROWS_WITH(parse_csv(longest + "x"), mentions("line 2, field 2 is over the limit"));
}

TEST_CASE("empty input and senseless options are refused") {
  CHECK_THROWS_WITH(parse_csv(""), mentions("empty"));
  CHECK_THROWS_WITH(parse_csv("a,b\n"), mentions("no rows"));
  CHECK_THROWS_WITH(parse_csv("a,b\n1,2", {.decimal = ';'}), mentions("--decimal is ';'"));
  CHECK_THROWS_WITH(parse_csv("a,b\n1,2", {.delimiter = '"'}), mentions("--delimiter must"));
  CHECK_THROWS_WITH(parse_csv("a,b\n1,2", {.header_line = 0}), mentions("count from 1"));
  CHECK_THROWS_WITH(parse_csv("a,b\n1,2", {.header_line = 9}), mentions("--header-line is 9"));
}

TEST_CASE("a message cannot steer the terminal") {
  CHECK_THROWS_WITH(show("a,b\n1,2\n3,\x1B[2J\n", "b"), mentions("'?[2J'"));
}

TEST_CASE("read_csv reads a file, or says why not") {
  const support::Scratch scratch;
  scratch.write("a.csv", "a,b\n" + repeated("1,2\n", 40'000));
  CHECK(read_csv(scratch.path("a.csv")).column("b").values == List<double>(40'000, 2.0));
  CHECK_THROWS_WITH(read_csv(scratch.path("none")),
                    mentions("cannot read '" + scratch.path("none")));
  CHECK_THROWS_WITH(read_csv(scratch.path()), mentions("cannot read"));
}

}  // namespace csv_test
