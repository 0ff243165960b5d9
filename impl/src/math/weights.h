// The arithmetics in which the derivatives of sums of exponentials are instantiated. Each has
//
//   Value, Number                   an element as it is stored, and a number to compute with
//   number(Value), zero()
//   weight(x, anchor)               exp(x - anchor): 0 only for x = -inf, and NaN for x = +inf
//   decay(low, high)                the same for two finite real numbers
//   inverse(Number)                 of a sum of weights; NaN if all of them are 0
//   kAnchorStep                     see anchored_sums.h
//
// Sums are twofold, so that the length of a row does not add to the error.
#pragma once

#include "math/ranged.h"
#include "math/row_sums.h"

LASTBIT_BEGIN_LANES

LASTBIT_INLINE Real real_part(Real x) { return x; }
LASTBIT_INLINE Real real_part(Complex z) { return z.re; }
LASTBIT_INLINE Mask is_zero(Real x) { return x == 0.0; }
LASTBIT_INLINE Mask is_zero(Complex z) { return z.re == 0.0 && z.im == 0.0; }
LASTBIT_INLINE Twofold conj(Twofold x) { return x; }

template <class Mantissa>
LASTBIT_INLINE Ranged<Mantissa> conj(Ranged<Mantissa> z) {
  return {conj(z.mantissa), z.exponent};
}

/// For formats of up to 32 bits, whose products fit a double. Weights are good to 2^-51.
struct NarrowWeights {
  using Value = Real;
  using Number = Twofold;
  static constexpr bool kIsWide = false;
  static constexpr double kAnchorStep = 64;

  static LASTBIT_INLINE Number zero() { return {0.0, 0.0}; }
  static LASTBIT_INLINE Number number(Real x) { return {x, 0.0}; }
  static LASTBIT_INLINE Number difference(Real a, Real b) { return two_sum(a, -b); }
  static LASTBIT_INLINE Number inverse(Number sum) { return number(1.0) / normalised(sum); }

  static LASTBIT_INLINE Number decay(Real low, Real high) {
    constexpr double kFloor = kDeepCutoff;
    const Twofold exact = two_sum(low, -high);
    const Twofold gap = select(exact.hi < kFloor, Twofold{kFloor, 0.0}, exact);
    const Twofold value = exp_fine<kDeepCutoff>(gap.hi);
    return {value.hi, fma(value.hi, gap.lo, value.lo)};
  }

  static LASTBIT_INLINE Number weight(Real x, Real anchor) {
    return select(x == -kInfinity, zero(), decay(x, anchor));
  }
};

/// For float64. Weights are good to 2^-59.
struct WideWeights {
  using Value = Real;
  using Number = RangedReal;
  static constexpr bool kIsWide = true;
  static constexpr double kAnchorStep = 512;

  static LASTBIT_INLINE Number zero() { return {{0.0, 0.0}, kVanished}; }
  static LASTBIT_INLINE Number number(Real x) { return ranged(x); }
  static LASTBIT_OUTLINE Number difference(Real a, Real b) {
    return rescaled(ranged(a) - ranged(b));
  }

  static LASTBIT_INLINE Number inverse(Number sum) {
    return {NarrowWeights::inverse(sum.mantissa), -sum.exponent};
  }

  static LASTBIT_OUTLINE Number decay(Real low, Real high) {
    return exp_ranged(two_sum(low, -high));
  }

  static LASTBIT_INLINE Number weight(Real x, Real anchor) {
    return select(x == -kInfinity, zero(), decay(x, anchor));
  }
};

/// For both complex dtypes. A gradient that is not finite counts as NaN in both parts.
struct ComplexWeights {
  using Value = Complex;
  using Number = RangedComplex;
  static constexpr bool kIsWide = true;
  static constexpr double kAnchorStep = WideWeights::kAnchorStep;

  static LASTBIT_INLINE Number zero() { return {{{0.0, 0.0}, {0.0, 0.0}}, kVanished}; }
  static LASTBIT_INLINE RangedReal decay(Real low, Real high) {
    return WideWeights::decay(low, high);
  }

  static LASTBIT_INLINE Number number(Complex z) {
    const Real re = select(is_finite(z.re) && is_finite(z.im), z.re, kNaN);
    return ranged(Phasor{{re, 0.0}, {z.im, 0.0}}, max(abs(z.re), abs(z.im)), 0.0);
  }

  static LASTBIT_OUTLINE Number inverse(const Number& sum) {
    const Phasor z{compacted(sum.mantissa.re), compacted(sum.mantissa.im)};
    // A sum this far below its largest term is all rounding error, and must not be magnified.
    const Real least = select(sum.exponent < kVanished / 2, kNaN, 0x1p-126);
    const Twofold norm = normalised(dot(z, z));
    return {conj(z) * NarrowWeights::inverse(select(norm.hi > least, norm, Twofold{least, 0.0})),
            -sum.exponent};
  }

  static LASTBIT_OUTLINE Number weight(Complex z, Real anchor) {
    const Mask has_phase = is_finite(z.im);
    const Mask is_valid = has_phase || (z.re == -kInfinity && !is_nan(z.im));
    const RangedReal size = WideWeights::weight(select(is_valid, z.re, kNaN), anchor);
    return {unit_phasor(select(has_phase, z.im, 0.0)) * size.mantissa, size.exponent};
  }
};

/// An input, and the gradient or tangent that goes with it.
template <class A>
struct Perturbed {
  using Value = typename A::Value;
  static constexpr int kParts[] = {kFields<Value>, kFields<Value>};

  Value input;
  Value gradient;
};

/// The Element and padding that all the derivatives share.
template <class A>
struct Derivative {
  using Element = Perturbed<A>;
  static constexpr bool kIsWide = A::kIsWide;
  static constexpr double kPadding[kFields<Element>] = {-kInfinity};
};

/// The largest real part.
struct Peak : Maximum {
  template <class A>
  static LASTBIT_INLINE State push(State peak, const Perturbed<A>& x) {
    return max(real_part(x.input), peak);
  }
};

LASTBIT_END_LANES
