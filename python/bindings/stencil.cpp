// Stencils on NumPy arrays, for yoke.stencil().
#include "yoke/workloads/stencil/stencil.hpp"

#include "yoke/python/bindings/bindings.hpp"

namespace yoke::python {
namespace {

template <class T>
void bind_stencil_of(nb::module_& module, const char* name) {
  module.def(
      name,
      [](const Call& call, const stencil::Operator& step, std::size_t steps, std::size_t time_block,
         const Vector<T>& grid, const Vector<T>& coefficients, const OutputVector<T>& out) {
        run_on_runtime(call, [&](Lease& lease) {
          RunOptions run = lease.run_options();
          run.steps_per_exchange = time_block;
          lease.add(stencil::apply<T>(lease.runtime, step, steps, span_of(grid), {out.data(), out.size()},
                                      span_of(coefficients), run));
        });
      },
      "call"_a, "step"_a, "steps"_a, "time_block"_a, "grid"_a.noconvert(), "coefficients"_a.noconvert(),
      "out"_a.noconvert());
}

}  // namespace

void bind_stencil(nb::module_& module) {
  nb::class_<stencil::Operator>(module, "StencilOperator")
      .def(
          "__init__",
          [](stencil::Operator* self, const stencil::Shape& grid, const stencil::Shape& shape,
             const std::vector<double>& weights, const std::string& boundary,
             const std::optional<stencil::Shape>& coefficients) {
            stencil::Operator step(grid, {shape, weights}, stencil::parse_boundaries(boundary));
            if (coefficients) step.coefficients = stencil::coefficients_of(*coefficients, grid, shape);
            new (self) stencil::Operator(std::move(step));
          },
          "grid"_a, "shape"_a, "weights"_a, "boundary"_a, "coefficients"_a.none());
  module.def(
      "stencil_preset",
      [](const std::string& name, std::size_t axes) {
        const std::optional<stencil::Weights> weights = stencil::preset(name, axes);
        if (!weights) throw std::invalid_argument("the presets are heat, heat:ALPHA and jacobi, not " + name);
        return std::pair(weights->shape, weights->values);
      },
      "name"_a, "axes"_a);
  bind_stencil_of<float>(module, "stencil_float32");
  bind_stencil_of<double>(module, "stencil_float64");
}

}  // namespace yoke::python
