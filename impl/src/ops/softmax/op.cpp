#include "core/op.h"

namespace lastbit {

const Registry<Op> kSoftmax({{.name = "softmax", .inputs = {"input"}, .options = {"dim"}},
                             along_dim,
                             cpu_kernels<struct softmax_tag>()});

}  // namespace lastbit
