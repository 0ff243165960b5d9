#include "core/op.h"
#include "ops/softmax_derivatives/variant.h"

namespace lastbit {

struct softmax_derivatives_tag;

namespace {

constexpr OpGroup<softmax_derivatives_tag> kSoftmaxDerivativesGroup{"softmax_derivatives"};

[[maybe_unused]] const Registry<Op> kSoftmaxDerivatives[] = {
    kSoftmaxDerivativesGroup.add({"softmax_backward", {"grad_output", "input"}, {"dim"}}, along_dim,
                                 SoftmaxDerivative::symmetric),
    kSoftmaxDerivativesGroup.add({"softmax_jvp", {"input", "tangent"}, {"dim"}}, along_dim,
                                 SoftmaxDerivative::symmetric),
    kSoftmaxDerivativesGroup.add({"log_softmax_backward", {"grad_output", "input"}, {"dim"}},
                                 along_dim, SoftmaxDerivative::log_backward),
    kSoftmaxDerivativesGroup.add({"log_softmax_jvp", {"input", "tangent"}, {"dim"}}, along_dim,
                                 SoftmaxDerivative::log_jvp)};

}  // namespace
}  // namespace lastbit
