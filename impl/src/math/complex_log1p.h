// log(1 + z), with each part accurate relative to itself, and C's branch cut and special values.
#pragma once

#include "math/log.h"
#include "math/ranged.h"

LASTBIT_BEGIN_LANES

/// |1 + z|^2 - 1 = 2x + x^2 + y^2, for |x| and |y| below 2^60. Near the circle |1 + z| = 1 any
/// number of its bits can cancel, so the five doubles are first made into parts that do not overlap
/// (Shewchuk's expansion sum). They are scaled up, so that no square that matters underflows.
LASTBIT_OUTLINE RangedReal excess_over_unit_circle(Real x, Real y) {
  const Twofold xx = two_product(x * 0x1p400, x * 0x1p400);
  const Twofold yy = two_product(y * 0x1p400, y * 0x1p400);
  Real parts[] = {xx.lo, xx.hi, yy.lo, yy.hi, x * 0x1p801};
  LASTBIT_UNROLL
  for (int next = 2; next < 5; ++next) {
    LASTBIT_UNROLL
    for (int i = 0; i < next; ++i) {
      const Twofold sum = two_sum(parts[next], parts[i]);
      parts[next] = sum.hi;
      parts[i] = sum.lo;
    }
  }
  return ranged(two_sum(parts[1], parts[0]) + parts[2] + parts[3] + parts[4], -800.0);
}

/// log |1 + z| for finite z, where 1 + z = 2^octaves * moved.
LASTBIT_OUTLINE Real log_modulus_of_one_plus(Complex z, const Phasor& moved, Real octaves) {
  const RangedReal excess = excess_over_unit_circle(z.re, z.im);
  const Twofold plain =
      scaled(excess.mantissa, power_of_two(clamp(excess.exponent, -100.0, 200.0)));
  const Mask is_near = max(abs(z.re), abs(z.im)) < 0x1p60 && plain.hi > -0.5;
  const Twofold norm = normalised(dot(moved, moved));
  const Twofold log = log_extended(select(is_near, 1.0, 0.0), select(is_near, plain, norm),
                                   select(is_near, 0.0, 2.0 * octaves));
  const RangedReal twice = select(is_near && excess.exponent < -70.0, excess, RangedReal{log, 0.0});
  return select(norm.hi == 0.0, -kInfinity,
                rounded(RangedReal{twice.mantissa, twice.exponent - 1.0}));
}

LASTBIT_INLINE Complex complex_log1p(Complex z) {
  // With an infinite part, only the direction matters.
  const Mask is_wide = abs(z.re) == kInfinity;
  const Mask is_tall = abs(z.im) == kInfinity;
  const Mask is_infinite = is_wide || is_tall;
  const Twofold x = select(is_infinite, Twofold{select(is_wide, times_sign(1.0, z.re), 0.0), 0.0},
                           two_sum(1.0, z.re));
  const Real y = select(is_infinite, select(is_tall, 1.0, 0.0), abs(z.im));
  const Real octaves = octave(max(abs(x.hi), y));
  const Phasor moved = scaled(Phasor{x, {y, 0.0}}, power_of_two(-octaves));

  // A tiny angle is its tangent, which may be subnormal.
  const Real angle =
      select(y < x.hi * 0x1p-60, rounded(ranged(y) / ranged(x)), rounded(phase(moved)));
  const Mask has_nan = is_nan(z.re) || is_nan(z.im);
  const Real size =
      select(z.re == 0.0 && z.im == 0.0, z.re, log_modulus_of_one_plus(z, moved, octaves));
  return {select(is_infinite, kInfinity, select(has_nan, kNaN, size)),
          select(has_nan, kNaN, times_sign(abs(angle), z.im))};
}

LASTBIT_END_LANES
