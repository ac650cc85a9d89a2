#include "yoke/codelets/stencil/cpu.hpp"

#include "yoke/codelets/stencil/line_source.hpp"
#include "yoke/codelets/stencil/tile.hpp"

namespace yoke::stencil {
namespace {

template <class Body, class T>
auto line_function() {
  return simd::Widths<Body, const Line<T>&>::chosen();
}

template <class T>
auto sum_for(const Operator& step) {
  const std::size_t taps = step.taps.size();
  if (taps == 0) return line_function<EmptySum<T>, T>();
  if (step.coefficients == Coefficients::per_weight) return line_function<VaryingSum<T>, T>();
  if (taps == 3) return line_function<WeightedSum<T, 3>, T>();
  if (taps == 4) return line_function<WeightedSum<T, 4>, T>();
  if (taps == 5) return line_function<WeightedSum<T, 5>, T>();
  if (taps == 6) return line_function<WeightedSum<T, 6>, T>();
  if (taps == 7) return line_function<WeightedSum<T, 7>, T>();
  if (taps == 9) return line_function<WeightedSum<T, 9>, T>();
  return line_function<WeightedSum<T, 0>, T>();
}

}  // namespace

template <class T>
CpuStencil<T>::CpuStencil(const Operator& step, CpuPlan plan, const CodeletOptions& options)
    : step_(step), plan_(std::move(plan)) {
  LineKernels<T> kernels{.compare = simd::Widths<Compare<T>, Comparison<T>&>::chosen(), .taps = step.taps.size()};
  if (!step.program) {
    kernels.sum = sum_for<T>(step);
    if (step.coefficients == Coefficients::per_cell) kernels.scale = line_function<Scaling<T>, T>();
  } else if (options.for_cpus) {
    code_.emplace(line_source(plan_, step.numbers.size()), options.poll);
    kernels.program = code_->find<bool(const Line<T>&)>("line");
  }
  kernels_ = std::make_shared<const LineKernels<T>>(kernels);
}

template <class T>
void CpuStencil<T>::run(const Pass& pass, const PassArrays<DynamicSpan, T>& arrays) const {
  const simd::StandardArithmetic arithmetic;
  const Box rows = box_of(step_, pass);
  Box whole{on_axes<std::int64_t>(rows.begin, plan_.axes, 0), on_axes<std::int64_t>(rows.end, plan_.axes, 1)};
  const auto part = static_cast<std::int64_t>(pass.part);
  for (const std::size_t axis : {1, 2}) {
    if (axis == plan_.slab_axis) continue;
    whole.begin[axis] = (axis == 1 ? part / plan_.tiles_along(2) : part % plan_.tiles_along(2)) * plan_.tile[axis];
    whole.end[axis] = std::min(whole.begin[axis] + plan_.tile[axis], whole.end[axis]);
  }

  std::vector<T> numbers;
  numbers.reserve(step_.taps.size() + step_.numbers.size() + 1);
  for (const Tap& tap : step_.taps) numbers.push_back(static_cast<T>(tap.weight));
  for (std::size_t i = 0; i < step_.numbers.size(); ++i) numbers.push_back(static_cast<T>(number_in(pass, i)));
  Tile<T> tile(plan_, *kernels_, pass, arrays, std::move(numbers), step_.row_size());
  for (Box box = whole; box.begin[2] < whole.end[2] && box.begin[1] < whole.end[1]; box.begin[2] += plan_.tile[2]) {
    box.end[2] = std::min(box.begin[2] + plan_.tile[2], whole.end[2]);
    tile.advance(box);
  }
  if (plan_.streams) simd::end_streaming();
}

template class CpuStencil<float>;
template class CpuStencil<double>;

}  // namespace yoke::stencil
