// Horner's rule over the arrays of coefficients.h.
#pragma once

#include <cstddef>

#include "math/coefficients.h"
#include "math/twofold.h"

LASTBIT_BEGIN_LANES

namespace coefficients = lastbit::coefficients;

/// c[kFirst] + c[kFirst + 1] x + ...
template <const auto& kCoefficients, std::size_t kFirst = 0, class Number>
LASTBIT_INLINE Number horner(Number x) {
  constexpr auto kCoefficient = kCoefficients[kFirst];
  if constexpr (kFirst + 1 == kCoefficients.size()) {
    return kCoefficient;
  } else {
    return fma(horner<kCoefficients, kFirst + 1>(x), x, Number(kCoefficient));
  }
}

/// c + x p, keeping the rounding error. The sum must lie within a factor of 2 of c, which makes
/// c - hi exact.
LASTBIT_INLINE Twofold horner_step(Real c, Real x, Real p) {
  const Real hi = fma(x, p, c);
  return {hi, fma(x, p, c - hi)};
}

LASTBIT_INLINE Twofold horner_step(Real c, Real x, Twofold p) {
  const Twofold sum = horner_step(c, x, p.hi);
  return {sum.hi, fma(x, p.lo, sum.lo)};
}

LASTBIT_INLINE Twofold horner_step(Real c, Twofold x, Twofold p) {
  const Twofold sum = horner_step(c, x.hi, p);
  return {sum.hi, fma(x.lo, p.hi, sum.lo)};
}

/// 1 + w (c[0] + c[1] w + ...). The last two steps are compensated, so the rounding error is that
/// of the rest, about 2^-53 |c[1]| w^2.
template <const auto& kCoefficients>
LASTBIT_INLINE Twofold one_plus_series(Twofold w) {
  constexpr double kFirst = kCoefficients[0];
  const Real rest = horner<kCoefficients, 1>(w.hi);
  Twofold inner = horner_step(kFirst, w.hi, rest);
  inner.lo = fma(w.lo, rest, inner.lo);
  return horner_step(1.0, w, inner);
}

LASTBIT_INLINE Twofold squared(Twofold x) {
  const Twofold square = two_product(x.hi, x.hi);
  return {square.hi, fma(x.hi + x.hi, x.lo, square.lo)};
}

LASTBIT_END_LANES
