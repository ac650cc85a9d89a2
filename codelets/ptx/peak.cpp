#include "yoke/codelets/ptx/peak.hpp"

#include "yoke/codelets/ptx/product.hpp"

namespace yoke::ptx {
namespace {

enum class Loop : std::uint8_t { wide_multiplies, fmas, split_products };

constexpr std::size_t kSums = 16;  // independent in each thread, to cover the instruction's latency
constexpr std::size_t kPeakBlock = 256;
constexpr std::size_t kPeakResident = 2;
constexpr double kPeakSeconds = 0.1;

// A pass adds every product of two arrays to a sum. Operands have random bits, since a card runs cooler on zeros.
Kernel peak_kernel(Loop loop) {
  const bool doubles = loop != Loop::wide_multiplies;
  Writer out;
  const Value passes = out.parameter(Type::b32);
  const Value sink = out.pointer_parameter();
  Value state = out.b64("cvt.u64.u32", out.b32("mov.u32", Value("%tid.x", Type::b32)));
  const auto random = [&] {
    state = out.b64("mad.lo.u64", state, 6364136223846793005ULL, 1442695040888963407ULL);
    return doubles ? out.b64("cvt.rn.f64.s64", state) : out.b32("cvt.u32.u64", out.b64("shr.u64", state, 32));
  };
  Registers left, low, high;
  for (std::size_t i = 0; i < kSums; ++i) {
    for (Registers* array : {&left, &low, &high}) array->push_back(random());
  }
  out.repeat(passes, [&](const Value&) {
    for (std::size_t row = 0; row < kSums; ++row) {
      // A factor that is a sum keeps the assembler from moving products out of the loop. It cannot move part of an FMA.
      const Value right = loop == Loop::fmas ? left[row]
                          : doubles          ? out.copy(Type::b64, low[row])
                                             : out.copy(Type::b32, high[row]);
      for (std::size_t i = 0; i < kSums; ++i) {
        const std::size_t sum = (row + 1 + i) % kSums;
        if (loop == Loop::wide_multiplies) {
          out.emit("mad.lo.cc.u32", low[sum], left[i], right, low[sum]);
          out.emit("madc.hi.u32", high[sum], left[i], right, high[sum]);
        } else if (loop == Loop::fmas) {
          out.emit("fma.rz.f64", low[sum], left[i], right, low[sum]);
        } else {
          const auto [upper, lower] = split_product(out, left[i], right, 0x1p-970);
          out.emit("add.u64", low[sum], low[sum], lower);
          out.emit("add.u64", low[(sum + 1) % kSums], low[(sum + 1) % kSums], upper);
        }
      }
    }
  });
  for (std::size_t i = 0; i < kSums; ++i) {
    out.emit("st.volatile.global." + suffix(low[i].type), at(sink), low[i]);
    if (!doubles) out.emit("st.volatile.global.b32", at(sink), high[i]);
  }
  return Kernel::from_ptx("peak", out.module("peak", 65536 / (kPeakBlock * kPeakResident)));
}

double steps_per_second(Device& device, Loop loop) {
  const Kernel kernel = peak_kernel(loop);
  const Grid grid{device.worker().compute_units * kPeakResident, kPeakBlock};
  const auto sink = device.scratch<std::uint64_t>(1);
  const auto passes_per_second = [&](std::uint32_t passes) {
    return passes / device.seconds_of([&] { device.launch(kernel, grid, passes, sink); });
  };
  passes_per_second(1);  // compiles it
  const double rate = passes_per_second(static_cast<std::uint32_t>(passes_per_second(256) * kPeakSeconds) + 1);
  return rate * static_cast<double>(grid.groups * grid.group_size * kSums * kSums);
}

}  // namespace

Peak measure_peak(Device& device, Algorithm algorithm) {
  if (algorithm == Algorithm::double_fma) {
    return {steps_per_second(device, Loop::split_products), steps_per_second(device, Loop::fmas) / 3};
  }
  const double rate = steps_per_second(device, Loop::wide_multiplies);  // which adds too
  return {rate, rate};
}

}  // namespace yoke::ptx
