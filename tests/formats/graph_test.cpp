#include "yoke/formats/graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

std::string described(const formats::Graph& graph) {
  std::vector<std::string> edges;
  edges.reserve(graph.edges.size());
  for (const formats::Edge& edge : graph.edges)
    edges.push_back(fmt::format("{}>{}:{}", edge.from, edge.to, edge.weight));
  std::ranges::sort(edges);
  return fmt::format("{}: {}", graph.vertices, fmt::join(edges, " "));
}

formats::Graph graph_in(const std::string& text, bool weighted = true) {
  const Sandbox sandbox;
  return formats::read_graph(sandbox.write("g", text), weighted);
}

}  // namespace

TEST_CASE("graphs: one graph in every format and spelling") {
  for (const char* text : {
           "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 2.5\n2 3 4\n",
           "  %%matrixmarket MATRIX Coordinate Real General\r\n% a, \"b\r\n\r\n 3\t3 2\r\n1 2 25E-1\r\n\r\n2 3 +4.",
           "%%MatrixMarket matrix array real general\n3 3\n0\n0\n0\n2.5\n0\n0\n0\n4\n0\n",
           "c \"roads, {all}\nc\np sp 3 2\nc arcs\na 1 2 2.5\na 2 3 4\n",
           "3 2 0\n\n0 1\n1 1\n2 0\n\n1 2.5\n2 4\n",
           "3 2 0\n1 1\n0 1\n0 0\n2 4\n1 2.5\n",
           "# FromNodeId\tToNodeId\n0\t1\t2.5\n1\t2\t4\n",
           "\xEF\xBB\xBF\"u\",\"v\",\"w\"\n0,1,\"2.5\"\n1, 2, 4\n",
           ",Weight,Source,Target\n0,2.5,0,1\n1,4,1,2\n",
           "0;1;2,5\n1;2;4\n",
           "0;1;2.500\n1;2;4\n",
           "0.000e+00 1.000e+00 2.500e+00\n1.000e+00 2.000e+00 4.000e+00\n",
           "0 1 {'colour': 'red', 'weight': 2.5}\n1 2 {'weight': 4, 'lanes': 2}\n",
       }) {
    INFO(text);
    CHECK(described(graph_in(text)) == "3: 0>1:2.5 1>2:4");
    CHECK(described(graph_in(text, false)) == "3: 0>1:1 1>2:1");
  }
}

TEST_CASE("graphs: symmetry, patterns, numbering and the source") {
  CHECK(described(graph_in("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n")) ==
        "2: 0>1:1 1>0:1 1>1:1");
  CHECK(described(graph_in("%%MatrixMarket matrix array integer symmetric\n2 2\n0\n7\n0\n")) == "2: 0>1:7 1>0:7");
  CHECK(described(graph_in("%%MatrixMarket matrix array real skew-symmetric\n2 2\n7\n", false)) == "2: 0>1:1 1>0:1");
  CHECK(described(graph_in("%%MatrixMarket matrix coordinate real general\n0 0 0\n")) == "0: ");
  CHECK(described(graph_in("0 1 -0.0")) == "2: 0>1:0");
  CHECK(graph_in("p sp 2 0").first_number == 1);
  CHECK(graph_in("2 0 1\n0 0\n0 0").source == 1);
  CHECK(graph_in("7 5\n5 6").source == 5);
}

