#include "core/op.h"

namespace lastbit {

struct variance_tag;

namespace {

constexpr OpGroup<variance_tag> kVarianceGroup{"variance"};

[[maybe_unused]] const Registry<Op> kVariance[] = {
    kVarianceGroup.add({"var", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims),
    kVarianceGroup.add({"std", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims)};

}  // namespace
}  // namespace lastbit
