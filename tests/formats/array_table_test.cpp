#include "yoke/formats/array_table.hpp"

#include <fmt/format.h>

#include "yoke/tests/support/catch.hpp"

namespace yoke::formats {
namespace {

struct ArrayRead {
  std::string rows;  // as "1 2/3 4/", with an f after each double
  std::string warnings;
};

ArrayRead read_array(std::string_view text, char mark = '\0') {
  ArrayRead read;
  const MemorySource source(text, "t");
  ArrayTable table(source, {mark, [&](const std::string& warning) { read.warnings += warning; }});
  for (std::vector<Number> row; table.next(row); read.rows.back() = '/') {
    for (const Number& number : row) {
      if (const auto* real = std::get_if<double>(&number)) {
        read.rows += fmt::format("{}f ", *real);
      } else {
        read.rows += std::visit([](const auto& value) { return mpz_class(value).get_str(); }, number) + ' ';
      }
    }
  }
  return read;
}

}  // namespace

TEST_CASE("array tables: a matrix is the same however it was saved") {
  using std::string_literals::operator""s;
  const std::string text = GENERATE(
      as<std::string>(), "1.5,-2\n3,0.25\n", "1.5, -2\r\n3, .25", "1,5;-2\r3;0,25\r", "a\tb\n1,5\t-2\n3\t2,5E-1\n",
      "\xEF\xBB\xBFweight (kg),gain\n1.5,\u22122\n+3,25e-2\n", "1,5 -2\n3 0,25\n", "\"1,5\",\"-2\"\n\"3\",\"0,25\"\n",
      "sep=;\n1,5;-2\n3;0,25\n", "# x y\n  1.5   -2\n\n  3  2.5D-1\n", "Results of 2024\n\nx|y\n1.5|-2\nx|y\n3|0.25\n",
      "1.5,-2,\n3,0.25,\n,,\n",
      "\xFF\xFE"
      "1\0.\0"
      "5\0\t\0-\0"
      "2\0\n\0"
      "3\0\t\0.\0"
      "2\0"
      "5\0"s);
  INFO(text);
  const ArrayRead read = read_array(text);
  CHECK(read.rows == "1.5f -2/3 0.25f/");
  CHECK(read.warnings.empty());
}

TEST_CASE("array tables: integers are exact, and the other mark groups thousands") {
  CHECK(read_array("9007199254740993\n-0x10\n-123456789012345678901234567890\n").rows ==
        "9007199254740993/-16/-123456789012345678901234567890/");
  CHECK(read_array("1.234;2,5\n1.234.567,5;1 000\n").rows == "1234 2.5f/1234567.5f 1000/");
  CHECK(read_array("\"1,234\",2.5\n").rows == "1234 2.5f/");
  CHECK(read_array("1e-400\n1.234\n").rows == "0f/1.234f/");
}

TEST_CASE("array tables: a comma that could be either is never read in silence") {
  struct Doubt {
    const char* text;
    const char* rows;
  };
  for (const Doubt& each : {Doubt{"1,5\n2,25\n", "1 5/2 25/"},
                            {"x\n1,5\n2\n", "1.5f/2/"},
                            {"1,5\n-0,5\n2\n", "1.5f/-0.5f/2/"},
                            {"1,5\n2,05\n", "1.5f/2.05f/"},
                            {"1.234;2\n", "1.234f 2/"}}) {
    INFO(each.text);
    const ArrayRead read = read_array(each.text);
    CHECK(read.rows == each.rows);
    CHECK_THAT(read.warnings, has("--decimal"));
  }
  CHECK(read_array("1,5\n2,25\n", ',').rows == "1.5f/2.25f/");
  CHECK(read_array("1,5\n2,05\n", '.').rows == "1 5/2 5/");
  CHECK(read_array("1,234;5\n", ',').rows == "1.234f 5/");
  CHECK(read_array("1,234;5\n", '.').rows == "1234 5/");
  CHECK(read_array("1,5\n2,25\n", '.').warnings.empty());
  CHECK(read_array("a,b\n1,5\n").warnings.empty());
  CHECK_THROWS_WITH(read_array("1,234;5\n"), has("t:1: column 1: '1,234' could be a fraction"));
  CHECK_THROWS_WITH(read_array("1,5\n2\n"), has("--decimal comma"));
  CHECK_THROWS_WITH(read_array("1,5;2.5\n"), has("does not fit a table with decimal commas"));
}

TEST_CASE("array tables: what is left out is announced") {
  for (const char* text :
       {",a,b\n0,1.5,2\n1,3,4\n", ",0,1\n0,1.5,2\n1,3,4\n", "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3,4\n"}) {
    const ArrayRead read = read_array(text);
    CHECK(read.rows == "1.5f 2/3 4/");
    CHECK_THAT(read.warnings, has("index"));
  }
  CHECK_THAT(read_array("1\n\n2\n").warnings, has("t:2: empty rows are skipped"));
  CHECK(read_array("\n1\n2\n\n").warnings.empty());
  CHECK_THAT(read_array("0,1\n1.5,2.5\n").warnings, has("header=False"));
}

TEST_CASE("array tables: a bad cell is named by line and column, in the first row too") {
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1,2,3\n4,,6\n", "t:2: column 2: the cell is empty"},
           {"a;b\n1;2\n3;\n", "t:3: column 2 ('b'): the cell is empty"},
           {",2\n3,4\n", "t:1: column 1: the cell is empty"},
           {"1.5,\n3,4\n", "t:1: column 2: the cell is empty"},
           {"x\n1\n\"\"\n2\n", "t:3: column 1 ('x'): the cell is empty"},
           {"1 2\n3\n", "t:2: found 1 column, and line 1 has 2, so column 2 is empty"},
           {"a,b\n1,5,2,5\n", "t:2: found 4 columns, and line 1 has 2"},
           {"nan\n1\n", "t:1: column 1: 'nan' is NaN"},
           {"1;-Infinity\n", "t:1: column 2: '-Infinity' is infinity"},
           {"1e999\n", "is infinity"},
           {"#N/A\n1\n", "t:1: column 1: '#N/A' is not a number"},
           {"1,x\n3,4\n", "t:1: column 2: 'x' is not a number"},
           {"1.5x\n2\n", "t:1: column 1: '1.5x' is not a number"},
           {"id,v\nann,1\nbob,2\n", "t:2: column 1 ('id'): 'ann' is not a number"},
           {"1\n--2\n", "t:2: column 1: '--2' is not a number"},
           {"x\nabout 0.5\n2\n", "t:2: column 1 ('x'): 'about 0.5' is not a number"},
           {"a,b\n", "is not a row of numbers"},
           {"\n", "has no rows"}}) {
    INFO(text);
    CHECK_THROWS_WITH(read_array(text), has(cause));
  }
}

}  // namespace yoke::formats
