#include "core/op.h"

namespace lastbit {

struct logcumsumexp_derivatives_tag;

namespace {

constexpr Folder<logcumsumexp_derivatives_tag> kFolder{"logcumsumexp_derivatives"};

[[maybe_unused]] const Registry<Op> kOps[] = {
    kFolder.add({"logcumsumexp_backward", {"grad_output", "input"}, {"dim"}, true}, along_dim),
    kFolder.add({"logcumsumexp_jvp", {"input", "tangent"}, {"dim"}, true}, along_dim)};

}  // namespace
}  // namespace lastbit
