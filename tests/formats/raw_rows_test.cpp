// Rows that are found on one thread, and read again by their offsets on another.
#include "yoke/formats/tables/raw_rows.hpp"

#include <filesystem>
#include <random>

#include "yoke/formats/io/bytes.hpp"
#include "yoke/formats/tables/field_table.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

constexpr std::size_t kRawRows = 3000;
constexpr std::size_t kEveryJoinedRow = 100;

// The table is several times as long as one read, and has rows that are longer than a read, or that span two lines.
std::string uneven_table(const std::string& line_end) {
  std::mt19937 random(7);
  std::string text = "base,note" + line_end;
  for (std::size_t row = 1; row <= kRawRows; ++row) {
    if (random() % 50 == 0) text += (random() % 2 == 0 ? "# a comment" : "") + line_end;
    text += std::to_string(row) + ',';
    text += row % kEveryJoinedRow == 7 ? "\"two" + line_end + "lines\""
                                       : std::string(row % 1300 == 0 ? 150'000 : 1 + random() % 200, 'x');
    if (row != kRawRows) text += line_end;
  }
  return text;
}

// Checks that every row comes back as it was found, and returns how many of them were not copied.
std::size_t rows_read_again(formats::FieldTable& table) {
  formats::RawRows rows(&table.reader());
  std::vector<std::pair<std::size_t, std::string>> found;
  std::size_t in_file = 0;
  for (formats::RawRow row; table.next_raw(row);) {
    rows.add(row);
    found.emplace_back(row.line, row.text);
    in_file += row.offset ? 1 : 0;
  }
  REQUIRE(rows.size() == kRawRows);
  for (const std::size_t piece : {std::size_t{1}, rows.rows_in_piece(), kRawRows}) {
    std::size_t right = 0;
    for (std::size_t first = 0; first < kRawRows; first += piece) {
      rows.visit(first, std::min(kRawRows, first + piece), [&](std::size_t index, const formats::RawRow& row) {
        const bool is_same = row.line == found[index].first && row.text == found[index].second;
        right += is_same && row.is_first == (index == 0) ? 1 : 0;
      });
    }
    CHECK(right == kRawRows);
  }
  return in_file;
}

}  // namespace

TEST_CASE("raw rows: a file's rows are read again as they were found, whatever its line ends and encoding") {
  const Sandbox sandbox;
  for (const std::string line_end : {"\n", "\r\n", "\r"}) {
    for (const std::string mark : {"", "\xEF\xBB\xBF"}) {
      const std::string text = mark + uneven_table(line_end);
      formats::FieldTable by_path(sandbox.write("table", text), {"base"});
      const std::size_t in_file = rows_read_again(by_path);
      // Only the table's top, and the rows of two lines, are copied.
      CHECK(in_file >= kRawRows - formats::TableLines::kTopRows - kRawRows / kEveryJoinedRow);
      const formats::MemorySource source(text, "table");
      formats::FieldTable by_source(source, {"base"});
      CHECK(rows_read_again(by_source) == in_file);
    }
  }
  std::string wide = "\xFF\xFE";
  for (const char c : uneven_table("\r\n")) wide.append({c, '\0'});
  formats::FieldTable converted(sandbox.write("wide", wide), {"base"});
  CHECK(rows_read_again(converted) == 0);
}

TEST_CASE("raw rows: rows that are dropped make room for others") {
  formats::RawRows rows(nullptr);
  for (const char* text : {"one", "", "three"}) rows.add({.line = rows.size() + 1, .text = text});
  rows.truncate(2);
  rows.add({.line = 9, .text = "nine"});
  std::string all;
  rows.visit(0, rows.size(), [&](std::size_t index, const formats::RawRow& row) {
    all.append(std::to_string(rows.line(index))).append(row.text).append(";");
  });
  CHECK(all == "1one;2;9nine;");
}

TEST_CASE("raw rows: a file that has become shorter is an error") {
  const Sandbox sandbox;
  formats::FieldTable table(sandbox.write("table", uneven_table("\n")), {"base"});
  formats::RawRows rows(&table.reader());
  for (formats::RawRow row; table.next_raw(row);) rows.add(row);
  std::filesystem::resize_file(sandbox.path("table"), 1000);
  CHECK_THROWS_WITH(rows.visit(0, rows.size(), [](std::size_t /*index*/, const formats::RawRow& /*row*/) {}),
                    has("table: the file became shorter"));
}

TEST_CASE("raw rows: a row that is rewritten in place is refused, and rows that are appended do no harm") {
  const Sandbox sandbox;
  sandbox.run("seq 30000 > table");
  formats::FieldTable table(sandbox.path("table"), {"base"});
  formats::RawRows rows(&table.reader());
  for (formats::RawRow row; table.next_raw(row);) rows.add(row);
  const auto last_row = [&] {
    std::string text;
    rows.visit(0, rows.size(), [&](std::size_t /*index*/, const formats::RawRow& row) { text = row.text; });
    return text;
  };
  sandbox.run("echo 7 >> table");
  CHECK(last_row() == "30000");
  sandbox.run("seq 30000 | sed s/25000/25001/ > table");
  CHECK_THROWS_WITH(last_row(), has("table:25000: the file was changed while it was read"));
}

TEST_CASE("raw rows: a file, a pipe and a standard input that was partly read give the same results and errors") {
  const Sandbox sandbox;
  const std::string start =
      "set -e; export YOKE_DEVICES=cpu YOKE_QUIET=1; seq 30000 >rows; (echo skipped; cat rows) >more\n"
      "power() { yoke modexp \"$1\" --exponent 1 --modulus 1000003; }\n";
  CHECK(sandbox
            .run(start + "power rows | cmp - rows; cat rows | power - | cmp - rows\n"
                         "(read -r; power -) <more | cmp - rows")
            .status == 0);
  CHECK_THAT(sandbox.run(start + "sed -i '25000s/$/z/; 29000s/$/z/' rows; power rows").err,
             has("rows:25000: column 1"));

  const Outcome hex = sandbox.run(
      "set -e; export YOKE_DEVICES=cpu YOKE_QUIET=1; yoke rsa keygen --bits 1024 --private key.pem\n"
      "seq -f %0256.0f 5000 >plain; sed 's/.*/ \"0x&\" \\r/' plain >quoted\n"
      "encrypt() { yoke rsa encrypt --key key.pem --raw --lines \"$1\"; }\n"
      "cat plain | encrypt - >expected; encrypt plain | cmp - expected; encrypt quoted | cmp - expected\n"
      "sed -i '4500s/^0/z/; 4900s/^0/z/' plain; encrypt plain >/dev/null");
  CHECK(hex.status == 2);
  CHECK_THAT(hex.err, has("plain:4500: this is not hex"));
}

}  // namespace yoke::test
