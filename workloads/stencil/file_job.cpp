#include "yoke/workloads/stencil/file_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "yoke/formats/arrays/array_file.hpp"
#include "yoke/formats/io/line_reader.hpp"
#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/stencil/detail/checkpointed_steps.hpp"

namespace yoke::stencil {
namespace {

template <class T>
Report run_file_job(const JobInputs& inputs, const RunOptions& slab_options) {
  const FileOptions& options = inputs.options();
  const Operator& step = inputs.step();
  GridRun run(inputs.runtime());
  JobOutputs<T> outputs(inputs, slab_options.ranks);
  CheckpointedSteps<T> steps(inputs, outputs, slab_options);
  Stepper<T> stepper(inputs.runtime(), step, inputs.constants<T>(), steps.options(),
                     {.with_marks = options.until.has_value(), .first_step = steps.step()});
  stepper.set_broke_at(steps.broke_before());
  if (const std::optional<std::uint64_t> broke = steps.broke_before())
    outputs.warn(fmt::format("step {}, before the checkpoint, turned a cell to infinity or NaN", *broke));
  Slabs<T> slabs = stepper.load(steps.start_from(inputs.fields<T>(slab_options.ranks)), options.steps - steps.done());
  // This comes after the load, so that bad input costs the user no file.
  outputs.start();
  run.end("read");

  steps.advance(stepper, run, slabs);
  outputs.write_results(slabs);
  std::map<std::string, double> figures{
      {"cells_per_second", run.per_second(step.shape[0] * step.row_size(), slab_options.ranks)},
      {"steps", static_cast<double>(steps.step())},
      {"converged", stepper.has_converged() ? 1 : 0}};
  if (const std::optional<std::uint64_t> broke = stepper.broke_at())
    figures["not_finite_at_step"] = static_cast<double>(*broke);
  finish_with(options.checkpoint, [&] { figures.merge(outputs.commit(steps.step())); });
  run.end("write");
  Report report = run.report(slabs);
  report.result.merge(figures);
  report.phases["read"] += inputs.seconds_to_open();
  report.seconds += inputs.seconds_to_open();
  return report;
}

}  // namespace

Weights read_weights(const std::string& text, std::size_t axes, const formats::TableOptions& options, bool for_floats) {
  std::error_code ignored;
  if (text != "-" && !std::filesystem::exists(text, ignored)) {
    if (std::optional<Weights> named = preset(text, axes)) {
      const auto overflows = [](double weight) { return std::isinf(static_cast<float>(weight)); };
      if (for_floats && std::ranges::any_of(named->values, overflows))
        throw std::invalid_argument(fmt::format("{}: a weight is too large for a float; give --type double", text));
      return std::move(*named);
    }
    throw std::invalid_argument(
        fmt::format("{}: there is no such file, and the presets are heat, heat:ALPHA and jacobi", text));
  }
  const formats::ArrayFile file(text, options, [axes](const Shape& shape) {
    return std::ranges::all_of(shape, [](std::size_t side) { return side % 2 == 1; }) &&
           (axes != 1 || shape.size() == 1 || shape[0] == 1);
  });
  Weights weights{file.shape(), {}};
  // A table cannot say how many axes it has.
  if (file.is_table() && axes == 1 && weights.shape.size() == 2 && weights.shape[0] == 1)
    weights.shape.erase(weights.shape.begin());
  if (file.is_table() && axes == 2 && weights.shape.size() == 1) weights.shape.push_back(1);
  std::size_t count = 1;
  for (const std::size_t side : weights.shape) count *= side;
  constexpr std::size_t kMostSide = 2 * kMostRadius + 1;
  if (count > kMostSide * kMostSide * kMostSide) return weights;  // Operator will refuse this shape.
  weights.values.resize(count);
  file.read<double>(0, weights.values);
  if (for_floats) {
    // Reading the weights as floats throws for any that a float cannot hold.
    std::vector<float> narrowed(count);
    file.read<float>(0, narrowed);
    file.check_scale_for_floats();
  }
  return weights;
}

Program read_program(const std::string& path) {
  formats::LineReader lines(path);
  std::string text;
  for (std::string_view line; text.size() <= Program::kMostBytes && lines.next(line);)
    text.append(lines.line_number() == 1 ? "" : "\n").append(line);
  return Program(text, lines.name());
}

std::function<bool(const Shape&)> fits_grid(Shape grid) {
  return [grid = std::move(grid)](const Shape& shape) {
    const bool is_per_weight = grid.size() == 1 && shape.size() == 2 && shape[0] % 2 == 1 && shape[1] == grid[0];
    return shape == grid || is_per_weight;
  };
}

OutputPaths output_paths(const FileOptions& options) {
  std::vector<std::string> assigned = options.snapshot_fields;
  std::error_code ignored;
  if (options.program != "-" && !options.program.starts_with("/dev/") &&
      std::filesystem::is_regular_file(options.program, ignored)) {
    assigned = read_program(options.program).fields();
  } else {
    for (const auto& [name, value] : options.fields) assigned.push_back(name);
    std::ranges::sort(assigned);
    assigned.erase(std::ranges::unique(assigned).begin(), assigned.end());
  }
  return OutputPlan(options, assigned).paths();
}

FileJob::FileJob(Runtime& runtime, FileOptions options)
    : inputs_(std::make_unique<const JobInputs>(runtime, std::move(options))) {}
FileJob::FileJob(FileJob&& other) noexcept = default;
FileJob& FileJob::operator=(FileJob&& other) noexcept = default;
FileJob::~FileJob() = default;

Report FileJob::run(const RunOptions& slab_options) const {
  return inputs_->is_single() ? run_file_job<float>(*inputs_, slab_options)
                              : run_file_job<double>(*inputs_, slab_options);
}

}  // namespace yoke::stencil
