#include "yoke/workloads/stencil/detail/job_inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/io/naming_file.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/piece_runner.hpp"
#include "yoke/workloads/stencil/detail/transposed_share.hpp"

namespace yoke::stencil {
namespace {

// The grid is checked with trivial weights, so that a fault of its own is blamed on its file.
void check_grid_file(const formats::ArrayFile& grid) {
  formats::naming_file(grid.name(), [&] { return Operator(grid.shape(), {Shape(grid.shape().size(), 1), {1}}, {}); });
}

template <class T>
Source<T> from_arrays_in_turn(std::vector<Source<T>> arrays, std::size_t cells) {
  return [arrays = std::move(arrays), cells](std::size_t first, std::span<T> values) {
    if (!values.empty()) arrays[first / cells](first % cells, values);
  };
}

}  // namespace

JobInputs::JobInputs(Runtime& runtime, FileOptions options)
    : runtime_(runtime),
      options_(std::move(options)),
      program_(options_.program.empty() ? std::nullopt : std::optional(read_program(options_.program))),
      plan_(options_, program_ ? program_->fields() : std::vector<std::string>()),
      files_(open_files()),
      coefficients_(options_.coefficients.empty()
                        ? nullptr
                        : std::make_unique<formats::ArrayFile>(options_.coefficients, options_.table,
                                                               fits_grid(common_shape()), on_all_cores(runtime))),
      step_(program_ ? operator_of_program(*program_, common_shape(), options_.boundary) : operator_of_weights()) {
  if (is_single()) check_for_floats();
  seconds_to_open_ = seconds_since(start_);
}

JobInputs::Files JobInputs::open_files() const {
  // The names are checked on a grid of one cell, since a table may take long to parse.
  if (program_) operator_of_program(*program_, Shape(std::max<std::size_t>(program_->axes(), 1), 1), {});
  Files files;
  const auto open = [&](const std::string& path) {
    const formats::ArrayFile::ShapeTest any_shape;
    check_grid_file(files.try_emplace(path, path, options_.table, any_shape, on_all_cores(runtime_)).first->second);
  };
  if (!program_) open(options_.grid);
  for (const auto& [name, value] : options_.fields) {
    const auto* path = std::get_if<std::string>(&value);
    if (path == nullptr) continue;
    std::error_code ignored;
    if (*path != "-" && std::filesystem::status(*path, ignored).type() == std::filesystem::file_type::not_found) {
      throw std::invalid_argument(
          fmt::format("--field {}={}: this is neither a number, such as 2 or 0.25, nor a file", name, *path));
    }
    open(*path);
  }
  return files;
}

const formats::ArrayFile* JobInputs::file_of(const std::string& name) const {
  const std::string* path = program_ ? std::get_if<std::string>(&options_.fields.at(name)) : &options_.grid;
  return path != nullptr ? &files_.at(*path) : nullptr;
}

Shape JobInputs::common_shape() const {
  if (files_.empty() && !options_.shape) {
    throw std::invalid_argument(
        "every --field is a number, so the grid has no shape; give one of them a file, or give such as --shape 64x64");
  }
  Shape shape = options_.shape ? *options_.shape : files_.begin()->second.shape();
  for (const auto& [path, file] : files_) {
    if (file.shape() == shape) continue;
    throw std::invalid_argument(fmt::format("{} has shape ({}), and {} has ({}); all fields need one shape",
                                            options_.shape ? "--shape" : files_.begin()->second.name(),
                                            fmt::join(shape, ", "), file.name(), fmt::join(file.shape(), ", ")));
  }
  return shape;
}

Operator JobInputs::operator_of_program(const Program& program, const Shape& shape, const Boundaries& ends) const {
  std::map<std::string, std::optional<double>> given;
  for (const auto& [name, value] : options_.fields) {
    const auto* number = std::get_if<double>(&value);
    given[name] = number != nullptr ? std::optional(*number) : std::nullopt;
  }
  return {shape, program, given, ends};
}

Operator JobInputs::operator_of_weights() const {
  const Shape shape = common_shape();
  const Weights weights = read_weights(options_.weights, shape.size(), options_.table, is_single());
  // The weights are first checked alone, so that they are not blamed for the boundaries.
  formats::naming_file(options_.weights, [&] { return Operator(shape, weights, {}); });
  Operator step(shape, weights, options_.boundary);
  if (coefficients_) {
    step.coefficients = formats::naming_file(
        coefficients_->name(), [&] { return coefficients_of(coefficients_->shape(), shape, weights.shape); });
  }
  return step;
}

bool JobInputs::is_single() const {
  if (options_.precision != Precision::of_grid) return options_.precision == Precision::single;
  return !files_.empty() && std::ranges::all_of(files_, [](const auto& entry) { return entry.second.is_single(); });
}

void JobInputs::check_for_floats() const {
  for (const auto& [path, file] : files_) file.check_scale_for_floats();
  if (coefficients_) coefficients_->check_scale_for_floats();
  for (const auto& [name, value] : options_.fields) {
    const auto* number = std::get_if<double>(&value);
    if (number == nullptr || !std::isfinite(*number) || *number == 0) continue;
    const auto rounded = static_cast<float>(*number);
    if (rounded != 0 && std::isfinite(rounded)) continue;
    throw std::invalid_argument(fmt::format("--field {}: {} is too {} for a float; give --type double", name, *number,
                                            rounded == 0 ? "small" : "large"));
  }
}

// An option that a job lacks is left out, as it is in the checkpoints of releases that had no such option.
void JobInputs::describe(Checkpoint& checkpoint) const {
  program_ ? describe_program(checkpoint) : describe_weights(checkpoint);
  std::vector<int> ends(options_.boundary.each.size());
  std::ranges::transform(options_.boundary.each, ends.begin(), [](Boundary end) { return static_cast<int>(end); });
  if (std::ranges::count(ends, ends[0]) == std::ssize(ends)) ends.resize(1);
  checkpoint.depends_on("--boundary", formats::comma_separated(ends));
  checkpoint.depends_on("--steps", std::to_string(options_.steps));
  checkpoint.depends_on("--type", std::to_string(is_single() ? sizeof(float) : sizeof(double)));
  checkpoint.depends_on("--decimal", {&options_.table.decimal_mark, 1});
  if (options_.first_step != 0) checkpoint.depends_on("--first-step", std::to_string(options_.first_step));
  if (options_.until) checkpoint.depends_on("--until", fmt::format("{:a}", *options_.until));
  if (options_.every == 0) return;
  checkpoint.depends_on("--every", std::to_string(options_.every));
  std::string chosen;
  for (const OutputPlan::Field& field : plan_.fields()) chosen += field.has_snapshots ? '1' : '0';
  checkpoint.depends_on("--snapshot", chosen);
}

void JobInputs::describe_program(Checkpoint& checkpoint) const {
  const Program& program = *step_.program;
  std::string formula = fmt::format("{}; {}; {}", fmt::join(program.fields(), " "), fmt::join(program.inputs(), " "),
                                    fmt::join(program.formula().results, " "));
  for (const Node& node : program.formula().nodes) {
    formula += fmt::format("; {} {} {:a} {} {}", static_cast<int>(node.kind), fmt::join(node.operands, " "), node.value,
                           node.index, fmt::join(node.offset, " "));
  }
  checkpoint.depends_on("command", "stencil --program");
  checkpoint.depends_on("--program", formula);
  checkpoint.depends_on("--shape", formats::comma_separated(step_.shape));
  std::map<std::string, std::string> contents;
  for (const auto& [path, file] : files_)
    contents[path] = formats::checksum_of(file.bytes()) + options_.table.identity();
  for (const auto& [name, value] : options_.fields) {
    const auto* path = std::get_if<std::string>(&value);
    checkpoint.depends_on("--field " + name,
                          path != nullptr ? contents.at(*path) : fmt::format("{:a}", std::get<double>(value)));
  }
}

void JobInputs::describe_weights(Checkpoint& checkpoint) const {
  std::string weights = fmt::format("{}", fmt::join(step_.radius, " "));
  for (const Tap& tap : step_.taps) weights += fmt::format(" {}:{:a}", tap.index, tap.weight);
  checkpoint.depends_on("command", "stencil");
  checkpoint.depends_on("grid", formats::checksum_of(files_.at(options_.grid).bytes()) + options_.table.identity());
  checkpoint.depends_on("--weights", weights);
  checkpoint.depends_on("--coefficients", coefficients_ ? formats::checksum_of(coefficients_->bytes()) : "");
}

template <class T>
Source<T> JobInputs::source_of(const std::string& name) const {
  if (const formats::ArrayFile* file = file_of(name))
    return [file](std::size_t first, std::span<T> values) { file->read(first, values); };
  const auto number = static_cast<T>(std::get<double>(options_.fields.at(name)));
  return [number](std::size_t /*first*/, std::span<T> values) { std::ranges::fill(values, number); };
}

// Slabs ask for a few rows at a time, on all cores. That suits every file but one in Fortran order.
template <class T>
Source<T> JobInputs::fields(const Ranks& ranks) const {
  const std::size_t rows = step_.shape[0];
  const Range share{rows * ranks.rank() / ranks.size() * step_.row_size(),
                    rows * (ranks.rank() + 1) / ranks.size() * step_.row_size()};
  // Slabs that are pinned have both their copies from the start, so there must be room for a third. All ranks may be on
  // this node.
  const std::size_t copies = 3 * step_.fields() + step_.constants();
  const bool has_room = share.size() * ranks.size() * sizeof(T) <= physical_memory_bytes() / copies;
  std::map<const formats::ArrayFile*, Source<T>> transposed;
  for (const auto& [path, file] : files_) {
    if (file.is_transposed() && has_room)
      transposed[&file] = from_transposed_share<T>(file, share, on_all_cores(runtime_));
  }
  std::vector<Source<T>> arrays;
  for (const OutputPlan::Field& field : plan_.fields()) {
    const auto found = transposed.find(file_of(field.name));
    arrays.push_back(found != transposed.end() ? found->second : source_of<T>(field.name));
  }
  return from_arrays_in_turn(std::move(arrays), rows * step_.row_size());
}

template <class T>
Source<T> JobInputs::constants() const {
  if (!program_) return [this](std::size_t first, std::span<T> values) { coefficients_->read(first, values); };
  std::vector<Source<T>> arrays(step_.constants());
  std::ranges::transform(step_.names.constants, arrays.begin(),
                         [&](const std::string& name) { return source_of<T>(name); });
  return from_arrays_in_turn(std::move(arrays), step_.shape[0] * step_.row_size());
}

template Source<float> JobInputs::fields(const Ranks&) const;
template Source<double> JobInputs::fields(const Ranks&) const;
template Source<float> JobInputs::constants() const;
template Source<double> JobInputs::constants() const;

}  // namespace yoke::stencil
