#include "yoke/formats/tables/ids.hpp"

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::formats {
namespace {

// As "a/b/".
std::string ids_of(const std::string& path, const TableOptions& options = {}) {
  IdReader reader(path, options);
  std::string ids;
  for (std::string_view id; reader.next(id);) ids.append(id).push_back('/');
  return ids;
}

std::string ids_in(const std::string& text, const TableOptions& options = {}) {
  const test::Sandbox sandbox;
  return ids_of(sandbox.write("ids", text), options);
}

}  // namespace

TEST_CASE("ids: a list has one on each line, whatever it holds") {
  CHECK(ids_in("\uFEFF ann \r\n\r\n\"bob\"\r\n#7\r\n# x\r\n\"a \"\"b\"\"\"\r\n\"open") ==
        "ann/bob/#7/# x/a \"b\"/\"open/");
  CHECK(ids_in("").empty());
  for (std::string list : {"0\n1\n2\n", "007\n7\n", "x\ny\nz\n", "Smith, Ann\nJones, Bob\n", "Ann Smith\nBob Jones\n",
                           "555 0100\n555 0101\n", "auth0|17\nauth0|18\n", "fr\nid\nNA\nit\n", "12e45\n1E5\n",
                           "1.0\n1.1\n", "a@x.org\nb@x.org\n", "ann\nb,c\nd\n", "order_id\nuser_id\n", "david\nsid\n",
                           "4000000000000010\n4000000000000028\n4000000000000030\n"}) {
    const std::string read = ids_in(list);
    std::ranges::replace(list, '\n', '/');
    CHECK(read == list);
  }
}

TEST_CASE("ids: a table's header, index and quotes are no part of them") {
  for (const char* text : {"id\n17\n100000\n",
                           "Customer\n17\n100000\n",
                           "User ID\n\"17\"\n\"100000\"\n",
                           "x;ID\n0,5;17\n;\n0,7;100000\n",
                           "Export of 2024\n\nname,user_id\n\"a,\nb\",17\nc,100000\n",
                           "id, x\n17, 1\n100000, 2\n",
                           "id\tnote\n17\t\n100000\ta b\n",
                           "id,email\n17,a@x\n100000,b@x\n",
                           ",id\n0,17\n1,100000\n",
                           ",0\n0,17\n1,100000\n",
                           ",n\n0,17.0\n1,100000.0\n",
                           " id\n7 17\n3 100000\n",
                           " n\n0 17\n1 100000\n",
                           "id\n1,17\n2,100000\n",
                           " id x\n0 17 1\n1 100000 2\n",
                           "\"\",\"x\"\n\"1\",17\n\"2\",1e+05\n",
                           "\"x\"\n\"1\" 17\n\"2\" 1e+05\n",
                           "\"id\" \"x\"\n\"1\" \"17\" 5\n\"2\" \"100000\" 6\n",
                           "# id\n1.700000000000000000e+01\n1.000000000000000000e+05\n",
                           "sep=;\nid;x\n=\"17\";1\nid;x\n=\"100000\";2\n"}) {
    INFO(text);
    CHECK(ids_in(text) == "17/100000/");
  }
  const std::string samples = YOKE_SOURCE_DIR "/tests/samples/tables/ids/";
  CHECK(ids_of(samples + "client.csv") == "1/2/3/");
  CHECK(ids_of(samples + "server.csv") == "2/3/4/");
  CHECK_THROWS_WITH(ids_of(samples + "rounded.txt"), has("rounded.txt:1: ") && has("rounded it"));
}

TEST_CASE("ids: a doubt names the option that settles it") {
  CHECK_THROWS_WITH(ids_in("who,age\nann,30\n"), has("ids:1: ") && has("--column"));
  CHECK(ids_in("who,age\nann,30\n", {.column = "WHO"}) == "ann/");
  CHECK(ids_in("who,age\nann,30\n", {.column = "1"}) == "ann/");
  CHECK(ids_in("5,ann\n6,bob\n", {.column = "2"}) == "ann/bob/");
  CHECK_THROWS_WITH(ids_in("a,1\nb,2\n"), has("--separator none"));
  CHECK(ids_in("a,1\nb,2\n", {.separator = kNoSeparator}) == "a,1/b,2/");
  for (const char* text : {"name\nann\nbob\n", "0\nann\nbob\n"}) {
    CHECK_THROWS_WITH(ids_in(text), has("--header") && has("--no-header"));
    CHECK(ids_in(text, {.header = true}) == "ann/bob/");
  }
  CHECK(ids_in("id\nfr\n", {.header = false}) == "id/fr/");
  CHECK_THROWS_WITH(ids_in("id,x\n1,2\n", {.column = "y"}), has("no column has the name"));
  CHECK_THROWS_WITH(ids_in("id,x\n1,2\n", {.column = "3"}), has("from 1 to 2"));
}

TEST_CASE("ids: one that is rounded or missing is refused, and not shown") {
  for (const char* text : {"5\n1.77777E+15\n", "5\n1,77777E+15\n", "id,x\n\"1.77777E+11\",1\n",
                           "5\n1.777777777777777e+18\n", "id\n17777777777777778.0\n", "id\n177777777777777000\n"}) {
    INFO(text);
    CHECK_THROWS_WITH(ids_in(text), has("ids:2: column 1: ") && has("rounded") && !has("777"));
  }
  CHECK(ids_in("id\n\"177777777777777000\"\n") == "177777777777777000/");
  for (const char* text : {"id\n\"\"\n5\n", "id,x\n,1\n", "id,x\nNA,1\n"})
    CHECK_THROWS_WITH(ids_in(text), has("ids:2: column 1: ") && has("missing"));
}

}  // namespace yoke::formats
