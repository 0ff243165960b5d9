// Complex numbers in twofold precision, and conversion between them and angles.
#pragma once

#include "math/angle_reduction.h"

LASTBIT_BEGIN_LANES

/// A complex element as it is stored.
struct Complex {
  Real re;
  Real im;
};

struct Phasor {
  Twofold re;
  Twofold im;
};

LASTBIT_INLINE Phasor operator+(Phasor a, Phasor b) { return {a.re + b.re, a.im + b.im}; }
LASTBIT_INLINE Phasor operator*(Phasor a, Twofold b) { return {a.re * b, a.im * b}; }
LASTBIT_INLINE Phasor operator*(Phasor a, Phasor b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
LASTBIT_INLINE Phasor conj(Phasor z) { return {z.re, -z.im}; }
LASTBIT_INLINE Phasor normalised(Phasor z) { return {normalised(z.re), normalised(z.im)}; }

LASTBIT_INLINE Phasor scaled(Phasor z, Real power) {
  return {scaled(z.re, power), scaled(z.im, power)};
}

LASTBIT_INLINE Phasor select(Mask mask, Phasor yes, Phasor no) {
  return {select(mask, yes.re, no.re), select(mask, yes.im, no.im)};
}

LASTBIT_INLINE Twofold dot(Phasor a, Phasor b) { return a.re * b.re + a.im * b.im; }

/// exp(i angle) for any finite angle, each part with a relative error below 2^-58.
LASTBIT_INLINE Phasor unit_phasor(Real angle) {
  const ReducedAngle reduced = reduce_angle(angle);
  const Twofold square = squared(reduced.remainder);
  const Twofold sine = reduced.remainder * one_plus_series<coefficients::kSin>(square);
  const Twofold cosine = one_plus_series<coefficients::kCos>(square);

  const Bits quadrant = to_bits(reduced.quadrant);
  const Mask odd = has_bits(quadrant, 1);
  return {times_sign(select(odd, sine, cosine), from_bits((quadrant + 1) << 62)),
          times_sign(select(odd, cosine, sine), from_bits(quadrant << 62))};
}

inline constexpr double kTanEighthPi = 0.41421356237309503;

/// The angle of a normalised z in [-pi, pi], with a relative error below 2^-59; 0 for z = 0.
LASTBIT_INLINE Twofold phase(Phasor z) {
  const Twofold x = abs(z.re);
  const Twofold y = abs(z.im);
  const Mask steep = y.hi > x.hi;
  const Twofold small = select(steep, x, y);
  Twofold large = select(steep, y, x);
  large.hi = max(0x1p-1000, large.hi);

  // atan(s / l) = pi/4 + atan((s - l) / (s + l)) keeps the series' argument below tan(pi/8).
  const Mask diagonal = small.hi > large.hi * kTanEighthPi;
  const Twofold ratio =
      select(diagonal, small - large, small) / select(diagonal, small + large, large);
  const Twofold series = ratio * one_plus_series<coefficients::kAtan>(squared(ratio));

  // Reflect about the diagonal, then about the imaginary axis, counting in units of pi/2.
  const Mask leftward = z.re.hi < 0.0;
  Real base = select(diagonal, 0.5, 0.0);
  base = select(steep, 1.0 - base, base);
  base = select(leftward, 2.0 - base, base);
  const Real direction = select(steep, -1.0, 1.0) * select(leftward, -1.0, 1.0);
  // kHalfPiHi ends in three zero bits, so its product with the base is exact.
  const Twofold offset{base * coefficients::kHalfPiHi, base * coefficients::kHalfPiLo};
  return times_sign(offset + times_sign(series, direction), z.im.hi);
}

LASTBIT_END_LANES
