#include "yoke/formats/graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "yoke/formats/cells.hpp"
#include "yoke/formats/graph_lines.hpp"

namespace yoke::formats {
namespace {

std::uint32_t vertex_in(const GraphLines& lines, std::size_t field, const Graph& graph) {
  if (graph.vertices == 0) lines.fail("the graph has no vertex for an edge to join");
  const std::size_t first = graph.first_number;
  return static_cast<std::uint32_t>(lines.whole(field, "a vertex", first, first + graph.vertices - 1) - first);
}

Graph graph_of_size(const GraphLines& lines, std::size_t field, std::size_t first_number) {
  return {lines.whole(field, "the number of vertices", 0, Graph::kMostVertices), first_number};
}

std::size_t edge_count_in(const GraphLines& lines, std::size_t field) {
  return lines.whole(field, "the number of edges", 0, Graph::kMostEdges);
}

class MatrixMarket {
 public:
  explicit MatrixMarket(GraphLines& lines) : lines_(lines), declared_at_(lines.line_number()) {
    word(1, {"matrix"});
    is_dense_ = word(2, {"coordinate", "array"}) == "array";
    field_ = word(3, {"real", "double", "integer", "unsigned-integer", "pattern", "complex"});
    symmetry_ = word(4, {"general", "symmetric", "skew-symmetric", "hermitian"});
    if (is_dense_ && field_ == "pattern") lines.fail_at(lines.banner_line(), "an array cannot be a pattern");
    if (field_ == "complex" && lines.is_weighted())
      lines.fail_at(lines.banner_line(), "the entries are complex, and shortest paths need real weights");
    lines.expect(is_dense_ ? "rows columns" : "rows columns entries");
    graph_ = graph_of_size(lines, 0, 1);
    if (const std::size_t columns = graph_of_size(lines, 1, 1).vertices; columns != graph_.vertices)
      lines.fail(fmt::format("a graph's matrix must be square, and this one is {} by {}", graph_.vertices, columns));
  }

  Graph read() && {
    const std::size_t count = is_dense_ ? read_array() : read_coordinates();
    lines_.end_after(count, "entries", declared_at_);
    return std::move(graph_);
  }

 private:
  std::string word(std::size_t place, std::initializer_list<std::string_view> choices) const {
    const std::string given = place < lines_.banner().size() ? lines_.banner()[place] : "";
    if (std::ranges::count(choices, given) != 0) return given;
    lines_.fail_at(lines_.banner_line(), fmt::format("the banner has {} where one of these belongs: {}", quote(given),
                                                     fmt::join(choices, ", ")));
  }

  std::size_t read_coordinates() {
    const std::size_t count = edge_count_in(lines_, 2);
    const bool is_pattern = field_ == "pattern";
    const std::string form = is_pattern ? "row column" : fmt::format("row column {}", value_form());
    for (std::size_t k = 0; k < count; ++k) {
      lines_.next_of(k, count, "entries", declared_at_);
      lines_.expect(form);
      const std::uint32_t from = vertex_in(lines_, 0, graph_);
      add(from, vertex_in(lines_, 1, graph_), is_pattern ? 1 : lines_.real(2));
    }
    return count;
  }

  // By columns, and only the lower triangle where the other follows from it. A zero is no edge.
  std::size_t read_array() {
    const std::size_t side = graph_.vertices;
    const std::size_t gap = symmetry_ == "skew-symmetric" ? 1 : 0;
    const std::size_t count = symmetry_ == "general" ? side * side : side * (side + 1) / 2 - gap * side;
    std::size_t done = 0;
    for (std::uint32_t column = 0; column < side; ++column) {
      for (auto row = static_cast<std::uint32_t>(symmetry_ == "general" ? 0 : column + gap); row < side; ++row) {
        lines_.next_of(done++, count, "entries", declared_at_);
        lines_.expect(value_form());
        if (lines_.real(0) != 0 || lines_.real(lines_.fields().size() - 1) != 0) add(row, column, lines_.real(0));
      }
    }
    return count;
  }

  std::string_view value_form() const { return field_ == "complex" ? "real imaginary" : "value"; }

  void add(std::uint32_t from, std::uint32_t to, double value) {
    graph_.edges.push_back({from, to, lines_.checked_weight(value, lines_.line_number())});
    if (symmetry_ == "general" || from == to) return;
    const double mirrored = symmetry_ == "skew-symmetric" ? -value : value;
    graph_.edges.push_back({to, from, lines_.checked_weight(mirrored, lines_.line_number())});
  }

