#include "yoke/workloads/stencil/detail/box_reference.hpp"

#include <algorithm>
#include <random>

namespace yoke::stencil {
namespace {

/// Returns a view of `whole` as a grid of the size of `part`, which may run past the ends of a periodic grid. If
/// `whole` is several arrays one after another, as coefficients can be, so is the view.
template <class T>
Source<T> cut_out(const Source<T>& whole, const Triple& size, const Box& part) {
  return [&whole, size, part](std::size_t first, std::span<T> values) {
    while (!values.empty()) {
      auto rest = static_cast<std::int64_t>(first);
      std::int64_t place = 0;
      std::int64_t stride = 1;
      auto count = static_cast<std::int64_t>(values.size());
      for (std::size_t axis = 3; axis-- != 0; stride *= size[axis]) {
        const std::int64_t side = part.end[axis] - part.begin[axis];
        const std::int64_t at = (part.begin[axis] + rest % side + size[axis]) % size[axis];
        if (axis == 2) count = std::min({count, side - rest % side, size[axis] - at});
        place += at * stride;
        rest /= side;
      }
      whole(place + rest * stride, values.first(count));
      first += count;
      values = values.subspan(count);
    }
  };
}

}  // namespace

std::vector<Box> covering_boxes(const Operator& step, Range rows, std::size_t reach) {
  constexpr std::size_t kLeastCells = std::size_t{1} << 18;
  const std::size_t thickness = std::max(8 * reach, divide_up(kLeastCells, step.row_size()));
  std::vector<Box> boxes;
  for (std::size_t first = rows.begin; first < rows.end; first += thickness)
    boxes.push_back(box_of(step, {.rows = {first, std::min(first + thickness, rows.end)}}));
  return boxes;
}

std::vector<Box> sampled_boxes(const Operator& step, Range rows) {
  constexpr std::size_t kBoxes = 16;
  constexpr Triple kSides{1, 2, 32};
  std::minstd_rand random(std::random_device{}());
  const Box slab = box_of(step, {.rows = rows});
  std::vector<Box> boxes(kBoxes);
  for (std::size_t i = 0; i < kBoxes; ++i) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::int64_t side = std::min(kSides[axis], slab.end[axis] - slab.begin[axis]);
      const std::int64_t room = slab.end[axis] - slab.begin[axis] - side;
      const std::int64_t offset = axis == step.first_axis()
                                      ? room * static_cast<std::int64_t>(i) / std::int64_t{kBoxes - 1}
                                      : std::uniform_int_distribution<std::int64_t>(0, room)(random);
      boxes[i].begin[axis] = slab.begin[axis] + offset;
      boxes[i].end[axis] = boxes[i].begin[axis] + side;
    }
  }
  return boxes;
}

// The reference keeps to the rows that matter by itself. The other axes are cut here, to a narrower grid whose false
// ends are too far away to reach the box.
template <class T>
std::vector<T> reference_in(Runtime& runtime, const Operator& step, std::size_t steps, const Box& box,
                            const Source<T>& grid, const Source<T>& coefficients) {
  const std::size_t first_axis = step.first_axis();
  Operator narrow = step;
  Box kept{{}, step.size};
  Box wanted = box;  // This becomes the box's place within what the reference returns.
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t reach = static_cast<std::int64_t>(steps) * step.radius[axis];
    if (axis != first_axis && box.end[axis] - box.begin[axis] + 2 * reach < step.size[axis]) {
      const bool wraps = step.boundaries[2] == Boundary::periodic;
      kept.begin[axis] = wraps ? box.begin[axis] - reach : std::max<std::int64_t>(box.begin[axis] - reach, 0);
      kept.end[axis] = wraps ? box.end[axis] + reach : std::min(box.end[axis] + reach, step.size[axis]);
      narrow.size[axis] = kept.end[axis] - kept.begin[axis];
      narrow.shape[axis == 2 ? step.shape.size() - 1 : axis] = narrow.size[axis];
    }
    const std::int64_t origin = axis == first_axis ? box.begin[axis] : kept.begin[axis];
    wanted.begin[axis] -= origin;
    wanted.end[axis] -= origin;
  }
  const Range rows{static_cast<std::size_t>(box.begin[first_axis]), static_cast<std::size_t>(box.end[first_axis])};
  const std::vector<T> cells = reference<T>(runtime, narrow, steps, rows, cut_out(grid, step.size, kept),
                                            cut_out(coefficients, step.size, kept));
  std::vector<T> inside;
  for_each_line(wanted, narrow.size, [&](std::size_t first) {
    inside.insert(inside.end(), cells.data() + first, cells.data() + first + (box.end[2] - box.begin[2]));
  });
  return inside;
}

template std::vector<float> reference_in(Runtime&, const Operator&, std::size_t, const Box&, const Source<float>&,
                                         const Source<float>&);
template std::vector<double> reference_in(Runtime&, const Operator&, std::size_t, const Box&, const Source<double>&,
                                          const Source<double>&);

}  // namespace yoke::stencil
