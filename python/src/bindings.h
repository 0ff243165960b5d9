// The parts of lastbit._core. The build generates its type stubs from them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include "calls/dtypes.h"
#include "lastbit/tensor.h"

/// In Python a dtype is its name.
template <>
struct nanobind::detail::type_caster<lastbit::DType> {
  NB_TYPE_CASTER(lastbit::DType, const_name("str"))

  bool from_python(handle source, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept try {
    value = lastbit::parse_dtype(cast<std::string_view>(source));
    return true;
  } catch (...) {
    return false;
  }

  static handle from_cpp(lastbit::DType dtype, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return cast(lastbit::name(dtype)).release();
  }
};

/// So are those of an op's inputs and output, as "float16" or "float16_to_float32".
template <>
struct nanobind::detail::type_caster<lastbit::accuracy::DTypes> {
  NB_TYPE_CASTER(lastbit::accuracy::DTypes, const_name("str"))

  bool from_python(handle source, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept try {
    value = lastbit::accuracy::parse_dtypes(cast<std::string_view>(source));
    return true;
  } catch (...) {
    return false;
  }

  static handle from_cpp(Value dtypes, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return cast(label(dtypes)).release();
  }
};

namespace lastbit::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

/// Plain Python data, as a JSON file holds it.
using Record = nb::typed<nb::dict, nb::str, nb::any>;

// kernels/
void bind_tensor(nb::module_& module);
void bind_tensor_functions(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_direct_calls(nb::module_& module);

// grader/
void bind_results(nb::module_& module);
void bind_test_cases(nb::module_& module);
void bind_subjects(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_timing(nb::module_& module);

}  // namespace lastbit::python
