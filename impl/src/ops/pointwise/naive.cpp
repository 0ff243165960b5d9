#include "naive/row.h"
#include "pointwise_list.h"

namespace lastbit::naive::pointwise_variants {
namespace {

template <class Function>
void textbook(const Plan& plan) {
  const auto run = [&]<class T>(T) {
    const Row<T> input(plan, 0, 0);
    const std::span<T> x = input.values();
    Row<T> output(plan, 0, plan.output_operand());
    if constexpr (Function::kTakesOther) {
      const Row<T> other(plan, 0, 1);
      pass(output.values(),
           [x, y = other.values()](std::int64_t i) { return Function::naive(x[i], y[i]); });
    } else {
      pass(output.values(), [x, beta = T(plan.options.beta)](std::int64_t i) {
        return Function::naive(x[i], beta);
      });
    }
    output.write_back();
  };
  if constexpr (Function::kAcceptsComplex) {
    with_type(plan.dtype(), run);
  } else {
    with_real_type(plan.dtype(), run);
  }
}

bool add_all() {
  scalar::for_each_pointwise([]<class Function>(Function, const char* op) {
    const Registry<Variants> entry({op, {{"textbook", Function::kNaive, textbook<Function>}}});
  });
  return true;
}

[[maybe_unused]] const bool kAdded = add_all();

}  // namespace
}  // namespace lastbit::naive::pointwise_variants
