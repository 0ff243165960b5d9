#include "real_sum.h"

namespace lastbit::oracle {
namespace {

void evaluate(Row& row) {
  std::vector<Interval> terms;
  const RealSum sum = RealSum::of_row(row, &terms);
  const Interval total = sum.rest() + 1;
  for (std::size_t i = 0; i < row.length(); ++i) {
    row.put(i, sum.is_finite() ? row.enclose(terms[i] / total) : non_finite(NAN));
  }
}

const Define kDefinition({"softmax", along_dim, evaluate});

}  // namespace
}  // namespace lastbit::oracle
