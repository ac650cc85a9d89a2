#include "yoke/formats/pictures/heat_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "yoke/formats/pictures/png.hpp"

namespace yoke::formats {
namespace {

using Colour = std::array<std::uint8_t, 3>;

// Maps a share from 0 to 1 to a colour. Brightness rises all the way, so that the picture also reads in grey.
Colour colour_at(double share) {
  constexpr std::array<Colour, 5> kStops{{{16, 16, 64}, {40, 72, 152}, {32, 144, 152}, {128, 200, 88}, {252, 236, 72}}};
  const double place = share * (kStops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), kStops.size() - 2);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour[i] = static_cast<std::uint8_t>(
        std::lround(std::lerp(kStops[below][i], kStops[below + 1][i], place - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace

void ColourScale::include(std::span<const double> values) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
}

HeatMap::HeatMap(std::size_t width, std::size_t height, ColourScale scale) : width_(width), scale_(scale) {
  pixels_.reserve(width * height * sizeof(Colour));
}

void HeatMap::add(std::span<const double> values) {
  const double half_span = scale_.highest / 2 - scale_.lowest / 2;  // halved, since the whole span could overflow
  for (const double value : values) {
    const double share = half_span == 0 ? 0.5 : (value / 2 - scale_.lowest / 2) / half_span;
    const Colour colour = std::isfinite(value) ? colour_at(std::clamp(share, 0.0, 1.0)) : Colour{255, 0, 255};
    for (const std::uint8_t channel : colour) pixels_.push_back(static_cast<char>(channel));
  }
}

std::string HeatMap::png() const { return to_png(pixels_, width_, Channels::colour); }

}  // namespace yoke::formats
