#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace yoke::formats {

struct Edge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  double weight = 1;
};

/// A directed graph whose vertices are numbered from 0. Edges may repeat.
struct Graph {
  static constexpr std::size_t kMostVertices = std::size_t{1} << 28;
  static constexpr std::size_t kMostEdges = std::size_t{1} << 31;

  std::size_t vertices = 0;
  std::size_t first_number = 0;  ///< what the file calls vertex 0
  std::size_t source = 0;        ///< the one that the file names, or else the first that it has
  std::vector<Edge> edges{};
};

/// Reads Matrix Market, DIMACS, Chai's format or an edge list, told apart by content; "-" is standard input. If
/// `weighted`, weights must be finite and not negative. Throws std::invalid_argument naming the line.
Graph read_graph(const std::string& path, bool weighted);

}  // namespace yoke::formats
