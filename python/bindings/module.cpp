// The extension yoke._core, which the package in python/yoke wraps, and the registry of its parts.
#include "yoke/python/bindings/bindings.hpp"

namespace yoke::python {

// Each line declares the function that a file in this folder defines, and calls it, so that a part needs no header.
// After any change to what is bound, build the target yoke_python_stub, which writes python/yoke/_core.pyi.
void bind_parts(nb::module_& module) {
  // clang-format off
  // NOLINTBEGIN(readability-redundant-declaration): a unity build has already seen some of the definitions.
  void bind_session(nb::module_&);         bind_session(module);
  void bind_modexp(nb::module_&);          bind_modexp(module);
  void bind_paillier_plain(nb::module_&);  bind_paillier_plain(module);
  void bind_paillier(nb::module_&);        bind_paillier(module);
  void bind_rsa(nb::module_&);             bind_rsa(module);
  void bind_stencil(nb::module_&);         bind_stencil(module);
  void bind_equations(nb::module_&);       bind_equations(module);
  void bind_ckks(nb::module_&);            bind_ckks(module);
  void bind_fhe(nb::module_&);             bind_fhe(module);
  void bind_kernel(nb::module_&);          bind_kernel(module);
  void bind_study(nb::module_&);           bind_study(module);
  // NOLINTEND(readability-redundant-declaration)
  // clang-format on
}

}  // namespace yoke::python

NB_MODULE(_core, module) {             // NOLINT
  nanobind::set_leak_warnings(false);  // A daemon thread's objects are never freed.
  yoke::python::prepare_shared_runtime();
  module.attr("version") = YOKE_VERSION;
  yoke::python::bind_parts(module);
}
