#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace yoke::ckks {

/// Between a real polynomial's N coefficients and its N / 2 slots, in place. Slot j is its value at exp(i * pi * 3^j /
/// N), as in SEAL. Slots are held as all the real parts, and then all the imaginary ones.
class Slots {
 public:
  explicit Slots(std::size_t degree);

  void to_coefficients(std::span<double> values) const;
  void from_coefficients(std::span<double> values) const;

 private:
  /// Where the transform leaves a slot, and -1 if it leaves its conjugate.
  struct Place {
    std::uint32_t index;
    float sign;
  };

  std::vector<double> cosines_;
  std::vector<double> sines_;
  std::vector<Place> places_;
};

}  // namespace yoke::ckks
