#include "core/op.h"

namespace lastbit {

struct softmax_derivatives_tag;

namespace {

constexpr Folder<softmax_derivatives_tag> kFolder{"softmax_derivatives"};

[[maybe_unused]] const Registry<Op> kOps[] = {
    kFolder.add({"softmax_backward", {"grad_output", "input"}, {"dim"}}, along_dim),
    kFolder.add({"softmax_jvp", {"input", "tangent"}, {"dim"}}, along_dim),
    kFolder.add({"log_softmax_backward", {"grad_output", "input"}, {"dim"}}, along_dim),
    kFolder.add({"log_softmax_jvp", {"input", "tangent"}, {"dim"}}, along_dim)};

}  // namespace
}  // namespace lastbit
