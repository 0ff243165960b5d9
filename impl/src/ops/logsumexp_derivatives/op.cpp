#include "core/op.h"

namespace lastbit {

struct logsumexp_derivatives_tag;

namespace {

constexpr OpGroup<logsumexp_derivatives_tag> kLogsumexpDerivativesGroup{"logsumexp_derivatives"};

[[maybe_unused]] const Registry<Op> kLogsumexpDerivatives[] = {
    kLogsumexpDerivativesGroup.add(
        {"logsumexp_backward", {"grad_output", "input"}, {"dim", "keepdim"}, true}, reduce_dims),
    kLogsumexpDerivativesGroup.add(
        {"logsumexp_jvp", {"input", "tangent"}, {"dim", "keepdim"}, true}, reduce_dims)};

}  // namespace
}  // namespace lastbit
