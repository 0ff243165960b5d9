#include "core/op.h"

namespace lastbit {

const Registry<Op> kLogSoftmax({{.name = "log_softmax", .inputs = {"input"}, .options = {"dim"}},
                                along_dim,
                                cpu_kernels<struct log_softmax_tag>()});

}  // namespace lastbit
