// Draws a grid of values as a PNG picture.
#pragma once

#include <cmath>
#include <span>
#include <string>

namespace yoke::formats {

/// The values at the ends of the colours. It starts empty, with `lowest` above `highest`.
struct ColourScale {
  /// Widens it to take in the finite ones of these values.
  void include(std::span<const double> values);
  /// Returns it, or the scale from 0 to 0 if it is empty.
  ColourScale or_zero() const { return lowest > highest ? ColourScale{0, 0} : *this; }

  double lowest = HUGE_VAL;    ///< This and all below it are dark blue.
  double highest = -HUGE_VAL;  ///< This and all above it are yellow.
};

/// A picture with a pixel for each value. NaN and infinity are magenta.
class HeatMap {
 public:
  /// Neither side may be 0, and the scale must not be empty.
  HeatMap(std::size_t width, std::size_t height, ColourScale scale);

  /// Appends pixels, in row-major order.
  void add(std::span<const double> values);
  /// Throws as to_png() does.
  std::string png() const;

 private:
  std::size_t width_;
  ColourScale scale_;
  std::string pixels_;
};

}  // namespace yoke::formats
