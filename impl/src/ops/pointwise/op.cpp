#include "core/op.h"

#include "pointwise_list.h"

namespace lastbit {

struct pointwise_tag;

namespace {

bool add_all() {
  scalar::for_each_pointwise([]<class Function>(Function, const char* op) {
    Signature signature{op, {"input"}, {}, Function::kAcceptsComplex};
    if (Function::kTakesOther) signature.inputs.emplace_back("other");
    if (Function::kTakesBeta) signature.options.emplace_back("beta");
    const Registry<Op> entry({signature, pointwise, cpu_kernels<pointwise_tag>(), "pointwise"});
  });
  return true;
}

[[maybe_unused]] const bool kAdded = add_all();

}  // namespace
}  // namespace lastbit
