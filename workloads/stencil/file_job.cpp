#include "yoke/workloads/stencil/file_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "yoke/formats/arrays/array_file.hpp"
#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/io/line_reader.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/piece_runner.hpp"
#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/stencil/detail/checkpointed_steps.hpp"
#include "yoke/workloads/stencil/detail/picture_sampler.hpp"
#include "yoke/workloads/stencil/detail/transposed_share.hpp"

namespace yoke::stencil {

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

// The open input files, and the operator that they describe.
class FileJob::Inputs {
 public:
  Inputs(Runtime& runtime, FileOptions options);

  bool is_single() const;
  template <class T>
  Report run_in(const RunOptions& slab_options) const;

 private:
  Operator read_operator() const;
  void describe(Checkpoint& checkpoint, std::size_t cell_bytes) const;
  template <class T>
  Source<T> grid_source(const Ranks& ranks) const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Runtime& runtime_;
  formats::PieceRunner run_pieces_;
  FileOptions options_;
  formats::ArrayFile grid_;
  std::unique_ptr<formats::ArrayFile> coefficients_;
  Operator step_;
  double seconds_to_open_ = 0;
};

FileJob::Inputs::Inputs(Runtime& runtime, FileOptions options)
    : runtime_(runtime),
      run_pieces_(on_all_cores(runtime)),
      options_(std::move(options)),
      grid_(options_.grid, options_.table, {}, run_pieces_),
      coefficients_(options_.coefficients.empty()
                        ? nullptr
                        : std::make_unique<formats::ArrayFile>(options_.coefficients, options_.table,
                                                               fits_grid(grid_.shape()), run_pieces_)),
      step_(read_operator()) {
  if (is_single()) grid_.check_scale_for_floats();
  if (is_single() && coefficients_) coefficients_->check_scale_for_floats();
  seconds_to_open_ = seconds_since(start_);
}

bool FileJob::Inputs::is_single() const {
  return options_.precision == Precision::of_grid ? grid_.is_single() : options_.precision == Precision::single;
}

Operator FileJob::Inputs::read_operator() const {
  const Weights weights = read_weights(options_.weights, grid_.shape().size(), options_.table, is_single());
  const auto naming = [](const std::string& name, const auto& make) {
    try {
      return make();
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
    }
  };
  // The grid is first checked with trivial weights, so that a fault of its own is blamed on its file.
  naming(grid_.name(),
         [&] { return Operator(grid_.shape(), {Shape(grid_.shape().size(), 1), {1}}, options_.boundary); });
  Operator step = naming(options_.weights, [&] { return Operator(grid_.shape(), weights, options_.boundary); });
  if (coefficients_) {
    step.coefficients = naming(coefficients_->name(),
                               [&] { return coefficients_of(coefficients_->shape(), grid_.shape(), weights.shape); });
  }
  return step;
}

// Gives the checkpoint everything that the result depends on. Files count by their content, and not by their names.
void FileJob::Inputs::describe(Checkpoint& checkpoint, std::size_t cell_bytes) const {
  std::string weights = fmt::format("{}", fmt::join(step_.radius, " "));
  for (const Tap& tap : step_.taps) weights += fmt::format(" {}:{:a}", tap.index, tap.weight);
  checkpoint.depends_on("command", "stencil");
  checkpoint.depends_on("grid", formats::checksum_of(grid_.bytes()) + options_.table.identity());
  checkpoint.depends_on("--weights", weights);
  checkpoint.depends_on("--coefficients", coefficients_ ? formats::checksum_of(coefficients_->bytes()) : "");
  checkpoint.depends_on("--steps", std::to_string(options_.steps));
  checkpoint.depends_on("--boundary", std::to_string(static_cast<int>(options_.boundary)));
  checkpoint.depends_on("--type", std::to_string(cell_bytes));
  checkpoint.depends_on("--decimal", {&options_.table.decimal_mark, 1});
}

// Slabs ask for a few rows at a time, on all cores. That suits every file but one in Fortran order.
template <class T>
Source<T> FileJob::Inputs::grid_source(const Ranks& ranks) const {
  const std::size_t rows = step_.shape[0];
  const Range share{rows * ranks.rank() / ranks.size() * step_.row_size(),
                    rows * (ranks.rank() + 1) / ranks.size() * step_.row_size()};
  // Slabs that are pinned have both their copies from the start, so there must be room for a third. All ranks may be on
  // this node.
  const bool has_room = share.size() * ranks.size() * sizeof(T) * (3 + step_.constants()) <= physical_memory_bytes();
  if (grid_.is_transposed() && has_room) return from_transposed_share<T>(grid_, share, run_pieces_);
  return [this](std::size_t first, std::span<T> values) { grid_.read(first, values); };
}

template <class T>
Report FileJob::Inputs::run_in(const RunOptions& slab_options) const {
  // Rank 0 opens the outputs first, so that a bad path or slice fails before any work is done.
  std::optional<formats::ArrayWriter<T>> output;
  std::optional<PictureSampler> sampler;
  std::optional<formats::OutputFile> picture_file;
  if (slab_options.ranks.rank() == 0 && !options_.picture.empty()) {
    sampler.emplace(step_.shape, options_.slice);
    picture_file.emplace(options_.picture);
  }
  if (slab_options.ranks.rank() == 0 && options_.output) output.emplace(*options_.output, step_.shape);

  const Source<T> coefficients = [this](std::size_t first, std::span<T> values) { coefficients_->read(first, values); };
  GridRun run(runtime_);
  if (options_.checkpoint != nullptr) describe(*options_.checkpoint, sizeof(T));
  CheckpointedSteps<T> checkpointed(options_.checkpoint, slab_options, step_.shape[0] * step_.row_size(),
                                    options_.steps);
  Stepper<T> stepper(runtime_, step_, coefficients, checkpointed.options());
  Slabs<T> slabs = stepper.load(checkpointed.start_from(grid_source<T>(slab_options.ranks)), checkpointed.steps_left());
  run.end("read");
  checkpointed.advance(stepper, run, slabs);
  // The whole grid streams past rank 0, a few rows at a time.
  slabs.gather([&](Range rows, std::span<const T> cells) {
    if (output) output->write(cells, run_pieces_);
    if (sampler) sampler->take_from(runtime_, rows.begin * step_.row_size(), cells);
  });
  std::map<std::string, double> figures{
      {"cells_per_second", run.per_second(step_.shape[0] * step_.row_size(), slab_options.ranks)}};
  if (sampler && picture_file) {
    const formats::HeatMap map = sampler->picture();
    picture_file->write(map.png);
    figures.insert({{"png_lowest", map.lowest}, {"png_highest", map.highest}});
  }
  finish_with(options_.checkpoint, [&] {
    if (picture_file) picture_file->commit();
    if (output) output->commit();
  });
  run.end("write");
  Report report = run.report(slabs);
  report.result.merge(figures);
  report.phases["read"] += seconds_to_open_;
  report.seconds += seconds_to_open_;
  return report;
}

FileJob::FileJob(Runtime& runtime, FileOptions options)
    : inputs_(std::make_unique<const Inputs>(runtime, std::move(options))) {}
FileJob::FileJob(FileJob&& other) noexcept = default;
FileJob& FileJob::operator=(FileJob&& other) noexcept = default;
FileJob::~FileJob() = default;

Report FileJob::run(const RunOptions& slab_options) const {
  return inputs_->is_single() ? inputs_->run_in<float>(slab_options) : inputs_->run_in<double>(slab_options);
}

}  // namespace yoke::stencil
