#include "core/planned_call.h"

#include <utility>

#include "core/float_mode.h"

namespace lastbit {
namespace {

Plan plan_for_output(const Op& op, const Call& call, Outline outline, Tensor output) {
  const StandardFloatMode mode;
  check_output(op, call, outline, output);
  return lay_out(op, call, std::move(outline), std::move(output));
}

}  // namespace

PlannedCall::PlannedCall(const Op& op, Call call, Outline outline, Tensor output)
    : op_(&op),
      call_(std::move(call)),
      plan_(plan_for_output(op, call_, std::move(outline), std::move(output))),
      elements_(std::max(call_.inputs[op.primary()].numel(), plan_.output.numel())) {}

void PlannedCall::rebind(std::span<void* const> inputs, void* output) {
  const std::size_t primary = op_->primary();
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    call_.inputs[index].rebind(inputs[index]);
    const std::size_t operand = index == primary ? 0 : index < primary ? index + 1 : index;
    plan_.operands[operand].data = call_.inputs[index].data();
  }
  plan_.output.rebind(output);
  plan_.operands.back().data = plan_.output.data();
  check_overlap(*op_, call_, plan_.output, !plan_.segments);
}

void PlannedCall::run() const {
  if (plan_.output.numel() == 0) return;
  const StandardFloatMode mode;
  op_->cpu[static_cast<std::size_t>(current_target())](plan_);
}

}  // namespace lastbit
