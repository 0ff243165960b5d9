// exp(x) for x < 256, at three precisions. Each returns exactly 1 at 0 and NaN for NaN. Unless it
// says otherwise, it returns 0 below a cut-off at which even 2^63 such terms vanish in its format.
#pragma once

#include "math/polynomial.h"

LASTBIT_BEGIN_LANES

/// Extended results are multiplied by 2^256, so that both halves stay normal down to the cut-off.
/// Many terms that are subnormal in float64 can then add up without losing their low bits.
inline constexpr int kExtendedExponent = 256;
inline constexpr double kExtendedUnit = 0x1p256;

inline constexpr int kNarrowCutoff = -200;
/// For a result that is yet to be multiplied by one or two float32 numbers.
inline constexpr int kDeepCutoff = -450;
inline constexpr double kExtendedCutoff = -800;

/// x = k log(2) + r with |r| < 0.3467, leaving out k times the low part of log(2).
struct ExpReduction {
  Real k;
  /// Exact, since the FMA cancels to fewer than 53 bits.
  Real r;
  /// 2^(k + kExponent), valid above the cut-off.
  Real power;
};

template <int kExponent>
LASTBIT_INLINE ExpReduction reduce_exp(Real x) {
  // Adding 1.5 * 2^52 rounds to an integer and leaves it, biased, in the low bits.
  constexpr double kShift = 0x1.8p52 + 1023 + kExponent;
  const Real shifted = fma(x, 1 / coefficients::kLn2Hi, kShift);
  const Real k = shifted - kShift;
  return {k, fnma(k, coefficients::kLn2Hi, x), from_bits(to_bits(shifted) << 52)};
}

/// Relative error below 2^-34.
template <int kCutoff = kNarrowCutoff>
LASTBIT_INLINE Real exp_coarse(Real x) {
  const ExpReduction parts = reduce_exp<0>(x);
  const Real value = fma(horner<coefficients::kExpCoarse>(parts.r), parts.r, 1.0);
  return select(x < double{kCutoff}, 0.0, value * parts.power);
}

/// As exp_coarse() with that polynomial, or with kExpPlain to a relative 2^-51 + 2^-54.7 |x|. It
/// takes fewer steps, by staying at exp(kCutoff) in place of 0. A NaN must stem from a narrow
/// format, whose low bits are 0.
template <const auto& kPolynomial, int kCutoff = kNarrowCutoff>
LASTBIT_INLINE Real exp_floored(Real x) {
  const Real floored = max(double{kCutoff}, x);
  const Real shifted = fma(floored, 1 / coefficients::kLn2Hi, kIntegerShift);
  const Real r = fnma(shifted - kIntegerShift, coefficients::kLn2Hi, floored);
  return from_bits(to_bits(fma(horner<kPolynomial>(r), r, 1.0)) + (to_bits(shifted) << 52));
}

/// exp(x) = 2^k (even + odd) / (even - odd), to a relative 2^-33, for a formula that divides
/// anyway. It too stays at exp(kCutoff).
struct ExpQuotient {
  Real numerator;
  Real denominator;
};

template <int kCutoff>
LASTBIT_INLINE ExpQuotient exp_quotient(Real x) {
  const Real floored = max(double{kCutoff}, x);
  const Real shifted = fma(floored, 1 / coefficients::kLn2Hi, kIntegerShift);
  const Real r = fnma(shifted - kIntegerShift, coefficients::kLn2Hi, floored);
  const Real even = fma(r, r, coefficients::kExpEven);
  const Real slope = horner<coefficients::kExpOdd>(even);
  return {from_bits(to_bits(fma(r, slope, even)) + (to_bits(shifted) << 52)), fnma(r, slope, even)};
}

/// Relative error below 2^-52 min(1, 2 |x|). That it shrinks with x lets a scan multiply any number
/// of factors close to 1 without drifting.
template <int kCutoff = kNarrowCutoff>
LASTBIT_INLINE Twofold exp_fine(Real x) {
  const ExpReduction parts = reduce_exp<0>(x);
  const Real r = fnma(parts.k, coefficients::kLn2Lo, parts.r);
  const Twofold value = horner_step(1.0, r, horner_step(1.0, r, horner<coefficients::kExpFine>(r)));
  return select(x < double{kCutoff}, Twofold{0.0, 0.0}, scaled(value, parts.power));
}

/// exp(x) = 2^k exp(r), and exp(r.hi) = 1 + r.hi * slope. Valid for |x| < 2800.
struct ExpSeries {
  ExpReduction parts;
  Twofold r;
  Twofold slope;

  static LASTBIT_INLINE ExpSeries of(Twofold x) {
    const ExpReduction parts = reduce_exp<kExtendedExponent>(x.hi);
    // The correction is below 2^-41, so an inexact sum here costs at most 2^-94.
    const Twofold r = fast_two_sum(parts.r, fnma(parts.k, coefficients::kLn2Lo, x.lo));
    // Only this polynomial's rounding remains: 2^-56 |r|^3 < 2^-60.
    const Real cubic = horner<coefficients::kExpExtended>(r.hi);
    return {parts, r, horner_step(1.0, r.hi, horner_step(0.5, r.hi, cubic))};
  }

  /// exp(r). Relative error below 2^-59, and it too shrinks with x.
  [[nodiscard]] LASTBIT_INLINE Twofold value() const {
    const Twofold sum = horner_step(1.0, r.hi, slope);
    return {sum.hi, fma(sum.hi, r.lo, sum.lo)};
  }
};

/// As exp_extended() in fewer steps, to a relative 2^-55.3.
LASTBIT_INLINE Twofold exp_loose(Twofold x) {
  const ExpReduction parts = reduce_exp<kExtendedExponent>(x.hi);
  const Twofold slope = horner_step(1.0, parts.r, horner<coefficients::kExpFine>(parts.r));
  const Twofold value = horner_step(1.0, parts.r, slope);
  const Real low = fma(value.hi, fnma(parts.k, coefficients::kLn2Lo, x.lo), value.lo);
  return select(x.hi < kExtendedCutoff, Twofold{0.0, 0.0},
                scaled(Twofold{value.hi, low}, parts.power));
}

/// kExtendedUnit * exp(x).
LASTBIT_INLINE Twofold exp_extended(Twofold x) {
  const ExpSeries series = ExpSeries::of(x);
  return select(x.hi < kExtendedCutoff, Twofold{0.0, 0.0},
                scaled(series.value(), series.parts.power));
}

LASTBIT_END_LANES
