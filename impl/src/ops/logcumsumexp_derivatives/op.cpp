#include "core/op.h"

namespace lastbit {

struct logcumsumexp_derivatives_tag;

namespace {

Registry<Op> add(Signature signature, GeometryOf geometry) {
  return Registry<Op>({std::move(signature), geometry, cpu_kernels<logcumsumexp_derivatives_tag>(),
                       "logcumsumexp_derivatives"});
}

[[maybe_unused]] const Registry<Op> kOps[] = {
    add({"logcumsumexp_backward", {"grad_output", "input"}, {"dim"}, true}, along_dim),
    add({"logcumsumexp_jvp", {"input", "tangent"}, {"dim"}, true}, along_dim)};

}  // namespace
}  // namespace lastbit
