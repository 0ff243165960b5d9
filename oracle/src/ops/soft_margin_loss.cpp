#include <cmath>
#include <limits>

#include "definition.h"

namespace lastbit::oracle {
namespace {

// log(1 + exp(-t x)) for finite x and t.
Interval loss(double x, double t) {
  const Interval z = -(Interval(t) * x);
  return z.approximate() > 0 ? z + log1p(exp(-z)) : log1p(exp(z));
}

void evaluate(Row& row) {
  Interval sum = 0;
  // The sum of the losses that are NaN or infinite.
  double unbounded = 0;
  for (std::size_t i = 0; i < row.length(); ++i) {
    const double x = row.real(i, 0);
    const double t = row.real(i, 1);
    if (std::isfinite(x) && std::isfinite(t)) {
      sum = sum + loss(x, t);
    } else if (!(t * x > 0)) {
      unbounded -= t * x;
    }
  }
  const bool mean = row.problem().reduction == "mean";
  if (mean && row.length() == 0) unbounded = std::numeric_limits<double>::quiet_NaN();
  if (unbounded != 0) return row.put(0, non_finite(unbounded));
  row.put(0, row.enclose(mean ? sum / static_cast<double>(row.length()) : sum));
}

const Define kDefinition({"soft_margin_loss", loss_reduction, evaluate});

}  // namespace
}  // namespace lastbit::oracle
