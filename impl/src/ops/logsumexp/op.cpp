#include "core/op.h"

namespace lastbit {

const Registry<Op> kLogSumExp({{.name = "logsumexp",
                                .inputs = {"input"},
                                .options = {"dim", "keepdim"},
                                .accepts_complex = true},
                               reduce_dims,
                               cpu_kernels<struct logsumexp_tag>()});

}  // namespace lastbit
