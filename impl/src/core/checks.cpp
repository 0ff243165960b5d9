#include "core/checks.h"

#include <algorithm>

#include "core/dims.h"
#include "core/overlap.h"
#include "core/text.h"
#include "lastbit/errors.h"

namespace lastbit {
namespace {

// Whether the two inputs are on an equal footing, as `input` and `other` are in PyTorch.
bool is_symmetric(const Signature& op) { return op.inputs.back() == "other"; }

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t have, std::int64_t want) { return have == want || have == 1; });
}

// What both broadcast to, if they can.
Shape joint_shape(Shape shape, const Shape& other) {
  if (shape.size() < other.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  std::transform(other.rbegin(), other.rend(), shape.rbegin(), shape.rbegin(),
                 [](std::int64_t theirs, std::int64_t own) { return own == 1 ? theirs : own; });
  return shape;
}

void check_tensors(const Signature& op, const Call& call) {
  const DType result = output_dtype(op, call);
  const std::string& primary = op.inputs[op.primary()];
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    const Tensor& input = call.inputs[index];
    check_device(op.name, primary, call.inputs[op.primary()], op.inputs[index], input);
    const auto refuse = [&](const auto&... reason) {
      throw TypeError(
          text(op.name, ": ", op.inputs[index], " has dtype ", name(input.dtype()), reason...));
    };
    if (is_integral(input.dtype())) refuse(", but must be floating-point");
    if (is_float8(input.dtype())) refuse(", for which lastbit has no kernels; convert it first");
    if (!op.accepts(input.dtype())) refuse(", but must be real");
    if (op.accepts(result) && is_complex(input.dtype()) != is_complex(result)) {
      refuse(" and ", primary, " has ", name(result), ", but both must be real or both complex");
    }
  }
}

Shape forward_shape(const Shape& domain, const Geometry& geometry) {
  if (!geometry.reduces) return domain;
  Shape shape = reduced_shape(domain, geometry.in_row, geometry.keepdim);
  if (geometry.boundaries) shape[geometry.boundaries->axis] = geometry.boundaries->per_batch;
  return shape;
}

}  // namespace

void check_device(std::string_view op, std::string_view first_name, const Tensor& first,
                  std::string_view other_name, const Tensor& other) {
  const auto place = [](const Tensor& tensor) {
    return tensor.device().is_cuda() ? text("cuda:", tensor.device().index) : "cpu";
  };
  if (other.device().index == first.device().index) return;
  throw std::invalid_argument(text(op, ": ", other_name, " is on ", place(other), ", but ",
                                   first_name, " is on ", place(first)));
}

DType output_dtype(const Signature& op, const Call& call) {
  if (call.inputs.size() != op.inputs.size()) {
    throw std::invalid_argument(
        text(op.name, ": got ", call.inputs.size(), " tensors, but takes ", op.inputs.size()));
  }
  const Tensor& own = call.inputs[op.primary()];
  const Tensor& other = call.inputs.back();
  if (!is_symmetric(op) || own.dtype() == other.dtype()) return own.dtype();
  // As in PyTorch, a 0-d tensor yields to any other.
  if ((own.rank() == 0) != (other.rank() == 0)) return (own.rank() == 0 ? other : own).dtype();
  return std::max({own.dtype(), other.dtype(), DType::float32});
}

Outline check_call(const Signature& op, GeometryOf geometry, const Call& call) {
  check_tensors(op, call);
  const Shape& own = call.inputs[op.primary()].shape();
  Outline outline{is_symmetric(op) ? joint_shape(own, call.inputs.back().shape()) : own,
                  {},
                  {},
                  output_dtype(op, call)};
  outline.geometry = geometry(call, outline.domain);
  outline.shape = forward_shape(outline.domain, outline.geometry);

  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    const Shape& shape = call.inputs[index].shape();
    const bool is_gradient = index < op.primary();
    if (broadcasts_to(shape, is_gradient ? outline.shape : outline.domain)) continue;
    throw std::invalid_argument(text(
        op.name, ": ", op.inputs[index], " of shape ", to_string(shape), " does not broadcast to ",
        is_gradient ? "the forward result" : op.inputs[op.primary()], " of shape ",
        to_string(is_gradient ? outline.shape : own),
        "; counting from the last, each of its sizes must be the same or 1"));
  }
  if (op.primary() > 0) outline.shape = outline.domain;
  return outline;
}

void check_output(const Signature& op, const Call& call, const Outline& outline,
                  const Tensor& out) {
  check_device(op.name, op.inputs[op.primary()], call.inputs[op.primary()], "out", out);
  if (out.dtype() != outline.dtype) {
    throw TypeError(text(op.name, ": out has dtype ", name(out.dtype()), ", but the result has ",
                         name(outline.dtype), "; pass an out of that dtype, or none"));
  }
  if (out.shape() != outline.shape) {
    throw std::invalid_argument(text(op.name, ": out has shape ", to_string(out.shape()),
                                     ", but the result has ", to_string(outline.shape),
                                     "; pass an out of that shape, or none"));
  }
  if (may_overlap_itself(out)) {
    throw std::invalid_argument(text(op.name, ": out with strides ", to_string(out.strides()),
                                     " may hold two elements at one address; pass a dense tensor"));
  }
  check_overlap(op, call, out, !outline.geometry.boundaries);
}

void check_overlap(const Signature& op, const Call& call, const Tensor& out, bool may_be_in_place) {
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    const Tensor& input = call.inputs[index];
    if ((may_be_in_place && is_same_view(out, input)) || !overlaps(out, input)) continue;
    throw std::invalid_argument(
        may_be_in_place
            ? text(op.name, ": out partly overlaps ", op.inputs[index],
                   "; pass the very same view, or separate memory")
            : text(op.name, ": out overlaps ", op.inputs[index], "; pass separate memory"));
  }
}

}  // namespace lastbit
