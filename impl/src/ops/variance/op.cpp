#include "core/op.h"

namespace lastbit {

struct variance_tag;

namespace {

Registry<Op> add(Signature signature, GeometryOf geometry) {
  return Registry<Op>({std::move(signature), geometry, cpu_kernels<variance_tag>(), "variance"});
}

[[maybe_unused]] const Registry<Op> kOps[] = {
    add({"var", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims),
    add({"std", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims)};

}  // namespace
}  // namespace lastbit
