// Joins a stencil's kernels for CPUs and for devices into one codelet.
#include <fmt/format.h>

#include <cmath>

#include "yoke/codelets/stencil/cpu.hpp"
#include "yoke/codelets/stencil/device.hpp"
#include "yoke/codelets/stencil/formula.hpp"

namespace yoke::stencil {
namespace {

void check_range_of_floats(const Operator& step) {
  for (const Tap& tap : step.taps) {
    if (std::abs(tap.weight) > std::numeric_limits<float>::max())
      throw std::invalid_argument(fmt::format("weight {} is too large for a float", tap.index));
  }
  if (!step.program) return;
  const auto check = [](double value, const auto& place) {
    const auto narrow = static_cast<float>(value);
    if (std::isinf(narrow) == std::isinf(value) && (narrow == 0) == (value == 0)) return;
    throw std::invalid_argument(fmt::format("{}: {} is too {} for a float; compute in double", place(), value,
                                            narrow == 0 ? "small" : "large"));
  };
  const std::vector<Node>& nodes = step.program->formula().nodes;
  for (std::size_t i = 0; i < nodes.size(); ++i) check(nodes[i].value, [&] { return step.program->place_of(i); });
  for (std::size_t i = 0; i < step.numbers.size(); ++i)
    check(step.numbers[i], [&] { return fmt::format("the number '{}'", step.names.numbers[i]); });
}

}  // namespace

template <class T>
HaloCodelet<T> codelet_for(const Operator& step, const CodeletOptions& options) {
  if (sizeof(T) == 4) check_range_of_floats(step);
  const auto cpu = std::make_shared<const CpuStencil<T>>(step, CpuPlan(step, sizeof(T), options.most_steps), options);
  // A CPU worker can redo the pass of a device that fails only if it makes as many steps at once.
  const auto device = std::make_shared<const DeviceStencil<T>>(step, cpu->most_steps());
  HaloCodelet<T> codelet{
      .name = "stencil",
      .halo = static_cast<std::size_t>(step.radius[step.first_axis()]),
      .device = [device](Device& on, const Pass& pass, const auto& arrays) { device->run(on, pass, arrays); },
      .parts = cpu->parts(),
      .most_steps =
          [cpu, device](const Worker& worker) {
            return worker.is_device() ? device->most_steps(worker) : cpu->most_steps();
          },
      .origin = Origin::library,
      .rows_read = [step](std::size_t steps) { return rows_read(step, steps); }};
  if (options.for_cpus) codelet.cpu = [cpu](const Pass& pass, const auto& arrays) { cpu->run(pass, arrays); };
  return codelet;
}

template HaloCodelet<float> codelet_for(const Operator&, const CodeletOptions&);
template HaloCodelet<double> codelet_for(const Operator&, const CodeletOptions&);

}  // namespace yoke::stencil
