#include "real_sum.h"

namespace lastbit::oracle {
namespace {

void evaluate(Row& row) {
  const RealSum sum = RealSum::of_row(row);
  const Interval log_total = log1p(sum.rest());
  for (std::size_t i = 0; i < row.length(); ++i) {
    const double x = row.real(i);
    if (!sum.is_finite()) {
      row.put(i, non_finite(NAN));
    } else {
      row.put(i, std::isinf(x) ? non_finite(x) : row.enclose(Interval(x) - sum.peak() - log_total));
    }
  }
}

const Define kDefinition({"log_softmax", along_dim, evaluate});

}  // namespace
}  // namespace lastbit::oracle
