#include "yoke/formats/graphs/graph.hpp"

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

formats::Graph graph_in(const std::string& text, bool weighted = true, const formats::TableOptions& table = {}) {
  const Sandbox sandbox;
  return formats::read_graph(sandbox.write("g", text), {.weighted = weighted, .table = table});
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
           "0 1 2.500\n\t1\t2\t4\n",
           "0\t1\t2.5\n1 2\t4\n",
           "0 1 2.5 1700000000\n1 2 4 1700000001\n",
           "0,1,2.5,main road\n1,2,4\n",
           "sep=;\nfrom;to;cost\n0;1;2,5\n;;\n1;2;4\n",
           "Roads of 2024\n\nsource,label,target,weight,length\n0,\"A, north\",1,2.5,7\n1,,2,4,7\n",
           "# target source weight\n1 0 2.5\n2 1 4\n",
           "# Edges from A to B\n0 1 2.5\n1 2 4\n",
           ",u,v,w\n0,0,1,2.5\n1,1,2,4\n",
           ",0,1,2\n0,0,1,2.5\n1,1,2,4\n",
           "Unnamed: 0,u,v,w\n0,0,1,2.5\n1,1,2,4\n",
           "weight,u,v\n2.5,0,1\n4,1,2\n",
           "\"V1\" \"V2\" \"V3\"\n\"1\" 0 1 2.5\n\"2\" 1 2 4\n",
           "\"from\" \"to\" \"weight\"\n\"1\" 0 1 2.5\n\"2\" 1 2 4\n",
           "Source,Target,Type,Id,Label,Weight\n0,1,Directed,0,,2.5\n1,2,Directed,1,,4\n",
           "% asym posweighted\n% 2 3 3\n0 1 2.5\n1 2 4\n",
           "# Directed graph, made from an undirected one\n0 1 2.5\n1 2 4\n",
           "0,1,{'via': [1, 2], 'cost': np.float32(2.5)}\n1,2,{'note': \"it's 'weight': 9\", 'cost': np.int64(4)}\n",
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

TEST_CASE("graphs: a file that says it is undirected is read so") {
  for (const char* text : {"% sym posweighted\n1 2 5\n", "# Undirected graph: roads.txt\n1\t2\t5\n",
                           "Source;Target;Weight;Type\n1;2;5;UNDIRECTED\n", "from,to,directed,weight\n1,2,False,5\n"}) {
    INFO(text);
    CHECK(described(graph_in(text)) == "3: 1>2:5 2>1:5");
  }
  CHECK(described(graph_in("% sym unweighted\n1 2 3 1700000000\n")) == "3: 1>2:1 2>1:1");
  CHECK(described(graph_in("p edge 2 1\ne 1 2\n")) == "2: 0>1:1 1>0:1");
  CHECK(described(graph_in("Source,Target,Type\n0,1,Undirected\n1,2,Directed\n")) == "3: 0>1:1 1>0:1 1>2:1");
}

TEST_CASE("graphs: a doubt about the columns names the option that settles it") {
  struct Settled {
    const char* text;
    const char* option;
    formats::TableOptions options;
    const char* graph;
  };
  for (const Settled& each : std::initializer_list<Settled>{
           {"0,1\n1,2\n", "--header", {.header = true}, "3: 1>2:1"},
           {"0,1\n1,2\n", "--no-header", {.header = false}, "3: 0>1:1 1>2:1"},
           {"0,2,1,5\n1,0,2,7\n", "--index", {.index = true}, "3: 0>2:7 2>1:5"},
           {"id,u,v\n0,2,1\n1,0,2\n", "--index", {.index = true}, "3: 0>2:1 2>1:1"},
           {"from,to,time\n0,1,5\n", "--column", {.column = "Time"}, "2: 0>1:5"},
           {"from,to,cost,length\n0,1,5,7\n", "--column", {.column = "4"}, "2: 0>1:7"},
           {"0 1 {'time': 5}\n1 2 {}\n", "--column", {.column = "time"}, "3: 0>1:5 1>2:1"}}) {
    INFO(each.text);
    CHECK_THROWS_WITH(graph_in(each.text), has(each.option));
    CHECK(described(graph_in(each.text, true, each.options)) == each.graph);
  }
  CHECK_THROWS_WITH(graph_in("0 1 {'time': 5}\n", true, {.column = "tim"}), has("no edge has the attribute"));
  CHECK(described(graph_in("0 1\n1 2\n")) == "3: 0>1:1 1>2:1");
  CHECK(described(graph_in("source,target,timestamp\n0,1,1700000000\n")) == "2: 0>1:1");
}

TEST_CASE("graphs: an error names the line and the cause") {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "g:1: the file holds no graph"},
      {"from,to\n", "g:1: the file holds no graph"},
      {banner, "g:1: expected 'rows columns entries', and found the end of the file"},
      {banner + "2 3 0\n", "g:2: a graph's matrix must be square"},
      {banner + "2 2 1\n0 1 1\n", "g:3: column 1: a vertex must be a whole number from 1 to 2"},
      {banner + "2 2 1\n1 3 1\n", "g:3: column 2: a vertex must be a whole number from 1 to 2"},
      {banner + "2 2 2\n1 2 1\n", "g:2: this declares 2 entries, and the file ends after 1"},
      {banner + "2 2 1\n1 2 1\n2 1 1\n", "g:4: there are more entries than the 1 that line 2 declares"},
      {banner + "2 2 1\n1 2\n", "g:3: expected 'row column value'"},
      {banner + "2 2 1\n1 2 -1\n", "g:3: the weight is negative"},
      {banner + "2 2 1\n1 2 nan\n", "g:3: the weight is not finite"},
      {banner + "2 2 1\n1 2 far\n", "g:3: column 3: the weight is not a number"},
      {banner + "999999999 999999999 0\n",
       "g:2: column 1: the number of vertices must be a whole number from 0 to 268435456"},
      {banner + "2 2 2000000000\n", "g:2: this declares 2000000000 entries"},
      {banner + "0 0 1\n1 1 1\n", "g:3: the graph has no vertex"},
      {"%%MatrixMarket vector coordinate real general\n2 1\n", "g:1: the banner has 'vector'"},
      {"%%MatrixMarket matrix coordinate complex general\n2 2 0\n", "g:1: the entries are complex"},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 3\n", "g:3: the weight is negative"},
      {"a 1 2 3\n", "g:1: expected 'p sp vertices arcs'"},
      {"p sp 2 2\na 1 2 3\n", "g:1: this declares 2 arcs"},
      {"p sp 2 1\nx 1 2 3\n", "g:2: an arc starts with 'a'"},
      {"2 1 2\n0 1\n1 0\n1 5\n", "g:1: the source is not one of the 2 vertices"},
      {"2 1 0\n0 2\n1 0\n1 5\n", "g:2: column 2: this vertex's degree must be a whole number from 0 to 1"},
      {"2 2 0\n0 1\n1 0\n1 5\n0 5\n", "g:1: this declares 2 edges, and the degrees add up to 1"},
      {"2 1 0\n0 1\n1 0\n2 5\n", "g:4: column 1: a vertex must be a whole number from 0 to 1"},
      {"2 1 0\n0 1\n1 0\n1 -5\n", "g:4: the weight is negative"},
      {"0 1 -2\n1 2 3\n", "g:1: column 3: the weight is negative"},
      {"0 1\n1 2 3\n", "g:2: found 3 columns, and line 1 has 2"},
      {"0 1\n1.5 2\n", "g:2: column 1: a vertex must be a whole number"},
      {"0;1;2.500\n1;2;4\n", "g:1: column 3: the number could be a fraction"},
      {"0,1,2,5\n1,2,4\n", "g:2: found 3 columns, and line 1 has 4"},
      {"0,1,5\n1,2,\n", "g:2: column 3: the cell is empty"},
      {"0,1,5\n#N/A,2,1\n", "g:2: column 1: the cell is not a number"},
      {"0,1.23E+05\n", "g:1: column 2: the vertex is in scientific notation"},
      {"0 1 9007199254740993\n", "g:1: column 3: a double cannot hold"},
      {"0 268435456\n", "g:1: column 2: a vertex must be a whole number from 0 to 268435455"},
      {"% bip unweighted\n1 1\n", "g:1: this graph is bipartite"},
      {"0 1 {'cost': 1}\n1 2 {'length': 2}\n", "g:2: column 3: earlier edges have another name"},
      {"0 1 {'weight': None}\n", "g:1: column 3: the weight is not a number"},
      {"from to speed\n0 1 2\n", "g:1: there are numbers, but none is named weight"},
  };
  for (const auto& each : cases) CHECK_THROWS_WITH(graph_in(each.first), has(each.second));
  CHECK(described(graph_in("0 1 -2\n", false)) == "2: 0>1:1");
}

TEST_CASE("graphs: the shared Matrix Market files open, and equal their twins") {
  SKIP_UNLESS(std::filesystem::exists(kSharedData / "matrix-market"), "../shared/data/matrix-market is absent");
  const auto read = [](const std::string& name, bool weighted) {
    return described(formats::read_graph(kSharedData / "matrix-market" / (name + ".mtx"), {weighted}));
  };
  for (const auto& entry : std::filesystem::directory_iterator(kSharedData / "matrix-market"))
    CHECK_THAT(read(entry.path().stem(), false), has(">"));
  for (const std::string name : {"coordinate_symmetric_row", "coordinate_pattern_symmetric_row"})
    CHECK(read(name, true) == read(name + "_general", true));
  CHECK(read("nist_ex1", false) == read("windows_lineendings_nist_ex1_more_freeformat", false));
  CHECK_THROWS_WITH(read("nist_ex1", true), has("the weight is negative"));
}

}  // namespace yoke::test
