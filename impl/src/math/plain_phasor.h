// The conversions of phasor.h in plain doubles, with absolute errors.
#pragma once

#include "math/phasor.h"

LASTBIT_BEGIN_LANES

/// exp(i angle) up to kLargeAngle, each part within 2^-51.
LASTBIT_INLINE Complex plain_phasor(Real angle) {
  const Real shifted = fma(angle, 1 / coefficients::kHalfPiHi, kIntegerShift);
  const Real k = shifted - kIntegerShift;
  const Real r = fnma(k, coefficients::kHalfPiLo, fnma(k, coefficients::kHalfPiHi, angle));
  const Real square = r * r;
  const Real sine = fma(r * square, horner<coefficients::kSin>(square), r);
  const Real cosine = fma(square, horner<coefficients::kCos>(square), 1.0);

  const Bits quadrant = to_bits(shifted);
  const Mask odd = has_bits(quadrant, 1);
  return {times_sign(select(odd, sine, cosine), from_bits((quadrant + 1) << 62)),
          times_sign(select(odd, cosine, sine), from_bits(quadrant << 62))};
}

/// The angle of a finite z in [-pi, pi], within 2^-50; 0 for z = 0.
LASTBIT_INLINE Real plain_phase(Complex z) {
  const Real x = abs(z.re);
  const Real y = abs(z.im);
  const Real small = min(x, y);
  const Real large = max(max(x, y), 0x1p-1000);
  const Mask diagonal = small > large * kTanEighthPi;
  const Real ratio =
      (small - select(diagonal, large, 0.0)) / (large + select(diagonal, small, 0.0));
  const Real square = ratio * ratio;
  const Real octant = fma(ratio * square, horner<coefficients::kAtan>(square), ratio) +
                      select(diagonal, coefficients::kHalfPiHi / 2, 0.0);
  const Real quadrant = select(y > x, coefficients::kHalfPiHi - octant, octant);
  return times_sign(select(z.re < 0.0, 2 * coefficients::kHalfPiHi - quadrant, quadrant), z.im);
}

LASTBIT_END_LANES
