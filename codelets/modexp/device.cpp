#include "yoke/codelets/modexp/device.hpp"

#include <algorithm>
#include <bit>

#include "embedded/modexp.hpp"
#include "embedded/montgomery.hpp"

namespace yoke::modexp {
namespace {

// A thread holds four numbers at once, so 16 limbs take 64 registers and leave room under a GPU's 128 or more.
constexpr std::size_t kMostLimbsInRegisters = 16;
constexpr std::size_t kThreadsPerUnit = 512;
constexpr unsigned kWidestWindow = 5;

// Each size is a separate compilation, so there are two an octave: 1, 2, 3, 4, 6, 8, 12, 16, 24 ... words.
std::size_t compiled_words(std::size_t words) {
  return round_up(words, std::max<std::size_t>(1, std::bit_ceil(words) / 4));
}

std::size_t groups_to_fill(const Worker& device, const Layout& layout) {
  return device.compute_units * (device.is_host_cpu ? 1 : divide_up(kThreadsPerUnit, layout.group));
}

}  // namespace

Layout default_layout(const Worker& device, std::size_t words) {
  words = compiled_words(words);
  // A CPU has a 64-bit multiplier and slow barriers. PoCL is the driver known to have 128-bit integers.
  if (device.is_host_cpu) {
    const bool pocl = device.model.starts_with("pthread") || device.model.starts_with("cpu-");
    return pocl ? Layout{64, words, 1, 1} : Layout{32, 2 * words, 1, 1};
  }
  const std::size_t group = std::bit_floor(std::min<std::size_t>(128, device.max_group_size));
  const std::size_t team = std::min(group, std::bit_ceil(divide_up(2 * words, kMostLimbsInRegisters)));
  return {32, 2 * words / team, team, group};
}

Kernel make_kernel(const Layout& layout) {
  return {"modexp",
          std::string(embedded::montgomery).append(embedded::modexp),
          {{"LIMB_BITS", layout.limb_bits},
           {"LIMBS", layout.limbs},
           {"TEAM", layout.team},
           {"GROUP", layout.group},
           {"UNROLLED", layout.group > 1 && layout.limbs <= kMostLimbsInRegisters ? 1U : 0U}}};
}

std::size_t rows_to_fill(const Worker& device, const Layout& layout) {
  return groups_to_fill(device, layout) * layout.group / layout.team;
}

void power_on_device(Device& device, const Layout& layout, const Shape& shape, DeviceSpan<const std::uint64_t> bases,
                     DeviceSpan<const std::uint64_t> exponents, DeviceSpan<const std::uint64_t> moduli,
                     DeviceSpan<std::uint64_t> results) {
  const std::size_t count = results.size() / shape.words;
  // The groups loop over the rows, so the tables' memory does not grow with the chunk.
  const Grid grid{std::min(divide_up(count, layout.group / layout.team), groups_to_fill(device.worker(), layout)),
                  layout.group};
  const unsigned window = best_window(shape, 1.0 / static_cast<double>(layout.limbs * layout.team), kWidestWindow);
  const auto tables =
      device.scratch<std::byte>((grid.groups * grid.group_size * layout.limbs * layout.limb_bits / 8) << window);

  const auto u32 = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  const std::size_t length = shape.words * 64 / layout.limb_bits;
  device.launch(make_kernel(layout), grid, std::uint64_t{count}, bases, exponents, moduli, results, tables, u32(length),
                u32(shape.shared_modulus ? 0 : length), u32(64 * (shape.shortest_words - 1) + 1),
                u32(shape.shared_exponent ? 0 : 2 * shape.exponent_words()), u32(shape.exponent_bits), u32(window),
                u32(shape.public_exponent ? 1 : 0));
}

}  // namespace yoke::modexp
