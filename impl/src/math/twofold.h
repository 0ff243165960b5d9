// Numbers held as the unevaluated sum of two doubles, good to about 2^-104.
#pragma once

#include "lanes/lanes.h"

LASTBIT_BEGIN_LANES

struct Twofold {
  Real hi;
  Real lo;
};

/// a + b exactly.
LASTBIT_INLINE Twofold two_sum(Real a, Real b) {
  const Real hi = a + b;
  const Real b_taken = hi - a;
  return {hi, (a - (hi - b_taken)) + (b - b_taken)};
}

/// a + b, exactly if |a| >= |b| and otherwise to 2^-53 |b|.
LASTBIT_INLINE Twofold fast_two_sum(Real a, Real b) {
  const Real hi = a + b;
  return {hi, b - (hi - a)};
}

/// a * b exactly, unless the low part underflows.
LASTBIT_INLINE Twofold two_product(Real a, Real b) {
  const Real hi = a * b;
  return {hi, fms(a, b, hi)};
}

/// Moves what it can from lo to hi. Sums and products leave this to their callers.
LASTBIT_INLINE Twofold normalised(Twofold x) { return fast_two_sum(x.hi, x.lo); }

/// As normalised(), but safe where hi has cancelled or is not finite. A zero keeps its sign.
LASTBIT_INLINE Twofold compacted(Twofold x) {
  const Mask has_low = is_finite(x.lo) && !(x.lo == 0.0);
  const Twofold sum = two_sum(x.hi, x.lo);
  return {select(has_low, sum.hi, x.hi), select(has_low, sum.lo, 0.0)};
}

LASTBIT_INLINE Twofold operator-(Twofold x) { return {-x.hi, -x.lo}; }

/// hi is the plain sum of the high parts, so it carries infinities as a double would.
LASTBIT_INLINE Twofold operator+(Twofold a, Twofold b) {
  const Twofold sum = two_sum(a.hi, b.hi);
  return {sum.hi, sum.lo + (a.lo + b.lo)};
}

LASTBIT_INLINE Twofold operator+(Twofold a, Real b) {
  const Twofold sum = two_sum(a.hi, b);
  return {sum.hi, sum.lo + a.lo};
}

LASTBIT_INLINE Twofold operator-(Twofold a, Twofold b) { return a + -b; }

LASTBIT_INLINE Twofold operator*(Twofold a, Twofold b) {
  const Twofold product = two_product(a.hi, b.hi);
  return {product.hi, fma(a.hi, b.lo, fma(a.lo, b.hi, product.lo))};
}

LASTBIT_INLINE Twofold operator*(Twofold a, Real b) {
  const Twofold product = two_product(a.hi, b);
  return {product.hi, fma(a.lo, b, product.lo)};
}

/// The divisor must be normalised.
LASTBIT_INLINE Twofold operator/(Twofold a, Twofold b) {
  const Real reciprocal = 1.0 / b.hi;
  const Real hi = a.hi * reciprocal;
  return {hi, fnma(hi, b.lo, fnma(hi, b.hi, a.hi) + a.lo) * reciprocal};
}

// What follows exists for Real too, so that one formula serves both precisions.

/// Multiplies by a power of two, which is exact unless it underflows.
LASTBIT_INLINE Twofold scaled(Twofold x, Real power) { return {x.hi * power, x.lo * power}; }
LASTBIT_INLINE Real scaled(Real x, Real power) { return x * power; }

LASTBIT_INLINE Twofold times_sign(Twofold x, Real sign) {
  return {times_sign(x.hi, sign), times_sign(x.lo, sign)};
}

LASTBIT_INLINE Twofold abs(Twofold x) { return times_sign(x, x.hi); }

LASTBIT_INLINE Twofold select(Mask mask, Twofold yes, Twofold no) {
  return {select(mask, yes.hi, no.hi), select(mask, yes.lo, no.lo)};
}

LASTBIT_INLINE Twofold fma(Twofold a, Twofold b, Twofold c) { return a * b + c; }

LASTBIT_INLINE Twofold add_where(Mask mask, Twofold sum, Twofold term) {
  return sum + select(mask, term, Twofold{0.0, 0.0});
}

LASTBIT_INLINE Twofold add_where(Mask mask, Twofold sum, Real term) {
  return sum + select(mask, term, 0.0);
}

LASTBIT_INLINE Real normalised(Real x) { return x; }

LASTBIT_INLINE Real leading(Twofold x) { return x.hi; }
LASTBIT_INLINE Real leading(Real x) { return x; }

/// The nearest double. An infinite hi leaves NaN in lo, which is then ignored.
LASTBIT_INLINE Real rounded(Twofold x) { return select(is_finite(x.lo), x.hi + x.lo, x.hi); }
LASTBIT_INLINE Real rounded(Real x) { return x; }

/// x as a Real or a Twofold.
template <class Number>
LASTBIT_INLINE Number exactly(Real x) {
  if constexpr (sizeof(Number) == sizeof(Real)) {
    return x;
  } else {
    return {x, 0.0};
  }
}

LASTBIT_END_LANES
