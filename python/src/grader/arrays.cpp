// Grading arrays that some kernel has already computed.
#include "bindings.h"
#include "grader/allowance.h"
#include "screening/grade_output.h"

namespace lastbit::python {

void bind_grading_of_arrays(nb::module_& module) {
  module.def(
      "grade",
      [](const Call& call, const Tensor& output, DType dtype, const Allowance& allowance) {
        return accuracy::grade_output(call, output, budget_of(allowance, dtype), dtype);
      },
      "call"_a, "output"_a, "dtype"_a, "allowance"_a.none(),
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace lastbit::python
