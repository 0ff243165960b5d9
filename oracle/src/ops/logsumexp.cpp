#include "complex_sum.h"
#include "real_sum.h"
#include "rough_sum.h"

namespace lastbit::oracle::logsumexp_oracle {
namespace {

void evaluate(Row& row) {
  if (!row.is_complex()) return row.put(0, RealSum::of_row(row).log(row));
  ComplexSum sum;
  for (std::size_t i = 0; i < row.length(); ++i) sum.add(row.real(i), row.imag(i));
  sum.put_log(row, 0);
}

struct Screen {
  template <class Real>
  void operator()(std::span<const double> row, std::span<Estimate<Real>> estimates) const {
    estimates[0] = RoughSum<Real>::of(row).log();
  }
};

const Define kDefinition({"logsumexp", reduce_dims, evaluate, Screens::of<RowByRow<Screen, true>>(),
                          true});

}  // namespace
}  // namespace lastbit::oracle::logsumexp_oracle
