#include "naive/row.h"

namespace lastbit::naive::soft_margin_loss_backward_variants {
namespace {

void quotient(const Plan& plan) {
  with_real_type(plan.dtype(), [&]<class T>(T) {
    const Row<T> rows[] = {{plan, 0, 0}, {plan, 0, 1}, {plan, 0, 2}};
    const std::span<T> x = rows[0].values();
    const std::span<T> g = rows[1].values();
    const std::span<T> t = rows[2].values();
    const T share(plan.options.reduction == Reduction::mean ? 1 / static_cast<double>(x.size())
                                                            : 1);
    Row<T> output(plan, 0, plan.output_operand());
    pass(output.values(), [=](std::int64_t i) {
      const T power = exp(-t[i] * x[i]);
      return -share * t[i] * g[i] * power / (T(1) + power);
    });
    output.write_back();
  });
}

const Registry<Variants> kVariants({"soft_margin_loss_backward",
                                    {{"quotient", "-g t e / (1 + e), with e = exp(-t * x)",
                                      quotient}}});

}  // namespace
}  // namespace lastbit::naive::soft_margin_loss_backward_variants
