// Draws the pictures of grids that are never whole in memory.
#pragma once

#include "yoke/formats/arrays/array_file.hpp"
#include "yoke/formats/pictures/heat_map.hpp"
#include "yoke/workloads/stencil/file_job.hpp"

namespace yoke::stencil {

/// Says which cells a picture shows. It skips cells evenly, so that no side passes 2048 pixels.
struct PictureFrame {
  /// Throws std::invalid_argument for an empty grid, or a slice that the grid does not have.
  PictureFrame(const Shape& shape, const std::optional<Slice>& given);

  /// Visits the values of each row of pixels in turn. The file must have the grid's shape.
  void read_rows(const formats::ArrayFile& file, const std::function<void(std::span<const double>)>& visit) const;

  std::size_t width = 0, height = 0;
  /// These are the index of the first pixel's cell, and the distances to the cells of the pixels beside and below one.
  std::size_t origin = 0, stride_across = 1, stride_down = 0;
};

/// Keeps the cells that a picture shows, as the grid streams past.
class PictureSampler {
 public:
  explicit PictureSampler(const PictureFrame& frame) : frame_(frame), values_(frame.width * frame.height) {}

  /// Takes what it needs from the cells that start at index `first`.
  template <class T>
  void take_from(Runtime& runtime, std::size_t first, std::span<const T> cells) {
    runtime.parallel_for(frame_.height, [&](Range rows) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const std::size_t start = frame_.origin + row * frame_.stride_down;
        const auto pixels_before = [&](std::size_t index) {
          return index <= start ? 0 : std::min(divide_up(index - start, frame_.stride_across), frame_.width);
        };
        for (std::size_t pixel = pixels_before(first), end = pixels_before(first + cells.size()); pixel < end; ++pixel)
          values_[row * frame_.width + pixel] = cells[start + pixel * frame_.stride_across - first];
      }
    });
  }

  /// Writes the picture, on the fixed scale or else that of its values, and returns the scale.
  formats::ColourScale draw(formats::OutputFile& file, const std::optional<formats::ColourScale>& fixed) const;

 private:
  PictureFrame frame_;
  std::vector<double> values_;
};

/// An array's file, and that of its picture.
struct ArrayAndPicture {
  std::string array, picture;
};

/// Draws the arrays on all cores, on the fixed scale or else that of all the values shown, and returns the scale.
/// Throws as ArrayFile and OutputFile do.
formats::ColourScale draw_on_one_scale(Runtime& runtime, const PictureFrame& frame,
                                       const std::vector<ArrayAndPicture>& files,
                                       const std::optional<formats::ColourScale>& fixed);

}  // namespace yoke::stencil
