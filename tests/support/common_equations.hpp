// Everyday stencils by name, whose device kernels are counted and tested.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::test {

/// Returns the sum of a field's neighbours at one distance along each axis.
inline std::string neighbour_sum(std::string_view field, std::size_t axes, int distance) {
  std::vector<std::string> reads;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    for (const int sign : {-1, 1}) {
      std::vector<int> offset(axes);
      offset[axis] = sign * distance;
      reads.push_back(fmt::format("{}[{}]", field, fmt::join(offset, ",")));
    }
  }
  return fmt::format("({})", fmt::join(reads, " + "));
}

/// Returns a program's step. Inputs whose names start with `c` are arrays, and the others are numbers.
inline stencil::Operator step_of(const std::string& text, const stencil::Shape& shape,
                                 const stencil::Boundaries& ends) {
  const stencil::Program program(text);
  std::map<std::string, std::optional<double>> given;
  for (const std::string& name : program.fields()) given[name] = std::nullopt;
  for (const std::string& name : program.inputs())
    given[name] = name[0] == 'c' ? std::nullopt : std::optional(0.01 * static_cast<double>(given.size()));
  return {shape, program, given, ends};
}

/// `name` is "heat" for the weights, or one of the programs "heat-program", "jacobi", "gray-scott", "wave-2", "wave-8".
inline stencil::Operator common_step(const std::string& name, const stencil::Shape& shape,
                                     const stencil::Boundaries& ends = {}) {
  const std::size_t axes = shape.size();
  if (name == "heat") return {shape, stencil::preset("heat", axes).value_or(stencil::Weights{}), ends};
  const auto sum = [&](int distance) { return neighbour_sum("u", axes, distance); };
  const auto laplacian = [&](std::string_view field) {
    return fmt::format("({} - {} * {})", neighbour_sum(field, axes, 1), 2 * axes, field);
  };
  const std::map<std::string, std::string> programs{
      {"heat-program", fmt::format("u = u + alpha * {}", laplacian("u"))},
      {"jacobi", fmt::format("u = {} * ({} - h * c)", 0.5 / static_cast<double>(axes), sum(1))},
      {"gray-scott",
       fmt::format("let r = u * v * v\nu = u + du * {} - r + f * (1 - u)\nv = v + dv * {} + r - (f + k) * v",
                   laplacian("u"), laplacian("v"))},
      {"wave-2", fmt::format("u = 2 * u - old + c * {}\nold = u", laplacian("u"))},
      {"wave-8",
       fmt::format("u = 2 * u - old + c * (1.6 * {} - 0.2 * {} + 8 / 315 * {} - 1 / 560 * {} - {} / 72 * u)\nold = u",
                   sum(1), sum(2), sum(3), sum(4), 205 * axes)}};
  return step_of(programs.at(name), shape, ends);
}

}  // namespace yoke::test
