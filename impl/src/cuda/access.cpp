#include "cuda/access.h"

#include "core/text.h"

namespace lastbit::cuda {
namespace {

FlatNest flatten(const Nest& nest) {
  FlatNest flat{nest.count(), static_cast<int>(nest.loops().size()), {}, {}};
  if (flat.loops > kMaxLoops) {
    throw std::invalid_argument(text("the CUDA kernels take at most ", kMaxLoops,
                                     " dims whose strides cannot be fused, not ", flat.loops,
                                     "; make the tensors contiguous"));
  }
  for (int index = 0; index < flat.loops; ++index) {
    const Loop& loop = nest.loops()[flat.loops - 1 - index];
    flat.size[index] = loop.count;
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      flat.stride[operand][index] = loop.stride[operand];
    }
  }
  return flat;
}

}  // namespace

Access make_access(const Plan& plan) {
  Access access{flatten(plan.rows), flatten(plan.steps), {}};
  for (std::size_t index = 0; index < plan.operands.size(); ++index) {
    const Operand& operand = plan.operands[index];
    const std::int64_t size = item_size(part_dtype(operand.dtype));
    if (reinterpret_cast<std::uintptr_t>(operand.data) % size != 0) {
      throw std::invalid_argument(text("a ", name(operand.dtype),
                                       " tensor on a GPU must start at a "
                                       "multiple of ",
                                       size, " bytes"));
    }
    access.operands[index] = operand;
  }
  return access;
}

}  // namespace lastbit::cuda
