#include "core/op.h"

namespace lastbit {

struct reductions_tag;

namespace {

Registry<Op> add(Signature signature, GeometryOf geometry) {
  return Registry<Op>(
      {std::move(signature), geometry, cpu_kernels<reductions_tag>(), "reductions"});
}

[[maybe_unused]] const Registry<Op> kOps[] = {
    add({"sum", {"input"}, {"dim", "keepdim"}}, reduce_any_dims),
    add({"mean", {"input"}, {"dim", "keepdim"}}, reduce_any_dims),
    add({"prod", {"input"}, {"dim", "keepdim"}}, reduce_any_dims),
    add({"amax", {"input"}, {"dim", "keepdim"}}, reduce_nonempty_dims),
    add({"amin", {"input"}, {"dim", "keepdim"}}, reduce_nonempty_dims)};

}  // namespace
}  // namespace lastbit
