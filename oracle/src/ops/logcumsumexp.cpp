#include "complex_sum.h"
#include "real_sum.h"
#include "rough_sum.h"

namespace lastbit::oracle::logcumsumexp_oracle {
namespace {

// Prefixes after the last undecided one are not needed at this precision.
std::size_t needed_length(const Row& row) {
  std::size_t length = row.length();
  while (length > 0 && row.is_decided(length - 1)) --length;
  return length;
}

void evaluate_real(Row& row) {
  RealSum sum;
  for (std::size_t i = 0, length = needed_length(row); i < length; ++i) {
    sum.add(row.real(i));
    if (!row.is_decided(i)) row.put(i, sum.log(row));
  }
}

void evaluate_complex(Row& row) {
  ComplexSum sum;
  for (std::size_t i = 0, length = needed_length(row); i < length; ++i) {
    sum.add(row.real(i), row.imag(i));
    if (!row.is_decided(i)) sum.put_log(row, i);
  }
}

void evaluate(Row& row) { row.is_complex() ? evaluate_complex(row) : evaluate_real(row); }

struct Screen {
  template <class Real>
  void operator()(std::span<const double> row, std::span<Estimate<Real>> estimates) const {
    Real peak = -std::numeric_limits<Real>::infinity();
    CompensatedSum<Real> rest;
    // The absolute error of the sum, in epsilons. Each new peak rescales the earlier error, and
    // adds its own.
    Real rest_error = 0;
    for (std::size_t i = 0; i < row.size() && row[i] < INFINITY; ++i) {
      if (row[i] > peak) {
        const Real factor = shifted_exp<Real>(peak, row[i]);
        const Real carried = (rest.value() + 1) * factor;
        rest_error = rest_error * factor + 3.5 * carried;
        rest = {};
        rest.add(carried);
        peak = row[i];
      } else if (std::isfinite(row[i])) {
        const Real term = shifted_exp<Real>(row[i], peak);
        rest_error += 1.5 * term;
        rest.add(term);
      }
      const Real total = rest.value();
      estimates[i] = std::isinf(peak)
                         ? Estimate<Real>{peak, 0}
                         : RoughSum<Real>{peak, total}.log(total == 0 ? 0 : rest_error / total + 1);
    }
  }
};

const Define kDefinition({"logcumsumexp", along_dim, evaluate, Screens::of<RowByRow<Screen>>(),
                          true});

}  // namespace
}  // namespace lastbit::oracle::logcumsumexp_oracle
