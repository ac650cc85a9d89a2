// What every part of the extension needs: nanobind, the shared runtime, and conversions of Python's values.
#pragma once

#include <gmpxx.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "yoke/python/bindings/integers.hpp"
#include "yoke/python/bindings/shared_runtime.hpp"

namespace yoke::python {

namespace nb = nanobind;
using namespace nb::literals;

/// A dense NumPy array of one axis, to read or to write.
template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using OutputVector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Vector<T>& vector) {
  return {vector.data(), vector.size()};
}

/// Returns a view of the bytes. It needs no GIL.
inline std::string_view view_of(const nb::bytes& bytes) {
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

/// Returns text that need not be valid UTF-8, such as a driver's.
inline nb::str to_str(std::string_view text) {
  PyObject* const decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

template <class Bytes>
nb::bytes to_bytes(const Bytes& bytes) {
  return nb::bytes(static_cast<const void*>(bytes.data()), bytes.size());
}

/// A fraction as Python passes it: a numerator, and a positive denominator.
using Ratio = std::pair<mpz_class, mpz_class>;

inline std::optional<mpq_class> to_rational(const std::optional<Ratio>& ratio) {
  if (!ratio) return std::nullopt;
  return mpq_class(ratio->first, ratio->second);
}

}  // namespace yoke::python
