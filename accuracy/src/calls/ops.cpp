#include "calls/ops.h"

#include <algorithm>

#include "core/checks.h"
#include "core/op.h"

namespace lastbit::accuracy {
namespace {

const OracleOnlyOp* oracle_only(std::string_view op) {
  const std::vector<OracleOnlyOp>& all = Registry<OracleOnlyOp>::all();
  const auto found = std::ranges::find(all, op, &OracleOnlyOp::name);
  return found == all.end() ? nullptr : &*found;
}

OutputType check_matmul(const Signature& op, const Call& call) {
  const Tensor& left = call.inputs.at(0);
  const Tensor& right = call.inputs.at(1);
  if (left.rank() != 2 || right.rank() != 2 || left.shape()[1] != right.shape()[0]) {
    throw std::invalid_argument(text("matmul: shapes ", to_string(left.shape()), " and ",
                                     to_string(right.shape()), " are not (m, k) and (k, n)"));
  }
  if (!op.accepts(left.dtype()) || right.dtype() != left.dtype()) {
    throw std::invalid_argument("matmul: the inputs must have one real floating-point dtype");
  }
  return {{left.shape()[0], right.shape()[1]}, left.dtype()};
}

const Registry<OracleOnlyOp> kMatmul({{"matmul", {"input", "other"}, {}}, check_matmul});

OutputType checked_type(const Call& call) {
  if (const OracleOnlyOp* op = oracle_only(call.op)) return op->check(*op, call);
  return {output_shape(call), output_dtype(call)};
}

}  // namespace

OutputType check_pointwise(const Signature& op, const Call& call) {
  const Outline outline = check_call(op, pointwise, call);
  return {outline.shape, outline.dtype};
}

const Signature& arguments(std::string_view op) {
  const Signature* found = oracle_only(op);
  return found != nullptr ? *found : signature(op);
}

OutputType output_type(const Call& call) {
  const auto has_float8 = [](const Tensor& input) { return is_float8(input.dtype()); };
  if (std::ranges::none_of(call.inputs, has_float8)) return checked_type(call);
  // The checks read no floating-point values, so a float32 view can stand in for each such input.
  Call widened = call;
  for (Tensor& input : widened.inputs) {
    if (!has_float8(input)) continue;
    input = Tensor::view(input.data(), DType::float32, input.shape(), Shape(input.rank()))
                .located_on(input.device());
  }
  const OutputType wide = checked_type(widened);
  const Signature& op = arguments(call.op);
  const DType own = call.inputs[op.primary()].dtype();
  const bool is_promoted = op.inputs.back() == "other" && call.inputs.back().dtype() != own;
  return is_float8(own) && !is_promoted ? OutputType{wide.shape, own} : wide;
}

bool is_function(std::string_view op) {
  const Signature& own = arguments(op);
  return own.inputs.size() == 1 && (own.options.empty() || own.takes("beta"));
}

}  // namespace lastbit::accuracy
