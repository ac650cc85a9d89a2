#include "yoke/python/bindings/bindings.hpp"

namespace yoke::python {

void bind_kernel(nb::module_& /*module*/) {}

}  // namespace yoke::python
