#include "core/op.h"

namespace lastbit {

struct logsumexp_derivatives_tag;

namespace {

Registry<Op> add(Signature signature, GeometryOf geometry) {
  return Registry<Op>({std::move(signature), geometry, cpu_kernels<logsumexp_derivatives_tag>(),
                       "logsumexp_derivatives"});
}

[[maybe_unused]] const Registry<Op> kOps[] = {
    add({"logsumexp_backward", {"grad_output", "input"}, {"dim", "keepdim"}, true}, reduce_dims),
    add({"logsumexp_jvp", {"input", "tangent"}, {"dim", "keepdim"}, true}, reduce_dims)};

}  // namespace
}  // namespace lastbit
