#include "core/op.h"
#include "ops/variance/variant.h"

namespace lastbit {

struct variance_tag;

namespace {

constexpr OpGroup<variance_tag> kVarianceGroup{"variance"};

[[maybe_unused]] const Registry<Op> kVariance[] = {
    kVarianceGroup.add({"var", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims,
                       Spread::variance),
    kVarianceGroup.add({"std", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims,
                       Spread::deviation)};

}  // namespace
}  // namespace lastbit
