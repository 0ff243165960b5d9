// Grading arrays that some kernel has already computed.
#include "bindings.h"
#include "calls/ops.h"
#include "grader/allowance.h"
#include "grading/explain.h"
#include "screening/grade_output.h"

namespace lastbit::python {

void bind_arrays(nb::module_& module) {
  module.def("graded_shape", [](const Call& call) { return accuracy::output_type(call).shape; });
  module.def("graded_dtype", [](const Call& call) { return accuracy::output_type(call).dtype; });
  module.def("show_tensors", accuracy::show_tensors);
  module.def("require_ulps", [](double ulps) { accuracy::ulp_budget(ulps, DType::float32); });
  module.def(
      "grade",
      [](const Call& call, const Tensor& output, DType dtype, const Allowance& allowance) {
        return accuracy::grade_output(call, output, budget_of(allowance, call.op, dtype), dtype);
      },
      "call"_a, "output"_a, "dtype"_a, "allowance"_a.none(),
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace lastbit::python
