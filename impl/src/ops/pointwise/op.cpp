#include "core/op.h"

#include "cpu/half_table.h"
#include "pointwise_list.h"

namespace lastbit {

struct pointwise_tag;

namespace {

template <class Function, std::size_t kIndex>
void tabulated_kernel(const Plan& plan) {
  constexpr Kernel kKernel = cpu_kernel<pointwise_tag, kTargets[kIndex]>;
  static cpu::HalfTables tables;
  const bool is_of_one_number =
      !Function::kTakesOther && (!Function::kTakesBeta || plan.options.beta == 1);
  if (!is_of_one_number || !tables.try_map(plan, kKernel)) kKernel(plan);
}

template <class Function, std::size_t... kIndex>
std::array<Kernel, kTargets.size()> tabulated_kernels(std::index_sequence<kIndex...>) {
  return {tabulated_kernel<Function, kIndex>...};
}

bool add_all() {
  int variant = 0;
  scalar::for_each_pointwise([&]<class Function>(Function, const char* op) {
    Signature signature{op, {"input"}, {}, Function::kAcceptsComplex};
    if (Function::kTakesOther) signature.inputs.emplace_back("other");
    if (Function::kTakesBeta) signature.options.emplace_back("beta");
    const auto kernels =
        tabulated_kernels<Function>(std::make_index_sequence<LASTBIT_BUILT_TARGETS>());
    const Registry<Op> entry({signature, pointwise, kernels, "pointwise", variant++});
  });
  return true;
}

[[maybe_unused]] const bool kAdded = add_all();

}  // namespace
}  // namespace lastbit
