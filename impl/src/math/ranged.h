// Twofold numbers with an exponent of their own, so that nothing overflows or underflows on the way
// to a float64 result. Infinities, NaN and the signs of zeros pass through the mantissa's high part
// as they would through a double.
#pragma once

#include "math/exp.h"
#include "math/phasor.h"

LASTBIT_BEGIN_LANES

/// mantissa * 2^exponent. The mantissa starts near 1, and no operation brings it back there. So a
/// sum is accurate relative to its largest term, and only a few factors may be multiplied.
template <class Mantissa>
struct Ranged {
  Mantissa mantissa;
  Real exponent;
};

using RangedReal = Ranged<Twofold>;
using RangedComplex = Ranged<Phasor>;

/// The exponent of a zero, which any other outweighs in a sum.
inline constexpr double kVanished = -0x1p60;

/// For a whole k from -1022 to 1023.
LASTBIT_INLINE Real power_of_two(Real k) {
  return from_bits(to_bits(k + (kIntegerShift + 1023)) << 52);
}

/// floor(log2 |x|), held within [-1022, 1022].
LASTBIT_INLINE Real octave(Real x) {
  constexpr std::uint64_t kTwoTo52 = 0x4330'0000'0000'0000;
  const Bits field = to_bits(clamp(abs(x), 0x1p-1022, 0x1p1022)) >> 52;
  return from_bits(field | kTwoTo52) - (0x1p52 + 1023);
}

/// x * 2^exponent, where `size` is about |x|, and 0 only if x is.
template <class Mantissa>
LASTBIT_INLINE Ranged<Mantissa> ranged(Mantissa x, Real size, Real exponent) {
  const Real k = octave(size);
  return {scaled(x, power_of_two(-k)), select(size == 0.0, kVanished, k + exponent)};
}

LASTBIT_INLINE RangedReal ranged(Real x) { return ranged(Twofold{x, 0.0}, x, 0.0); }

LASTBIT_INLINE RangedReal ranged(Twofold x, Real exponent = 0.0) {
  const Twofold tight = compacted(x);
  return ranged(tight, tight.hi, exponent);
}

/// The same number, with its mantissa near 1 again.
LASTBIT_INLINE RangedReal rescaled(RangedReal x) { return ranged(x.mantissa, x.exponent); }

template <class Mantissa>
LASTBIT_INLINE Ranged<Mantissa> select(Mask mask, Ranged<Mantissa> yes, Ranged<Mantissa> no) {
  return {select(mask, yes.mantissa, no.mantissa), select(mask, yes.exponent, no.exponent)};
}

template <class Mantissa>
LASTBIT_INLINE Ranged<Mantissa> operator+(Ranged<Mantissa> a, Ranged<Mantissa> b) {
  // A term is scaled down no further than this, so that an infinite one is never multiplied by 0.
  constexpr double kNegligible = -600;
  const Real top = max(a.exponent, b.exponent);
  return {scaled(a.mantissa, power_of_two(max(a.exponent - top, kNegligible))) +
              scaled(b.mantissa, power_of_two(max(b.exponent - top, kNegligible))),
          top};
}

LASTBIT_INLINE RangedReal operator-(RangedReal x) { return {-x.mantissa, x.exponent}; }
LASTBIT_INLINE RangedReal operator-(RangedReal a, RangedReal b) { return a + -b; }

template <class First, class Second>
LASTBIT_INLINE Ranged<First> operator*(Ranged<First> a, Ranged<Second> b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}

/// The divisor's mantissa must be normalised.
LASTBIT_INLINE RangedReal operator/(RangedReal a, RangedReal b) {
  return {a.mantissa / b.mantissa, a.exponent - b.exponent};
}

LASTBIT_INLINE Real leading(RangedReal x) { return x.mantissa.hi; }
LASTBIT_INLINE Real leading(RangedComplex z) { return z.mantissa.re.hi; }

/// A subnormal result is rounded twice, for at most 0.75 ULP.
LASTBIT_INLINE Real rounded(RangedReal x) {
  const Real value = compacted(x.mantissa).hi;
  const Real own = octave(value);
  const Real total = x.exponent + own;
  const Real last = clamp(total, -1022.0, 1023.0);
  return value * power_of_two(-own) * power_of_two(clamp(total - last, -60.0, 2.0)) *
         power_of_two(last);
}

LASTBIT_INLINE Complex rounded(RangedComplex z) {
  return {rounded(RangedReal{z.mantissa.re, z.exponent}),
          rounded(RangedReal{z.mantissa.im, z.exponent})};
}

/// exp(x) for x < 2600, to a relative 2^-59. It is never 0: below -2600 it stays at 2^-3751, which
/// no two factors of float64 can bring back into range. The mantissa is below 1, so that repeated
/// factors cannot make another's overflow.
LASTBIT_INLINE RangedReal exp_ranged(Twofold x) {
  constexpr double kFloor = -2600;
  const ExpSeries series = ExpSeries::of(select(x.hi < kFloor, Twofold{kFloor, 0.0}, x));
  return {scaled(series.value(), 0.5), series.parts.k + 1.0};
}

LASTBIT_END_LANES
