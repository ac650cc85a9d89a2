#include "yoke/workloads/paillier/stream/box.hpp"

#include <algorithm>

#include "yoke/partitioners/range.hpp"

namespace yoke::paillier {

void for_each_block(const Shape& shape, std::size_t most, std::size_t unit,
                    const std::function<void(const Box&)>& visit) {
  Box box{Shape(shape.size()), shape};
  if (count_of(shape) == 0) {
    visit(box);
    return;
  }
  Shape steps(shape.size());
  for (std::size_t axis = shape.size(); axis-- != 0; unit = 1) {
    steps[axis] = std::min(shape[axis], std::max<std::size_t>(most, 1) * unit);
    most /= divide_up(shape[axis], unit);
  }
  while (true) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      box.extent[axis] = std::min(steps[axis], shape[axis] - box.first[axis]);
    visit(box);
    std::size_t axis = shape.size();
    for (; axis != 0 && (box.first[axis - 1] += steps[axis - 1]) >= shape[axis - 1]; --axis) box.first[axis - 1] = 0;
    if (axis == 0) return;
  }
}

void for_each_run(const Shape& shape, const Box& box, const std::function<void(std::size_t, std::size_t)>& visit) {
  const std::size_t total = count_of(box.extent);
  std::size_t run = 1;
  for (std::size_t axis = shape.size(); axis-- != 0;) {
    run *= box.extent[axis];
    if (box.extent[axis] != shape[axis]) break;
  }
  for (std::size_t done = 0; done < total; done += run) {
    std::size_t place = 0;
    std::size_t stride = 1;
    for (std::size_t axis = shape.size(), rest = done; axis-- != 0; rest /= box.extent[axis]) {
      place += (box.first[axis] + rest % box.extent[axis]) * stride;
      stride *= shape[axis];
    }
    visit(place, run);
  }
}

Box broadcast_source(const Shape& operand, Box box) {
  for (std::size_t axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] != 1) continue;
    box.first[axis] = 0;
    box.extent[axis] = 1;
  }
  return box;
}

}  // namespace yoke::paillier
