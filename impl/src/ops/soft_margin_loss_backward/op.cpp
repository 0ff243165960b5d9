#include "core/op.h"

namespace lastbit {

struct soft_margin_loss_backward_tag;

namespace {

const Registry<Op> kSoftMarginLossBackward(
    {{"soft_margin_loss_backward", {"grad_output", "input", "target"}, {"reduction"}},
     loss_reduction,
     cpu_kernels<soft_margin_loss_backward_tag>()});

}  // namespace
}  // namespace lastbit