  GraphLines& lines_;
  std::size_t declared_at_;
  bool is_dense_ = false;
  std::string field_;
  std::string symmetry_;
  Graph graph_;
};

Graph read_dimacs(GraphLines& lines) {
  lines.skip_dimacs_comments();
  if (lines.fields()[0] == "c") lines.next();
  lines.expect("p sp vertices arcs");
  if (lines.fields()[0] != "p" || lines.fields()[1] != "sp")
    lines.fail("expected 'p sp vertices arcs' before the arcs");
  Graph graph = graph_of_size(lines, 2, 1);
  const std::size_t count = edge_count_in(lines, 3);
  const std::size_t declared_at = lines.line_number();
  for (std::size_t k = 0; k < count; ++k) {
    lines.next_of(k, count, "arcs", declared_at);
    lines.expect("a from to weight");
    if (lines.fields()[0] != "a") lines.fail(fmt::format("an arc starts with 'a', not {}", quote(lines.fields()[0])));
    graph.edges.push_back({vertex_in(lines, 1, graph), vertex_in(lines, 2, graph), lines.weight(3)});
  }
  lines.end_after(count, "arcs", declared_at);
  return graph;
}

/// The first line of a file that may be Chai's or a weighted edge list, which only the second line tells apart.
struct Opening {
  std::size_t line;
  std::size_t first;
  std::size_t second;
  double third;
};

// The lines stand at the first vertex's.
Graph read_chai(GraphLines& lines, const Opening& opening) {
  const auto [declared_at, vertices, count, source] = opening;
  if (vertices > Graph::kMostVertices)
    lines.fail_at(declared_at, fmt::format("a graph has at most {} vertices", Graph::kMostVertices));
  if (!(source >= 0 && source < static_cast<double>(vertices)) || source != std::floor(source))
    lines.fail_at(declared_at, fmt::format("the source, {}, is not one of the {} vertices", source, vertices));
  Graph graph{.vertices = vertices, .source = static_cast<std::size_t>(source)};

  std::vector<std::pair<std::size_t, std::size_t>> runs;
  std::size_t degrees = 0;
  for (std::size_t vertex = 0; vertex < vertices; ++vertex) {
    if (vertex != 0) lines.next_of(vertex, vertices, "vertices", declared_at);
    lines.expect("start degree");
    const std::size_t start = lines.whole(0, "a vertex's first edge", 0, count);
    runs.emplace_back(start, lines.whole(1, "this vertex's degree", 0, count - start));
    degrees += runs.back().second;
  }
  if (degrees != count)
    lines.fail_at(declared_at, fmt::format("this declares {} edges, and the degrees add up to {}", count, degrees));

  std::vector<Edge> listed;
  for (std::size_t k = 0; k < count; ++k) {
    lines.next_of(k, count, "edges", declared_at);
    lines.expect("target cost");
    listed.push_back({0, vertex_in(lines, 0, graph), lines.weight(1)});
  }
  lines.end_after(count, "edges", declared_at);
  graph.edges.reserve(count);
  for (std::uint32_t vertex = 0; vertex < vertices; ++vertex) {
    for (const Edge& edge : std::span(listed).subspan(runs[vertex].first, runs[vertex].second))
      graph.edges.push_back({vertex, edge.to, edge.weight});
  }
  return graph;
}

/// Where an edge list has each value.
struct EdgeColumns {
  std::size_t count = 2;
  std::size_t from = 0;
  std::size_t to = 1;
  std::size_t weight = 2;  ///< `count` or more if there is none
};

// Goes past a header, if the line is one.
EdgeColumns find_columns(GraphLines& lines) {
  const std::vector<std::string> names = in_lower_case(lines.fields());
  const auto place_of = [&](std::initializer_list<std::string_view> choices) {
    return static_cast<std::size_t>(std::ranges::find_first_of(names, choices) - names.begin());
  };
  const EdgeColumns named{names.size(), place_of({"source", "from", "src"}), place_of({"target", "to", "dst"}),
                          place_of({"weight", "cost", "length", "distance"})};
  const bool is_named = std::max(named.from, named.to) < names.size();
  if (!is_named && names.size() != 2) lines.expect("from to weight");
  if (is_named && named.weight == names.size() && names.size() > 2 && lines.is_weighted())
    lines.fail("no column is named weight, cost, length or distance");
  if (count_numbers(names) == 0) lines.next();
  return is_named ? named : EdgeColumns{names.size()};
}

Graph read_edge_list(GraphLines& lines, const EdgeColumns& columns, std::vector<Edge> edges) {
  const Graph any{.vertices = Graph::kMostVertices};
  for (; !lines.fields().empty(); lines.next()) {
    const std::size_t count = lines.fields().size();
    if (count != columns.count)
      lines.fail(fmt::format("this has {} fields, and the first line {}", count, columns.count));
    edges.push_back({vertex_in(lines, columns.from, any), vertex_in(lines, columns.to, any),
                     columns.weight < count ? lines.weight(columns.weight) : 1});
  }
  if (edges.empty()) lines.fail("the file holds no graph");
  Graph graph{.source = Graph::kMostVertices};
  for (const Edge& edge : edges) {
    graph.vertices = std::max<std::size_t>(graph.vertices, std::max(edge.from, edge.to) + 1);
    graph.source = std::min({graph.source, std::size_t{edge.from}, std::size_t{edge.to}});
  }
  graph.edges = std::move(edges);
  return graph;
}

Graph read_chai_or_edge_list(GraphLines& lines) {
  const Opening opening{lines.line_number(), lines.whole(0, "a vertex", 0, Graph::kMostEdges),
                        lines.whole(1, "a vertex", 0, Graph::kMostEdges), lines.real(2)};
  if (lines.next() && lines.fields().size() == 2) return read_chai(lines, opening);
  if (std::max(opening.first, opening.second) >= Graph::kMostVertices)
    lines.fail_at(opening.line, fmt::format("a vertex must be below {}", Graph::kMostVertices));
  return read_edge_list(lines, {.count = 3},
                        {{static_cast<std::uint32_t>(opening.first), static_cast<std::uint32_t>(opening.second),
                          lines.checked_weight(opening.third, opening.line)}});
}

}  // namespace

Graph read_graph(const std::string& path, bool weighted) {
  GraphLines lines(path, weighted);
  lines.next();
  if (lines.banner_line() != 0) return MatrixMarket(lines).read();
  if (lines.fields().empty()) lines.fail("the file holds no graph");
  const std::string& first = lines.fields()[0];
  if (first == "c" || first == "p" || (first == "a" && lines.fields().size() == 4)) return read_dimacs(lines);
  if (lines.fields().size() == 3 && starts_like_number(first)) return read_chai_or_edge_list(lines);
  return read_edge_list(lines, find_columns(lines), {});
}

}  // namespace yoke::formats
