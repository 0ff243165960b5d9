#include "accuracy/explain.h"
#include "accuracy/grader.h"
#include "core/text.h"
#include "lastbit/testing.h"

namespace lastbit::testing {
namespace {

Tensor to_tensor(const Array& array) {
  Tensor tensor =
      Tensor::view(const_cast<void*>(array.data), array.dtype, array.shape,
                   array.strides.empty() ? contiguous_strides(array.shape) : array.strides);
  if (array.size && *array.size != static_cast<std::size_t>(tensor.numel())) {
    throw std::invalid_argument(
        text("a vector of ", *array.size, " elements cannot have shape ", to_string(array.shape)));
  }
  return tensor;
}

}  // namespace

Outcome check(const std::string& op, const Array& output, const std::vector<Array>& inputs,
              double ulps, const Arguments& arguments) {
  Call call{op, {}, {arguments.dim, arguments.keepdim, parse_reduction(arguments.reduction)}};
  for (const Array& input : inputs) call.inputs.push_back(to_tensor(input));
  const accuracy::Summary summary =
      grade_output(call, to_tensor(output), accuracy::ulp_budget(ulps, output.dtype));
  return {summary.verdict() == accuracy::Verdict::passed, summary.max_ulp,
          explain(summary, output.dtype)};
}

}  // namespace lastbit::testing
