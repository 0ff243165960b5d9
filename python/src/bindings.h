// The parts of lastbit._core. lastbit/_core.pyi lists what they define.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "lastbit/tensor.h"

namespace lastbit::python {

namespace nb = nanobind;

/// A view of a host array, unless it cannot be had as it is.
std::optional<Tensor> try_borrow(nb::handle array, bool is_output);

void bind_tensor(nb::module_& module);
void bind_tensor_functions(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_direct_calls(nb::module_& module);
void bind_accuracy(nb::module_& module);
void bind_subjects(nb::module_& module);
void bind_gate(nb::module_& module);

}  // namespace lastbit::python
