#include "real_sum.h"
#include "rough_sum.h"

namespace lastbit::oracle::log_softmax_oracle {
namespace {

void evaluate(Row& row) {
  const RealSum sum = RealSum::of_row(row);
  const Interval log_total = log1p(sum.rest());
  for (std::size_t i = 0; i < row.length(); ++i) {
    if (row.is_decided(i)) continue;
    const double x = row.real(i);
    if (!sum.is_finite()) {
      row.put(i, sum.undefined_weight());
    } else {
      row.put(i, std::isinf(x) ? non_finite(x) : row.enclose(Interval(x) - sum.peak() - log_total));
    }
  }
}

struct Screen {
  template <class Real>
  void operator()(std::span<const double> row, std::span<Estimate<Real>> estimates) const {
    const auto sum = RoughSum<Real>::of(row);
    if (!sum.is_finite()) return;
    const Real log_total = std::log1p(sum.rest);
    for (std::size_t i = 0; i < row.size(); ++i) {
      // The two parts have one sign, so their errors add: 3.5 epsilon for the logarithm, and two
      // roundings.
      const Real value = (row[i] - sum.peak) - log_total;
      estimates[i] = {value, std::isinf(value) ? 0 : -value * (5 * kEpsilon<Real>)};
    }
  }
};

const Define kDefinition({"log_softmax", along_dim, evaluate, Screens::of<RowByRow<Screen>>()});

}  // namespace
}  // namespace lastbit::oracle::log_softmax_oracle
