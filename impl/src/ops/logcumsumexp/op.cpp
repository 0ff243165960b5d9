#include "core/op.h"

namespace lastbit {

const Registry<Op> kLogCumSumExp(
    {{.name = "logcumsumexp", .inputs = {"input"}, .options = {"dim"}, .accepts_complex = true},
     along_dim,
     cpu_kernels<struct logcumsumexp_tag>()});

}  // namespace lastbit
