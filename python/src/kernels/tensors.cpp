// The functions of lastbit/tensors.h.
#include "lastbit/tensors.h"

#include <nanobind/stl/complex.h>

#include "bindings.h"

namespace lastbit::python {

void bind_tensor_functions(nb::module_& module) {
  module.def("zeros", [](const Shape& shape, DType dtype) { return zeros(shape, dtype); });
  module.def(
      "full",
      [](const Shape& shape, const Scalar& value, std::optional<DType> dtype) {
        return full(shape, value, dtype);
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "arange",
      [](const Scalar& start, const Scalar& end, const Scalar& step, std::optional<DType> dtype) {
        return arange(start, end, step, dtype);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("linspace", [](double start, double end, std::int64_t steps, DType dtype) {
    return linspace(start, end, steps, dtype);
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