TEST_CASE("graphs: an error names the line and the cause") {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "g:1: the file holds no graph"},
      {"from,to\n", "g:1: the file holds no graph"},
      {banner, "g:1: expected 'rows columns entries', and found the end of the file"},
      {banner + "2 3 0\n", "g:2: a graph's matrix must be square"},
      {banner + "2 2 1\n0 1 1\n", "g:3: a vertex must be a whole number from 1 to 2, not '0'"},
      {banner + "2 2 1\n1 3 1\n", "g:3: a vertex must be a whole number from 1 to 2, not '3'"},
      {banner + "2 2 2\n1 2 1\n", "g:2: this declares 2 entries, and the file ends after 1"},
      {banner + "2 2 1\n1 2 1\n2 1 1\n", "g:4: there are more entries than the 1 that line 2 declares"},
      {banner + "2 2 1\n1 2\n", "g:3: expected 'row column value'"},
      {banner + "2 2 1\n1 2 -1\n", "g:3: the weight -1 is negative"},
      {banner + "2 2 1\n1 2 nan\n", "g:3: the weight nan is not finite"},
      {banner + "2 2 1\n1 2 far\n", "g:3: the weight 'far' is not a number"},
      {banner + "999999999 999999999 0\n", "g:2: the number of vertices must be a whole number from 0 to 268435456"},
      {banner + "2 2 2000000000\n", "g:2: this declares 2000000000 entries"},
      {banner + "0 0 1\n1 1 1\n", "g:3: the graph has no vertex"},
      {"%%MatrixMarket vector coordinate real general\n2 1\n", "g:1: the banner has 'vector'"},
      {"%%MatrixMarket matrix coordinate complex general\n2 2 0\n", "g:1: the entries are complex"},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 3\n", "g:3: the weight -3 is negative"},
      {"a 1 2 3\n", "g:1: expected 'p sp vertices arcs'"},
      {"p sp 2 2\na 1 2 3\n", "g:1: this declares 2 arcs"},
      {"p sp 2 1\nx 1 2 3\n", "g:2: an arc starts with 'a', not 'x'"},
      {"2 1 2\n0 1\n1 0\n1 5\n", "g:1: the source, 2, is not one of the 2 vertices"},
      {"2 1 0\n0 2\n1 0\n1 5\n", "g:2: this vertex's degree must be a whole number from 0 to 1"},
      {"2 2 0\n0 1\n1 0\n1 5\n0 5\n", "g:1: this declares 2 edges, and the degrees add up to 1"},
      {"2 1 0\n0 1\n1 0\n2 5\n", "g:4: a vertex must be a whole number from 0 to 1"},
      {"2 1 0\n0 1\n1 0\n1 -5\n", "g:4: the weight -5 is negative"},
      {"0 1 -2\n1 2 3\n", "g:1: the weight -2 is negative"},
      {"0 1\n1 2 3\n", "g:2: this has 3 fields, and the first line 2"},
      {"0 1\n1.5 2\n", "g:2: a vertex must be a whole number"},
      {"0;1;2,5\n1;2;1.200\n", "g:2: '1.200' has a point, and other numbers have a decimal comma"},
      {"0;1.000;2\n1;2;0,5\n", "g:1: '1.000' has a point"},
      {"0 1 2 3\n", "g:1: expected 'from to weight'"},
      {"from to speed\n0 1 2\n", "g:1: no column is named weight"},
  };
  for (const auto& each : cases) CHECK_THROWS_WITH(graph_in(each.first), has(each.second));
  CHECK(described(graph_in("0 1 -2\n", false)) == "2: 0>1:1");
}

TEST_CASE("graphs: the shared Matrix Market files open, and equal their twins") {
  SKIP_UNLESS(std::filesystem::exists(kSharedData / "matrix-market"), "../shared/data/matrix-market is absent");
  const auto read = [](const std::string& name, bool weighted) {
    return described(formats::read_graph(kSharedData / "matrix-market" / (name + ".mtx"), weighted));
  };
  for (const auto& entry : std::filesystem::directory_iterator(kSharedData / "matrix-market"))
    CHECK_THAT(read(entry.path().stem(), false), has(">"));
  for (const std::string name : {"coordinate_symmetric_row", "coordinate_pattern_symmetric_row"})
    CHECK(read(name, true) == read(name + "_general", true));
  CHECK(read("nist_ex1", false) == read("windows_lineendings_nist_ex1_more_freeformat", false));
  CHECK_THROWS_WITH(read("nist_ex1", true), has("the weight -280 is negative"));
}

}  // namespace yoke::test
