#include "core/plan.h"

#include <utility>

#include "core/checks.h"
#include "core/op.h"
#include "core/overlap.h"
#include "core/text.h"
#include "lastbit/errors.h"

namespace lastbit {
namespace {

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t have, std::int64_t want) { return have == want || have == 1; });
}

void check_device(const Signature& op, const Tensor& first, const Tensor& other,
                  const std::string& argument) {
  const auto place = [](const Tensor& tensor) {
    return tensor.device().is_cuda() ? text("cuda:", tensor.device().index) : "cpu";
  };
  if (other.device().index == first.device().index) return;
  throw std::invalid_argument(text(op.name, ": ", argument, " is on ", place(other), ", but ",
                                   op.inputs.front(), " is on ", place(first)));
}

void check_inputs(const Signature& op, const Call& call) {
  if (call.inputs.size() != op.inputs.size()) {
    throw std::invalid_argument(
        text(op.name, ": got ", call.inputs.size(), " tensors, but takes ", op.inputs.size()));
  }
  const Shape& shape = call.inputs.front().shape();
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    const Tensor& input = call.inputs[index];
    check_device(op, call.inputs.front(), input, op.inputs[index]);
    if (!op.accepts(input.dtype())) {
      throw TypeError(text(op.name, ": ", op.inputs[index], " has dtype ", name(input.dtype()),
                           ", but must be real"));
    }
    if (!broadcasts_to(input.shape(), shape)) {
      throw std::invalid_argument(text(op.name, ": ", op.inputs[index], " of shape ",
                                       to_string(input.shape()), " does not broadcast to ",
                                       op.inputs.front(), " of shape ", to_string(shape)));
    }
  }
}

Shape result_shape(const Shape& input, const Geometry& geometry) {
  Shape shape;
  for (std::size_t dim = 0; dim < input.size(); ++dim) {
    if (!geometry.reduces || !geometry.in_row[dim]) {
      shape.push_back(input[dim]);
    } else if (geometry.keepdim) {
      shape.push_back(1);
    }
  }
  return shape;
}

void check_output(const Op& op, const Call& call, const Tensor& out, const Shape& shape) {
  const DType dtype = call.inputs.front().dtype();
  check_device(op, call.inputs.front(), out, "out");
  if (out.dtype() != dtype) {
    throw TypeError(
        text(op.name, ": out has dtype ", name(out.dtype()), ", but the result has ", name(dtype)));
  }
  if (out.shape() != shape) {
    throw std::invalid_argument(text(op.name, ": out has shape ", to_string(out.shape()),
                                     ", but the result has ", to_string(shape)));
  }
  if (may_overlap_itself(out)) {
    throw std::invalid_argument(text(op.name, ": out with strides ", to_string(out.strides()),
                                     " may hold two elements at one address; pass a dense tensor"));
  }
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    if (!is_same_view(out, call.inputs[index]) && overlaps(out, call.inputs[index])) {
      throw std::invalid_argument(text(op.name, ": out partly overlaps ", op.inputs[index],
                                       "; pass the very same view, or separate memory"));
    }
  }
}

// Zero where the tensor is broadcast.
std::int64_t byte_stride(const Tensor& tensor, std::size_t dim) {
  return tensor.shape()[dim] < 2 ? 0 : tensor.strides()[dim] * item_size(tensor.dtype());
}

}  // namespace

Shape output_shape(const Signature& op, Geometry (*geometry)(const Call&), const Call& call) {
  check_inputs(op, call);
  return result_shape(call.inputs.front().shape(), geometry(call));
}

Shape output_shape(const Call& call) {
  const Op& op = find_op(call.op);
  return output_shape(op, op.geometry, call);
}

Plan make_plan(const Call& call, const std::optional<Tensor>& out) {
  const Op& op = find_op(call.op);
  check_inputs(op, call);
  const Tensor& first = call.inputs.front();
  const Geometry geometry = op.geometry(call);
  Shape shape = result_shape(first.shape(), geometry);
  if (out) check_output(op, call, *out, shape);
  Tensor output = out ? out->located_on(first.device())
                      : Tensor::empty(std::move(shape), first.dtype(), first.device());

  std::vector<Loop> rows;
  std::vector<Loop> steps;
  std::size_t output_dim = 0;
  for (std::size_t dim = 0; dim < first.rank(); ++dim) {
    Loop loop{first.shape()[dim], {}};
    std::size_t operand = 0;
    for (const Tensor& input : call.inputs) {
      const std::size_t missing = first.rank() - input.rank();
      loop.stride[operand++] = dim < missing ? 0 : byte_stride(input, dim - missing);
    }
    const bool dropped = geometry.reduces && geometry.in_row[dim] && !geometry.keepdim;
    if (!dropped) loop.stride[operand] = byte_stride(output, output_dim++);
    (geometry.in_row[dim] ? steps : rows).push_back(loop);
  }

  std::vector<Operand> operands;
  operands.reserve(call.inputs.size() + 1);
  for (const Tensor& input : call.inputs) operands.push_back({input.data(), input.dtype()});
  operands.push_back({output.data(), output.dtype()});
  return {std::move(output),      std::move(operands), Nest(std::move(rows)),
          Nest(std::move(steps)), geometry.reduces,    call.options};
}

}  // namespace lastbit
