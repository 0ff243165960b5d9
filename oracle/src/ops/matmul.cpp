// The product of two matrices.
#include "totals.h"

namespace lastbit::oracle::matmul_oracle {
namespace {

Solution lay_out_product(const Problem& problem) {
  const Sizes shape = {problem.inputs.at(0).shape.at(0), problem.inputs.at(1).shape.at(1)};
  return {.shape = shape,
          .rows = Rows(shape, {}),
          .reduces = false,
          .has_signed_zeros = false,
          .inputs_follow_rows = false};
}

void evaluate(Row& result) {
  const Array& left = result.problem().inputs[0];
  const Array& right = result.problem().inputs[1];
  const auto depth = static_cast<std::size_t>(right.shape[0]);
  const auto columns = static_cast<std::size_t>(right.shape[1]);
  Sum sum;
  for (std::size_t k = 0; k < depth; ++k) {
    sum.add_product(left.real[result.index() / columns * depth + k],
                    right.real[k * columns + result.index() % columns]);
  }
  result.put(0, sum.over(result, 1));
}

const Define kDefinition({"matmul", lay_out_product, evaluate});

}  // namespace
}  // namespace lastbit::oracle::matmul_oracle
