#include <cmath>
#include <limits>

#include "definition.h"
#include "rough_sum.h"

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

// Within 4 epsilon. What the product loses enters through the loss's slope.
template <class Real>
Real rough_loss(Real x, Real t) {
  const Real z = -t * x;
  if (!std::isfinite(z)) return z < 0 ? 0 : z;
  const Real lost = std::fabs(t) == 1 ? 0 : std::fma(-t, x, -z);
  // Beyond this the power is 0 in every format, and the C library takes a slow path to say so.
  const Real power = std::fabs(z) > 800 ? 0 : std::exp(-std::fabs(z));
  const Real small_part = std::log1p(power) + lost * ((z > 0 ? 1 : power) / (1 + power));
  return z > 0 ? z + small_part : small_part;
}

struct Screen {
  template <class Real>
  void operator()(const Problem& rows, std::vector<Estimate<Real>>& estimates) const {
    const std::vector<double>& x = rows.inputs[0].real;
    const std::vector<double>& t = rows.inputs[1].real;
    if (rows.reduction == "none") {
      estimates.resize(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) {
        const Real value = rough_loss<Real>(x[i], t[i]);
        estimates[i] = {value, std::isfinite(value) ? value * (4 * kEpsilon<Real>) : 0};
      }
      return;
    }
    CompensatedSum<Real> sum;
    for (std::size_t i = 0; i < x.size(); ++i) sum.add(rough_loss<Real>(x[i], t[i]));
    const Real value = sum.value() / static_cast<Real>(rows.reduction == "mean" ? x.size() : 1);
    estimates = {std::isfinite(value) ? Estimate<Real>{value, value * (6 * kEpsilon<Real>)}
                                      : Estimate<Real>{}};
  }
};

const Define kDefinition({"soft_margin_loss", loss_reduction, evaluate, Screens::of<Screen>()});

}  // namespace
}  // namespace lastbit::oracle
