#include "core/op.h"
#include "ops/logcumsumexp_derivatives/variant.h"

namespace lastbit {

struct logcumsumexp_derivatives_tag;

namespace {

constexpr OpGroup<logcumsumexp_derivatives_tag> kLogcumsumexpDerivativesGroup{
    "logcumsumexp_derivatives"};

[[maybe_unused]] const Registry<Op> kLogcumsumexpDerivatives[] = {
    kLogcumsumexpDerivativesGroup.add(
        {"logcumsumexp_backward", {"grad_output", "input"}, {"dim"}, true}, along_dim,
        PrefixDerivative::backward),
    kLogcumsumexpDerivativesGroup.add({"logcumsumexp_jvp", {"input", "tangent"}, {"dim"}, true},
                                      along_dim, PrefixDerivative::jvp)};

}  // namespace
}  // namespace lastbit
