// sum, mean, prod, amax, amin, var, std and cumsum.
#include <array>

#include "inputs/families/families.h"

namespace lastbit::accuracy::reductions_suite {
namespace {

void choose_dims(Context& context, Case& made) {
  vary_dims(context, made);
  if (made.is_strided && context.random.one_in(8)) made.dim.clear();
}

// Nothing can be chosen from an empty row, so such a call gets an element.
void choose_nonempty_dims(Context& context, Case& made) {
  choose_dims(context, made);
  oracle::Array& input = made.inputs[0];
  if (!input.real.empty()) return;
  input.shape[made.dim[0]] = 1;
  input.real.assign(oracle::element_count(input.shape), 1);
  made.label.clear();
}

void choose_correction(Context& context, Case& made) {
  choose_dims(context, made);
  if (made.label.empty())
    made.attributes["correction"] = context.random.pick({1, 1, 1, 0, 0, 1.5, 3});
}

Registry<Suite> reduction(std::string op, std::string description,
                          void (*complete)(Context&, Case&)) {
  const double neutral = op == "prod" ? 1 : 0;
  return Registry<Suite>({std::move(op), std::move(description),
                          with_every_reduction(total_families(neutral), true),
                          running_sum("the sum of the row"), complete});
}

[[maybe_unused]] const std::array kSuites = {
    reduction("sum", "the sum over some dims", choose_dims),
    reduction("mean", "the mean over some dims", choose_dims),
    reduction("prod", "the product over some dims", choose_dims),
    reduction("amax", "the largest element over some dims", choose_nonempty_dims),
    reduction("amin", "the least element over some dims", choose_nonempty_dims),
    reduction("var", "the variance over some dims", choose_correction),
    reduction("std", "the standard deviation over some dims", choose_correction),
    Registry<Suite>(
        {"cumsum", "running sums along a dim", total_families(), running_sum("the sum so far")})};

}  // namespace
}  // namespace lastbit::accuracy::reductions_suite
