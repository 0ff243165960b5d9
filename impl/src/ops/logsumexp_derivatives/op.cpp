#include "core/op.h"

namespace lastbit {

struct logsumexp_derivatives_tag;

namespace {

constexpr Folder<logsumexp_derivatives_tag> kFolder{"logsumexp_derivatives"};

[[maybe_unused]] const Registry<Op> kOps[] = {
    kFolder.add({"logsumexp_backward", {"grad_output", "input"}, {"dim", "keepdim"}, true},
                reduce_dims),
    kFolder.add({"logsumexp_jvp", {"input", "tangent"}, {"dim", "keepdim"}, true}, reduce_dims)};

}  // namespace
}  // namespace lastbit
