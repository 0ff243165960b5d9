#include "core/op.h"

namespace lastbit {

const Registry<Op> kSoftMarginLoss(
    {{.name = "soft_margin_loss", .inputs = {"input", "target"}, .options = {"reduction"}},
     loss_reduction,
     cpu_kernels<struct soft_margin_loss_tag>()});

}  // namespace lastbit
