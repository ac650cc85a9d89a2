#include "yoke/python/bindings/bindings.hpp"

namespace yoke::python {

void bind_study(nb::module_& /*module*/) {}

}  // namespace yoke::python
