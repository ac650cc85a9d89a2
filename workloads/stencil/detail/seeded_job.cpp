#include "yoke/workloads/stencil/detail/seeded_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <sstream>

#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/workloads/common/generated_grid.hpp"
#include "yoke/workloads/stencil/file_job.hpp"

namespace yoke::stencil {
namespace {

/// A program, with the numbers and the ranges of seeded cells that keep it stable.
struct SeededProgram {
  std::string label;
  Program program;
  std::map<std::string, double> numbers{};
  SeededRanges ranges{};
};

std::string sum_of_neighbours(const std::string& field, std::size_t axes) {
  std::vector<std::string> terms;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    for (const int side : {-1, 1}) {
      std::vector<int> offset(axes);
      offset[axis] = side;
      terms.push_back(fmt::format("{}[{}]", field, fmt::join(offset, ",")));
    }
  }
  return fmt::format("{}", fmt::join(terms, " + "));
}

std::optional<SeededProgram> built_in_program(const std::string& name, std::size_t axes) {
  const auto laplacian = [&](const std::string& field) {
    return fmt::format("({} - {}*{})", sum_of_neighbours(field, axes), 2 * axes, field);
  };
  const std::string label = "stencil-" + name;
  if (name == "wave") {
    const std::string text = fmt::format("u = 2*u - old + c * {}\nold = u", laplacian("u"));
    return SeededProgram{label, Program(text, name), {}, {{"c", {0.1, 0.05}}}};
  }
  // With these rates v does not die out, which would make the run a timing of subnormals.
  if (name == "gray-scott") {
    const std::string text =
        fmt::format("let r = u*v*v\nu = u + du * {} - r + feed * (1 - u)\nv = v + dv * {} + r - (feed + kill) * v",
                    laplacian("u"), laplacian("v"));
    return SeededProgram{label,
                         Program(text, name),
                         {{"du", 0.1}, {"dv", 0.05}, {"feed", 0.05}, {"kill", 0.055}},
                         {{"u", {0.5, 0.1}}, {"v", {0.25, 0.1}}}};
  }
  if (name != "poisson") return std::nullopt;
  const double share = 0.5 / static_cast<double>(axes);
  return SeededProgram{label, Program(fmt::format("u = ({} + f) * {}", sum_of_neighbours("u", axes), share), name)};
}

// A sweep reads the program for every run, which a pipe would not allow.
SeededProgram program_named(const std::string& name, std::size_t axes) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(name, ignored)) return {"stencil-program", read_program(name)};
  if (std::optional<SeededProgram> built_in = built_in_program(name, axes)) return std::move(*built_in);
  throw std::invalid_argument(fmt::format(
      "--program must be a regular file, or wave, gray-scott or poisson, and {} is neither", formats::quote(name)));
}

std::map<std::string, double> numbers_in(const std::string& text) {
  std::map<std::string, double> numbers;
  std::istringstream list(text);
  for (std::string item; std::getline(list, item, ',');) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos)
      throw std::invalid_argument(fmt::format("--numbers takes NAME=NUMBER,..., and has {}", formats::quote(item)));
    const std::string name(formats::trim(std::string_view(item).substr(0, equals)));
    const std::string number(formats::trim(std::string_view(item).substr(equals + 1)));
    if (!numbers.emplace(name, parse_real(number, formats::quote(name) + " in --numbers")).second)
      throw std::invalid_argument(fmt::format("--numbers has {} twice", formats::quote(name)));
  }
  return numbers;
}

}  // namespace

SeededJob seeded_job_in(const RunRequest& request) {
  const Boundaries boundaries = parse_boundaries(parameter(request, "boundary", "zero"));
  if (!request.parameters.contains("program")) {
    if (request.parameters.contains("numbers")) throw std::invalid_argument("--numbers needs a --program");
    const Generated given = generated_in(request, "1024");
    return {"stencil", {given.shape, given.weights, boundaries}};
  }
  if (request.parameters.contains("weights")) throw std::invalid_argument("give --weights or --program, not both");

  Shape shape = request.size.empty() ? Shape{} : parse_sides(request.size);
  SeededProgram chosen = program_named(request.parameters.at("program"), std::clamp<std::size_t>(shape.size(), 2, 3));
  if (shape.size() <= 1) {
    constexpr std::array<std::size_t, 3> kUsualSides{std::size_t{1} << 20, 1024, 128};
    const std::size_t axes = chosen.program.axes() != 0 ? chosen.program.axes() : 2;
    shape = Shape(axes, shape.empty() ? kUsualSides.at(axes - 1) : shape[0]);
  }

  std::map<std::string, std::optional<double>> given;
  for (const std::string& name : chosen.program.fields()) given[name] = std::nullopt;
  for (const std::string& name : chosen.program.inputs()) given[name] = std::nullopt;
  std::map<std::string, double> numbers = numbers_in(parameter(request, "numbers", ""));
  numbers.merge(chosen.numbers);
  for (const auto& [name, number] : numbers) {
    check_number<float>(name, number);
    given[name] = number;
    chosen.ranges[name] = {number, 0};
  }
  return {chosen.label, {shape, chosen.program, given, boundaries}, chosen.ranges};
}

}  // namespace yoke::stencil
