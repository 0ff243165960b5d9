#include "core/text.h"
#include "grading/explain.h"
#include "lastbit/testing.h"
#include "metric/verdict.h"
#include "screening/grade_output.h"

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

Outcome judge(const std::string& op, const Array& output, const std::vector<Array>& inputs,
              const std::optional<accuracy::Budget>& budget, const Arguments& arguments) {
  Call call{op,
            {},
            {arguments.dim,
             arguments.keepdim,
             parse_reduction(arguments.reduction),
             arguments.beta,
             arguments.correction,
             parse_reduce(arguments.reduce),
             {.axis = arguments.axis, .unsafe = arguments.unsafe, .initial = arguments.initial}}};
  if (arguments.lengths) call.options.segments.lengths = to_tensor(*arguments.lengths);
  if (arguments.offsets) call.options.segments.offsets = to_tensor(*arguments.offsets);
  for (const Array& input : inputs) call.inputs.push_back(to_tensor(input));
  const accuracy::Summary summary = accuracy::grade_output(call, to_tensor(output), budget);
  const bool passed = verdict(summary) == accuracy::Verdict::passed;
  std::string explanation = explain(summary);
  if (!passed) explanation += text('\n', accuracy::show_tensors(call, to_tensor(output)));
  return {passed, summary.max_ulp, explanation};
}

}  // namespace

Outcome check(const std::string& op, const Array& output, const std::vector<Array>& inputs,
              double ulps, const Arguments& arguments) {
  return judge(op, output, inputs, accuracy::ulp_budget(ulps, output.dtype), arguments);
}

Outcome check(const std::string& op, const Array& output, const std::vector<Array>& inputs,
              const Arguments& arguments) {
  return judge(op, output, inputs, std::nullopt, arguments);
}

}  // namespace lastbit::testing
