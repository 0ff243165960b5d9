#include "core/plan.h"

#include <utility>

#include "core/planned_call.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

Operand operand_of(const Tensor& tensor) {
  return {tensor.data(), tensor.dtype(), is_complex(tensor.dtype()) ? 2 : 1};
}

// Enters an operand's strides in the loops over the domain's dims. One that is reduced has the
// shape of the forward result. It is given the strides along `segments`, if there are any.
void add_strides(const Tensor& tensor, std::size_t operand, bool is_reduced,
                 const Geometry& geometry, std::vector<Loop>& loops, Loop& segments) {
  // An empty tensor may have no address to step from.
  std::size_t own = tensor.numel() == 0 ? 0 : tensor.rank();
  for (std::size_t dim = loops.size(); dim-- > 0 && own > 0;) {
    const bool is_cut = is_reduced && geometry.in_row[dim];
    if (is_cut && !geometry.keepdim) continue;
    (is_cut ? segments : loops[dim]).stride[operand] = byte_stride(tensor, --own);
  }
}

void add_segments(Plan& plan, Boundaries boundaries, std::vector<Loop> loops, Loop segments) {
  const std::int64_t size = loops[boundaries.axis].count;
  const std::vector<std::int64_t>& offsets = boundaries.offsets;
  bool has_gaps = false;
  for (std::size_t start = 0; start < offsets.size(); start += boundaries.per_batch + 1) {
    has_gaps = has_gaps || offsets[start] > 0 || offsets[start + boundaries.per_batch] < size;
  }
  loops[boundaries.axis] = {boundaries.per_batch, segments.stride};
  plan.rows = Nest::in_order(loops);
  loops.erase(loops.begin(), loops.begin() + std::int64_t(boundaries.axis) + 1);
  plan.segments =
      std::make_shared<Segments>(Segments{std::move(boundaries), Nest(loops), has_gaps});
  if (std::optional<double>& initial = plan.options.segments.initial) {
    initial = rounded_to(*initial, plan.dtype());
  }
}

}  // namespace

Shape output_shape(const Call& call) {
  const Op& op = find_op(call.op);
  return check_call(op, op.geometry, call).shape;
}

DType output_dtype(const Call& call) { return output_dtype(find_op(call.op), call); }

Plan make_plan(const Call& call, const std::optional<Tensor>& out) {
  const Op& op = find_op(call.op);
  Outline outline = check_call(op, op.geometry, call);
  if (out) check_output(op, call, outline, *out);
  const Device& device = call.inputs[op.primary()].device();
  Tensor output = out ? out->located_on(device)
                      : Tensor::empty(std::move(outline.shape), outline.dtype, device);
  return lay_out(op, call, std::move(outline), std::move(output));
}

Plan lay_out(const Op& op, const Call& call, Outline outline, Tensor output) {
  Geometry& geometry = outline.geometry;
  const bool is_backward = op.primary() > 0;
  std::vector<Loop> loops;
  loops.reserve(outline.domain.size());
  for (const std::int64_t size : outline.domain) loops.push_back({size, {}});
  Loop segments{};
  std::vector<Operand> operands;
  operands.reserve(call.inputs.size() + 1);
  const auto add = [&](const Tensor& tensor, bool is_result) {
    add_strides(tensor, operands.size(), is_result && geometry.reduces, geometry, loops, segments);
    operands.push_back(operand_of(tensor));
  };
  add(call.inputs[op.primary()], false);
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    if (index != op.primary()) add(call.inputs[index], index < op.primary());
  }
  add(output, !is_backward);

  std::vector<Loop> rows;
  std::vector<Loop> steps;
  for (std::size_t dim = 0; dim < loops.size(); ++dim) {
    (geometry.in_row[dim] ? steps : rows).push_back(loops[dim]);
  }
  Plan plan{op.variant,
            std::move(output),
            std::move(operands),
            Nest(std::move(rows)),
            Nest(std::move(steps)),
            geometry.reduces && !is_backward,
            call.options};
  if (geometry.boundaries)
    add_segments(plan, std::move(*geometry.boundaries), std::move(loops), segments);
  return plan;
}

Plan over_output(const Plan& plan) {
  const Operand output = operand_of(plan.output);
  return {plan.variant,
          plan.output,
          {output, output},
          Nest::in_order({}),
          nest_over(plan.output, plan.output),
          false,
          {}};
}

}  // namespace lastbit
