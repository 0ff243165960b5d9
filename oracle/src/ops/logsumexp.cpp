#include "complex_sum.h"
#include "real_sum.h"

namespace lastbit::oracle {
namespace {

void evaluate(Row& row) {
  if (!row.is_complex()) return row.put(0, RealSum::of_row(row).log(row));
  ComplexSum sum;
  for (std::size_t i = 0; i < row.length(); ++i) sum.add(row.real(i), row.imag(i));
  sum.put_log(row, 0);
}

const Define kDefinition({"logsumexp", reduce_dims, evaluate});

}  // namespace
}  // namespace lastbit::oracle
