#include "yoke/codelets/ptx/peak.hpp"

#include "yoke/codelets/ptx/writer.hpp"

namespace yoke::ptx {
namespace {

constexpr std::size_t kSums = 16;  // independent in each thread, to cover the instruction's latency
constexpr std::size_t kPeakBlock = 256;
constexpr std::size_t kPeakResident = 2;
constexpr double kPeakSeconds = 0.1;

// A pass adds every product of two arrays to a sum. Operands have random bits, since a card runs cooler on zeros.
Kernel peak_kernel(Algorithm algorithm) {
  const bool doubles = algorithm == Algorithm::double_fma;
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
      // An integer row's factor is a sum, so that no product can be moved out of the loop.
      const Value right = doubles ? left[row] : out.copy(Type::b32, high[row]);
      for (std::size_t i = 0; i < kSums; ++i) {
        const std::size_t sum = (row + 1 + i) % kSums;
        out.emit(doubles ? "fma.rz.f64" : "mad.lo.cc.u32", low[sum], left[i], right, low[sum]);
        if (!doubles) out.emit("madc.hi.u32", high[sum], left[i], right, high[sum]);
      }
    }
  });
  for (std::size_t i = 0; i < kSums; ++i) {
    for (const Value& sum : {low[i], high[i]}) out.emit("st.volatile.global." + suffix(sum.type), at(sink), sum);
  }
  return Kernel::from_ptx("peak", out.module("peak", kPeakBlock, kPeakResident));
}

}  // namespace

double peak_limb_products(Device& device, Algorithm algorithm) {
  const Kernel kernel = peak_kernel(algorithm);
  const Grid grid{device.worker().compute_units * kPeakResident, kPeakBlock};
  const auto sink = device.scratch<std::uint64_t>(1);
  const auto passes_per_second = [&](std::uint32_t passes) {
    return passes / device.seconds_of([&] { device.launch(kernel, grid, passes, sink); });
  };
  passes_per_second(1);  // compiles it
  const double rate = passes_per_second(static_cast<std::uint32_t>(passes_per_second(256) * kPeakSeconds) + 1);
  const double instructions = rate * static_cast<double>(grid.groups * grid.group_size * kSums * kSums);
  return algorithm == Algorithm::double_fma ? instructions / 3 : instructions;
}

}  // namespace yoke::ptx
