#include "core/op.h"

namespace lastbit {

struct softmax_derivatives_tag;

namespace {

Registry<Op> add(Signature signature, GeometryOf geometry) {
  return Registry<Op>({std::move(signature), geometry, cpu_kernels<softmax_derivatives_tag>(),
                       "softmax_derivatives"});
}

[[maybe_unused]] const Registry<Op> kOps[] = {
    add({"softmax_backward", {"grad_output", "input"}, {"dim"}}, along_dim),
    add({"softmax_jvp", {"input", "tangent"}, {"dim"}}, along_dim),
    add({"log_softmax_backward", {"grad_output", "input"}, {"dim"}}, along_dim),
    add({"log_softmax_jvp", {"input", "tangent"}, {"dim"}}, along_dim)};

}  // namespace
}  // namespace lastbit
