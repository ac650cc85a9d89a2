// The reference for whole rows of a grid.
#include "yoke/workloads/stencil/detail/box_reference.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"

namespace yoke::stencil {

template <class T>
std::vector<T> reference(Runtime& runtime, const Operator& step, std::size_t steps, Range rows, const Source<T>& grid,
                         const Source<T>& coefficients, std::uint64_t first_step) {
  if (rows.empty() || step.row_size() == 0) return {};
  BoxReference<T> box(step, box_of(step, {.rows = rows}), steps, grid, constants_from(step, coefficients));
  for (std::size_t done = 0; done < steps; ++done) box.advance(runtime, first_step + done);
  return std::move(box).last_cells();
}

template std::vector<float> reference(Runtime&, const Operator&, std::size_t, Range, const Source<float>&,
                                      const Source<float>&, std::uint64_t);
template std::vector<double> reference(Runtime&, const Operator&, std::size_t, Range, const Source<double>&,
                                       const Source<double>&, std::uint64_t);

}  // namespace yoke::stencil
