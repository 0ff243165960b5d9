// The functions of lastbit/tensors.h.
#include "lastbit/tensors.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/variant.h>

#include "bindings.h"

namespace lastbit::python {
namespace {

using OptionalName = std::optional<std::string_view>;

std::optional<DType> dtype_named(const OptionalName& dtype) {
  return dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt;
}

}  // namespace

void bind_tensor_functions(nb::module_& module) {
  module.def("zeros", [](const Shape& shape, std::string_view dtype) {
    return zeros(shape, parse_dtype(dtype));
  });
  module.def(
      "full",
      [](const Shape& shape, const Scalar& value, const OptionalName& dtype) {
        return full(shape, value, dtype_named(dtype));
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "arange",
      [](const Scalar& start, const Scalar& end, const Scalar& step, const OptionalName& dtype) {
        return arange(start, end, step, dtype_named(dtype));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("linspace", [](double start, double end, std::int64_t steps, std::string_view dtype) {
    return linspace(start, end, steps, parse_dtype(dtype));
  });
  module.def("narrow", narrow);
  module.def("slice", slice);
  module.def("squeeze", squeeze);
  module.def("index_select", index_select);
  module.def("cat", cat);
  module.def("any", any, nb::arg(), nb::arg().none(), nb::arg());
  module.def("all", all, nb::arg(), nb::arg().none(), nb::arg());
  module.def("equal", equal);
  module.def("item", item);
  module.def("format_tensor", format_tensor);
}

}  // namespace lastbit::python
