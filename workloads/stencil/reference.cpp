#include <algorithm>

#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// The wanted rows, and all the rows that they depend on. In a periodic grid these may run past either end.
template <class T>
class DependencyCone {
 public:
  DependencyCone(const Operator& step, Range rows, std::size_t steps)
      : step_(step), axis_(step.first_axis()), row_size_(step.row_size()) {
    const std::int64_t reach = static_cast<std::int64_t>(steps) * step.radius[axis_];
    first_ = static_cast<std::int64_t>(rows.begin) - reach;
    end_ = static_cast<std::int64_t>(rows.end) + reach;
    if (step.boundaries[2] == Boundary::periodic && end_ - first_ < step.size[axis_]) return;
    is_whole_ = step.boundaries[2] == Boundary::periodic;
    first_ = is_whole_ ? 0 : std::max<std::int64_t>(first_, 0);
    end_ = is_whole_ ? step.size[axis_] : std::min(end_, step.size[axis_]);
  }

  std::vector<T> read(const Source<T>& source, std::size_t array = 0) const {
    std::vector<T> values((end_ - first_) * row_size_);
    for (std::int64_t row = first_, count = 0; row < end_; row += count) {
      count = std::min(end_ - row, step_.size[axis_] - wrap(row, axis_));
      source((array * step_.shape[0] + wrap(row, axis_)) * row_size_,
             std::span(values).subspan((row - first_) * row_size_, count * row_size_));
    }
    return values;
  }

  std::size_t place_of_row(std::size_t row) const { return (static_cast<std::int64_t>(row) - first_) * row_size_; }

  T next(const std::vector<T>& cells, const std::vector<std::vector<T>>& coefficients, std::size_t place) const {
    const auto index = static_cast<std::int64_t>(place);
    const Triple at = axis_ == 2 ? Triple{0, 0, first_ + index}
                                 : Triple{first_ + index / step_.size[2] / step_.size[1],
                                          index / step_.size[2] % step_.size[1], index % step_.size[2]};
    for (std::size_t axis = 0; axis < 3 && step_.boundaries[2] == Boundary::fixed; ++axis) {
      if (at[axis] < step_.radius[axis] || at[axis] >= step_.size[axis] - step_.radius[axis]) return cells[place];
    }
    T sum = 0;
    for (std::size_t k = 0; k < step_.taps.size(); ++k) {
      auto weight = static_cast<T>(step_.taps[k].weight);
      if (step_.coefficients == Coefficients::per_weight) weight *= coefficients[k][place];
      const T term = weight * neighbour(cells, at, step_.taps[k].offset);
      sum = k == 0 ? term : sum + term;
    }
    return step_.coefficients == Coefficients::per_cell ? sum * coefficients[0][place] : sum;
  }

 private:
  std::int64_t wrap(std::int64_t at, std::size_t axis) const {
    return (at % step_.size[axis] + step_.size[axis]) % step_.size[axis];
  }

  // Past the cone's end this gives 0, which never reaches the wanted rows.
  T neighbour(const std::vector<T>& cells, const Triple& from, const Triple& offset) const {
    std::int64_t place = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      std::int64_t at = from[axis] + offset[axis] - (axis == axis_ ? first_ : 0);
      const std::int64_t size = axis == axis_ ? end_ - first_ : step_.size[axis];
      if (at < 0 || at >= size) {
        if (step_.boundaries[2] != Boundary::periodic || (axis == axis_ && !is_whole_)) return 0;
        at = wrap(at, axis);
      }
      place = place * size + at;
    }
    return cells[place];
  }

  const Operator& step_;
  std::size_t axis_, row_size_;
  std::int64_t first_, end_;
  bool is_whole_ = false;
};

template <class T>
std::vector<T> reference(Runtime& runtime, const Operator& step, std::size_t steps, Range rows, const Source<T>& grid,
                         const Source<T>& coefficients) {
  if (rows.empty() || step.row_size() == 0) return {};
  const DependencyCone<T> cone(step, rows, steps);
  std::vector<std::vector<T>> fields(step.constants());
  for (std::size_t k = 0; k < fields.size(); ++k) {
    fields[k] = cone.read(coefficients, step.coefficients == Coefficients::per_weight ? step.taps[k].index : 0);
  }
  std::vector<T> cells = cone.read(grid);
  std::vector<T> next(cells.size());
  for (std::size_t done = 0; done < steps; ++done, cells.swap(next)) {
    runtime.parallel_for(cells.size(), [&](Range part) {
      for (std::size_t place = part.begin; place < part.end; ++place) next[place] = cone.next(cells, fields, place);
    });
  }
  next = {};
  return {cells.data() + cone.place_of_row(rows.begin), cells.data() + cone.place_of_row(rows.end)};
}

template std::vector<float> reference(Runtime&, const Operator&, std::size_t, Range, const Source<float>&,
                                      const Source<float>&);
template std::vector<double> reference(Runtime&, const Operator&, std::size_t, Range, const Source<double>&,
                                       const Source<double>&);

}  // namespace yoke::stencil
