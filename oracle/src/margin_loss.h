// The loss at a margin, of which softplus and logsigmoid are cases too.
#pragma once

#include <cmath>

#include "interval.h"

namespace lastbit::oracle {

/// log(1 + exp(-t x)) for finite x and t.
inline Interval loss(double x, double t) {
  const Interval z = -(Interval(t) * x);
  return z.approximate() > 0 ? z + log1p(exp(-z)) : log1p(exp(z));
}

/// Within 4 epsilon. What the product loses enters through the loss's slope.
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

}  // namespace lastbit::oracle
