#include "yoke/codelets/stencil/operator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "yoke/codelets/stencil/cpu.hpp"
#include "yoke/codelets/stencil/device.hpp"

namespace yoke::stencil {
namespace {

void check_shapes(const Shape& grid, const Weights& weights) {
  if (grid.empty() || grid.size() > 3) {
    throw std::invalid_argument(fmt::format("a grid must have 1 to 3 axes, and this one has {}", grid.size()));
  }
  double cells = 1;
  for (const std::size_t length : grid) cells *= static_cast<double>(std::max<std::size_t>(length, 1));
  if (cells > 0x1p48) {
    throw std::invalid_argument(
        fmt::format("a grid may have 2^48 cells, and shape ({}) has more", fmt::join(grid, ", ")));
  }
  const std::string shape = fmt::format("the weights have shape ({})", fmt::join(weights.shape, ", "));
  if (weights.shape.size() != grid.size()) {
    throw std::invalid_argument(fmt::format("{}, and need as many axes as the grid's {}", shape, grid.size()));
  }
  std::size_t count = 1;
  for (const std::size_t side : weights.shape) {
    if (side % 2 == 0) throw std::invalid_argument(shape + ", and every side must be odd, so that they have a centre");
    if (side > 2 * kMostRadius + 1) {
      throw std::invalid_argument(
          fmt::format("{}, and a side may be at most {}, which is radius {}", shape, 2 * kMostRadius + 1, kMostRadius));
    }
    count *= side;
  }
  if (count != weights.values.size())
    throw std::invalid_argument(fmt::format("{} and {} values", shape, weights.values.size()));
}

}  // namespace

Operator::Operator(Shape grid_shape, const Weights& weights, Boundary ends, Coefficients kind)
    : shape(std::move(grid_shape)), boundary(ends), coefficients(kind) {
  check_shapes(shape, weights);
  for (std::size_t given = 0; given < shape.size(); ++given) {
    const std::size_t axis = given + 1 == shape.size() ? 2 : given;
    size[axis] = static_cast<std::int64_t>(shape[given]);
    radius[axis] = static_cast<std::int64_t>(weights.shape[given] / 2);
  }
  for (std::size_t index = 0; index < weights.values.size(); ++index) {
    if (!std::isfinite(weights.values[index]))
      throw std::invalid_argument(fmt::format("weight {} is not finite", index));
    Tap tap{{}, weights.values[index], index};
    auto rest = static_cast<std::int64_t>(index);
    for (std::size_t axis = 3; axis-- != 0; rest /= 2 * radius[axis] + 1)
      tap.offset[axis] = rest % (2 * radius[axis] + 1) - radius[axis];
    if (tap.weight != 0) taps.push_back(tap);
  }
}

std::size_t Operator::row_size() const { return shape.size() == 1 ? 1 : size[1] * size[2]; }

std::size_t Operator::fields() const {
  if (coefficients == Coefficients::none) return 0;
  return coefficients == Coefficients::per_cell ? 1 : taps.size();
}

GridLayout Operator::layout() const {
  if (row_size() == 0) return {};
  return {shape[0], row_size(), boundary == Boundary::periodic, fields() * row_size()};
}

Box box_of(const Operator& step, const Pass& pass) {
  Box box{{}, step.size};
  box.begin[step.first_axis()] = pass.origin + static_cast<std::int64_t>(pass.rows.begin);
  box.end[step.first_axis()] = pass.origin + static_cast<std::int64_t>(pass.rows.end);
  return box;
}

template <class T>
HaloCodelet<T> codelet_for(const Operator& step, std::size_t most_steps) {
  for (const Tap& tap : step.taps) {
    if (std::abs(tap.weight) > std::numeric_limits<T>::max()) {
      throw std::invalid_argument(fmt::format("weight {} is too large for a float", tap.index));
    }
  }
  const auto cpu = std::make_shared<const CpuStencil<T>>(step, most_steps);
  // A CPU worker can redo the pass of a device that fails only if it makes as many steps at once.
  const auto device = std::make_shared<const DeviceStencil<T>>(step, cpu->most_steps());
  return {.name = "stencil",
          .halo = static_cast<std::size_t>(step.radius[step.first_axis()]),
          .cpu = [cpu](const Pass& pass, const auto& arrays) { cpu->run(pass, arrays); },
          .device = [device](Device& on, const Pass& pass, const auto& arrays) { device->run(on, pass, arrays); },
          .parts = cpu->parts(),
          .most_steps =
              [cpu, device](const Worker& worker) {
                return worker.is_device() ? device->most_steps(worker) : cpu->most_steps();
              },
          .origin = Origin::library};
}

template HaloCodelet<float> codelet_for(const Operator&, std::size_t);
template HaloCodelet<double> codelet_for(const Operator&, std::size_t);

}  // namespace yoke::stencil
