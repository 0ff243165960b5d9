#include "naive/row.h"

namespace lastbit::naive::soft_margin_loss_variants {
namespace {

template <bool kUsesLog1p, class T>
void losses(std::span<T> x, std::span<T> t, std::span<T> y) {
  pass(y, [=](std::int64_t i) { return -t[i] * x[i]; });
  pass(y, [=](std::int64_t i) { return exp(y[i]); });
  if constexpr (kUsesLog1p) {
    pass(y, [=](std::int64_t i) { return log1p(y[i]); });
  } else {
    pass(y, [=](std::int64_t i) { return T(1) + y[i]; });
    pass(y, [=](std::int64_t i) { return log(y[i]); });
  }
}

template <bool kUsesLog1p>
void soft_margin_loss(const Plan& plan) {
  with_real_type(plan.dtype(), [&]<class T>(T) {
    const Row<T> input(plan, 0, 0);
    const Row<T> target(plan, 0, 1);
    Row<T> output(plan, 0, plan.output_operand());
    if (!plan.reduces) {
      losses<kUsesLog1p>(input.values(), target.values(), output.values());
      return output.write_back();
    }
    std::vector<T> each(input.values().size());
    losses<kUsesLog1p, T>(input.values(), target.values(), each);
    T sum(0);
    for (const T loss : each) sum = sum + loss;
    const bool mean = plan.options.reduction == Reduction::mean;
    output.values()[0] = mean ? sum / T(static_cast<double>(each.size())) : sum;
  });
}

const Registry<Variants> kVariants(
    {"soft_margin_loss",
     {{"log", "log(1 + exp(-t * x)), in four passes", soft_margin_loss<false>},
      {"log1p", "log1p(exp(-t * x)), in three passes", soft_margin_loss<true>}}});

}  // namespace
}  // namespace lastbit::naive::soft_margin_loss_variants
