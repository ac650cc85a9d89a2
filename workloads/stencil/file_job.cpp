#include "yoke/workloads/stencil/file_job.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "yoke/formats/heat_map.hpp"
#include "yoke/workloads/grid_run.hpp"

namespace yoke::stencil {
namespace {

/// Keeps the cells that a picture shows, as the grid goes by: every so many, so that no side passes 2048 pixels.
class Snapshot {
 public:
  Snapshot(const Shape& shape, const std::optional<Slice>& given) {
    constexpr std::size_t kMostPixels = 2048;
    constexpr std::size_t kStripHeight = 32;
    if (given && shape.size() != 3) throw std::invalid_argument("--slice is for a grid of three axes");
    if (std::ranges::count(shape, 0) != 0) throw std::invalid_argument("an empty grid has no picture");
    const Slice slice = given.value_or(Slice{0, shape[0] / 2});
    if (shape.size() == 3 && (slice.axis > 2 || slice.index >= shape[slice.axis])) {
      throw std::invalid_argument(fmt::format("the grid has no index {} along axis {}", slice.index, slice.axis));
    }
    std::vector<std::pair<std::size_t, std::size_t>> sides;  // length and stride, across and then down
    std::size_t first = 0;
    for (std::size_t axis = shape.size(), stride = 1; axis-- != 0; stride *= shape[axis]) {
      if (shape.size() == 3 && axis == slice.axis) {
        first = slice.index * stride;
      } else {
        sides.emplace_back(shape[axis], stride);
      }
    }
    if (sides.size() == 1) sides.emplace_back(1, 0);
    const std::size_t skip = divide_up(std::max(sides[0].first, sides[1].first), kMostPixels);
    width_ = divide_up(sides[0].first, skip);
    repeats_ = shape.size() == 1 ? kStripHeight : 1;
    for (std::size_t down = 0; down < sides[1].first; down += skip) {
      for (std::size_t across = 0; across < sides[0].first; across += skip)
        places_.push_back(first + down * sides[1].second + across * sides[0].second);
    }
  }

  template <class T>
  void see(std::size_t first, std::span<const T> cells) {
    while (values_.size() < places_.size() && places_[values_.size()] < first + cells.size()) {
      values_.push_back(cells[places_[values_.size()] - first]);
    }
  }

  formats::HeatMap picture() const {
    std::vector<double> pixels;
    for (std::size_t i = 0; i < repeats_; ++i) pixels.insert(pixels.end(), values_.begin(), values_.end());
    return formats::heat_map(pixels, width_);
  }

 private:
  std::size_t width_ = 0, repeats_ = 1;
  std::vector<std::size_t> places_;  // rising
  std::vector<double> values_;
};

Weights read_weights(const std::string& text, std::size_t axes, const formats::ArrayOptions& options) {
  std::error_code ignored;
  if (text != "-" && !std::filesystem::exists(text, ignored)) {
    if (std::optional<Weights> named = preset(text, axes)) return std::move(*named);
    throw std::invalid_argument(
        fmt::format("{}: there is no such file, and the presets are heat, heat:ALPHA and jacobi", text));
  }
  const formats::ArrayFile file(text, options);
  Weights weights{file.shape(), {}};
  // A table cannot say how many axes it has.
  if (file.is_table() && axes == 1 && weights.shape.size() == 2 && weights.shape[0] == 1)
    weights.shape.erase(weights.shape.begin());
  if (file.is_table() && axes == 2 && weights.shape.size() == 1) weights.shape.push_back(1);
  std::size_t count = 1;
  for (const std::size_t side : weights.shape) count *= side;
  if (count > 729) return weights;  // 9^3; its shape is refused
  weights.values.resize(count);
  file.read<double>(0, weights.values);
  return weights;
}

}  // namespace

FileJob::FileJob(FileOptions options)
    : options_(std::move(options)),
      grid_(options_.grid, options_.table),
      coefficients_(options_.coefficients.empty()
                        ? nullptr
                        : std::make_unique<formats::ArrayFile>(options_.coefficients, options_.table)),
      step_(read_operator()) {}

Operator FileJob::read_operator() const {
  const Weights weights = read_weights(options_.weights, grid_.shape().size(), options_.table);
  const auto naming = [](const std::string& name, const auto& make) {
    try {
      return make();
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
    }
  };
  naming(grid_.name(),
         [&] { return Operator(grid_.shape(), {Shape(grid_.shape().size(), 1), {1}}, options_.boundary); });
  Operator step = naming(options_.weights, [&] { return Operator(grid_.shape(), weights, options_.boundary); });
  if (coefficients_) {
    step.coefficients = naming(coefficients_->name(),
                               [&] { return coefficients_of(coefficients_->shape(), grid_.shape(), weights.shape); });
  }
  return step;
}

template <class T>
Report FileJob::run_in(Runtime& runtime, const SlabOptions& slab_options) const {
  std::optional<formats::ArrayWriter<T>> output;
  std::optional<Snapshot> snapshot;
  std::optional<formats::OutputFile> picture_file;
  if (slab_options.ranks.rank() == 0 && !options_.picture.empty()) {
    snapshot.emplace(step_.shape, options_.slice);
    picture_file.emplace(options_.picture);
  }
  if (slab_options.ranks.rank() == 0 && options_.output) output.emplace(*options_.output, step_.shape);

  const auto from = [](const formats::ArrayFile* file) {
    return Source<T>([file](std::size_t first, std::span<T> values) { file->read(first, values); });
  };
  GridRun run(runtime);
  Slabs<T> slabs = load<T>(runtime, step_, from(&grid_), from(coefficients_.get()), slab_options);
  run.end("read");
  run.advance(slabs, options_.steps);
  slabs.gather([&](Range rows, std::span<const T> cells) {
    if (output) output->write(cells);
    if (snapshot) snapshot->see(rows.begin * step_.row_size(), cells);
  });
  std::map<std::string, double> figures{
      {"cells_per_second", run.per_second(step_.shape[0] * step_.row_size(), slab_options.ranks)}};
  if (snapshot && picture_file) {
    const formats::HeatMap map = snapshot->picture();
    picture_file->write(map.png);
    picture_file->commit();
    figures.insert({{"png_lowest", map.lowest}, {"png_highest", map.highest}});
  }
  if (output) output->commit();
  run.end("write");
  Report report = run.report(slabs);
  report.result.merge(figures);
  return report;
}

Report FileJob::run(Runtime& runtime, const SlabOptions& slab_options) const {
  const bool is_single =
      options_.precision == Precision::of_grid ? grid_.is_single() : options_.precision == Precision::single;
  return is_single ? run_in<float>(runtime, slab_options) : run_in<double>(runtime, slab_options);
}

}  // namespace yoke::stencil
