#include "yoke/workloads/stencil/detail/pictures.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace yoke::stencil {
namespace {

formats::ColourScale scale_of_files(Runtime& runtime, const PictureFrame& frame,
                                    const std::vector<ArrayAndPicture>& files) {
  std::vector<formats::ColourScale> scales(files.size());
  runtime.parallel_for(files.size(), [&](Range some) {
    for (std::size_t i = some.begin; i < some.end; ++i)
      frame.read_rows(formats::ArrayFile(files[i].array), [&](std::span<const double> row) { scales[i].include(row); });
  });
  formats::ColourScale all;
  for (const formats::ColourScale& scale : scales) all.include(std::array{scale.lowest, scale.highest});
  return all.or_zero();
}

}  // namespace

PictureFrame::PictureFrame(const Shape& shape, const std::optional<Slice>& given) {
  constexpr std::size_t kMostPixels = 2048;
  constexpr std::size_t kStripHeight = 32;
  if (given && shape.size() != 3) throw std::invalid_argument("--slice is for a grid of three axes");
  if (std::ranges::count(shape, 0) != 0) throw std::invalid_argument("an empty grid has no picture");
  const Slice slice = given.value_or(Slice{0, shape[0] / 2});
  if (shape.size() == 3 && (slice.axis > 2 || slice.index >= shape[slice.axis])) {
    throw std::invalid_argument(fmt::format("the grid has no index {} along axis {}", slice.index, slice.axis));
  }
  // Each side has a length and a stride. The side across comes first, then the side down.
  std::vector<std::pair<std::size_t, std::size_t>> sides;
  for (std::size_t axis = shape.size(), stride = 1; axis-- != 0; stride *= shape[axis]) {
    if (shape.size() == 3 && axis == slice.axis) {
      origin = slice.index * stride;
    } else {
      sides.emplace_back(shape[axis], stride);
    }
  }
  if (sides.size() == 1) sides.emplace_back(kStripHeight, 0);
  const std::size_t skip = divide_up(std::max(sides[0].first, sides[1].first), kMostPixels);
  width = divide_up(sides[0].first, skip);
  height = shape.size() == 1 ? kStripHeight : divide_up(sides[1].first, skip);
  stride_across = skip * sides[0].second;
  stride_down = skip * sides[1].second;
}

void PictureFrame::read_rows(const formats::ArrayFile& file,
                             const std::function<void(std::span<const double>)>& visit) const {
  // A read costs about as much as copying this many cells, so pixels that lie closer share one.
  constexpr std::size_t kCellsForRead = 512;
  constexpr std::size_t kMostCells = 65536;
  const std::size_t pixels_per_read = stride_across > kCellsForRead ? 1 : kMostCells / stride_across;
  std::vector<double> row(width);
  std::vector<double> cells;
  for (std::size_t down = 0; down < height; ++down) {
    const bool repeats_last_row = down != 0 && stride_down == 0;
    for (std::size_t first = 0; first < width && !repeats_last_row; first += pixels_per_read) {
      const std::size_t pixels = std::min(pixels_per_read, width - first);
      cells.resize((pixels - 1) * stride_across + 1);
      file.read<double>(origin + down * stride_down + first * stride_across, cells);
      for (std::size_t pixel = 0; pixel < pixels; ++pixel) row[first + pixel] = cells[pixel * stride_across];
    }
    visit(row);
  }
}

formats::ColourScale PictureSampler::draw(formats::OutputFile& file,
                                          const std::optional<formats::ColourScale>& fixed) const {
  formats::ColourScale own;
  own.include(values_);
  const formats::ColourScale scale = fixed.value_or(own.or_zero());
  formats::HeatMap map(frame_.width, frame_.height, scale);
  map.add(values_);
  file.write(map.png());
  return scale;
}

formats::ColourScale draw_on_one_scale(Runtime& runtime, const PictureFrame& frame,
                                       const std::vector<ArrayAndPicture>& files,
                                       const std::optional<formats::ColourScale>& fixed) {
  const formats::ColourScale scale = fixed ? *fixed : scale_of_files(runtime, frame, files);
  runtime.parallel_for(files.size(), [&](Range some) {
    for (std::size_t i = some.begin; i < some.end; ++i) {
      formats::HeatMap map(frame.width, frame.height, scale);
      frame.read_rows(formats::ArrayFile(files[i].array), [&](std::span<const double> row) { map.add(row); });
      formats::OutputFile file(files[i].picture);
      file.write(map.png());
      file.commit();
    }
  });
  return scale;
}

}  // namespace yoke::stencil
