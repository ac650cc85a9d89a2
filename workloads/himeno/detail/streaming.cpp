#include "embedded/streaming.hpp"

#include <fmt/format.h>

#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/kernel_channels.hpp"
#include "yoke/workloads/himeno/detail/himeno.hpp"

namespace yoke::himeno {

Planes run_streaming(Runtime& runtime, const InitialArrays& initial, std::size_t iterations, const Ranks& ranks,
                     Report& report) {
  constexpr std::size_t kLargestPlane = 32768;  // Three planes must fit on the chip.
  const Size& size = initial.size;
  if (size.plane() > kLargestPlane || size.i < ranks.size()) {
    throw std::invalid_argument("--channels kernel takes planes up to those of size M, and one or more for each rank");
  }
  const Worker& worker = worker_with_channels(runtime);
  const std::size_t rank = ranks.rank();
  const Range planes{size.i * rank / ranks.size(), size.i * (rank + 1) / ranks.size()};
  const std::size_t cells = planes.size() * size.plane();
  auto p = runtime.buffer<float>(cells);
  auto constants = runtime.buffer<float>(cells * kFields);
  auto notes = runtime.buffer<float>(cells / kBlock);
  initial.fill_pressure(planes, p.write());
  initial.fill_constants(planes, constants.write());

  KernelChannels channels(ranks);
  const bool has_low = rank != 0;
  const bool has_high = rank + 1 != ranks.size();
  std::string source;
  if (has_low) source += channels.declare_output("to_low", "float", rank - 1);
  if (has_low) source += channels.declare_input("from_low", "float", rank - 1);
  if (has_high) source += channels.declare_output("to_high", "float", rank + 1);
  if (has_high) source += channels.declare_input("from_high", "float", rank + 1);
  const Kernel kernel(
      "himeno_streaming", source.append(kernel_formula()).append(embedded::streaming),
      {{"NI", size.i}, {"NJ", size.j}, {"NK", size.k}, {"HAS_LOW", has_low ? 1 : 0}, {"HAS_HIGH", has_high ? 1 : 0}});
  const Codelet<InOut<float>, In<float>, InOut<float>> codelet{
      .name = "himeno",
      .opencl =
          [&](Device& device, Range /*range*/, auto... arrays) {
            device.launch(kernel, {1, 1}, arrays..., static_cast<std::int32_t>(planes.begin),
                          static_cast<std::int32_t>(planes.size()), static_cast<std::int32_t>(iterations));
          },
      .origin = Origin::library};
  report = runtime.run(codelet(inout(p, p.size()), whole(constants), inout(notes, notes.size())).on({worker.name}),
                       Static(0.0));
  channels.finish();
  report.items = report.workers[worker.index].items = cells * iterations;

  Planes result{planes, {p.read().begin(), p.read().end()}, {}};
  add_up_planes(size, notes.read(), result.gosa);
  return result;
}

}  // namespace yoke::himeno
