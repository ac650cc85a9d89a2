#include "yoke/formats/heat_map.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace yoke::formats {
namespace {

using Colour = std::array<png_byte, 3>;

// Brightness rises all the way, so that it reads in grey too.
Colour colour_at(double share) {
  constexpr std::array<Colour, 5> kStops{{{16, 16, 64}, {40, 72, 152}, {32, 144, 152}, {128, 200, 88}, {252, 236, 72}}};
  const double place = share * (kStops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), kStops.size() - 2);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour[i] = static_cast<png_byte>(
        std::lround(std::lerp(kStops[below][i], kStops[below + 1][i], place - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace

HeatMap heat_map(std::span<const double> values, std::size_t width) {
  HeatMap map{"", HUGE_VAL, -HUGE_VAL};
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    map.lowest = std::min(map.lowest, value);
    map.highest = std::max(map.highest, value);
  }
  if (map.lowest > map.highest) map.lowest = map.highest = 0;
  const double half_span = map.highest / 2 - map.lowest / 2;  // the whole could overflow
  std::vector<Colour> pixels(values.size());
  std::ranges::transform(values, pixels.begin(), [&](double value) {
    return std::isfinite(value) ? colour_at(half_span == 0 ? 0.5 : (value / 2 - map.lowest / 2) / half_span)
                                : Colour{255, 0, 255};
  });

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(values.size() / width);
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  map.png.resize(bytes);
  if (png_image_write_to_memory(&image, map.png.data(), &bytes, 0, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(std::string("libpng failed: ").append(image.message));
  }
  map.png.resize(bytes);
  return map;
}

}  // namespace yoke::formats
