// The precisions in which ops are instantiated. A formula takes one as its parameter A and uses:
//
//   A::Log       a number on the scale of the inputs: exp's argument, log1p's result
//   A::Weight    a result of exp, or a sum of them, multiplied by A::kUnit
//   A::faint_exp  exp, which below its cut-off may stay at a value that vanishes in the format
//
// All inputs arrive as doubles, so the 16- and 32-bit formats share their code.
#pragma once

#include "math/exp.h"
#include "math/log.h"

LASTBIT_BEGIN_LANES

/// About 33 bits: enough for 0.51 ULP in float32 where nothing cancels, which needs 30.7.
struct Coarse {
  using Log = Real;
  using Weight = Real;
  static constexpr double kUnit = 1;
  static constexpr bool kIsWide = false;

  static LASTBIT_INLINE Log difference(Real a, Real b) { return a - b; }
  static LASTBIT_INLINE Log product(Real a, Real b) { return a * b; }
  static LASTBIT_INLINE Weight exp(Log x) { return exp_coarse(x); }
  static LASTBIT_INLINE Weight faint_exp(Log x) { return exp_floored<coefficients::kExpCoarse>(x); }
  static LASTBIT_INLINE Log log1p(Weight x) { return log1p_fine(x); }
  static LASTBIT_INLINE Log log1p_of_fraction(Weight x) { return log1p_coarse(x); }
};

/// About 49 bits, for float32 results that cancel: the contract then allows 2^-45 of the scale.
/// Weights are twofold so that the length of a row does not add to the error.
struct Fine {
  using Log = Real;
  using Weight = Twofold;
  static constexpr double kUnit = 1;
  static constexpr bool kIsWide = false;

  static LASTBIT_INLINE Log difference(Real a, Real b) { return a - b; }
  static LASTBIT_INLINE Weight exp(Log x) { return exp_fine(x); }
  static LASTBIT_INLINE Weight faint_exp(Log x) { return exp(x); }
  static LASTBIT_INLINE Log log1p(Weight x) { return log1p_fine(x.hi + x.lo); }
};

/// As Fine in plain doubles, for sums that are at most 100 additions deep. In units of 2^-53, those
/// cost 100, a difference of up to 128 costs 64, exp 45 and log1p 8, of the 256 that are allowed.
struct Plain {
  using Log = Real;
  using Weight = Real;
  static constexpr double kUnit = 1;
  static constexpr bool kIsWide = false;

  static LASTBIT_INLINE Log difference(Real a, Real b) { return a - b; }
  static LASTBIT_INLINE Weight faint_exp(Log x) { return exp_floored<coefficients::kExpPlain>(x); }
  static LASTBIT_INLINE Log log1p(Weight x) { return log1p_fine(x); }
};

/// About 58 bits, for float64: 1 ULP needs 54, and results that cancel need 56.
struct Extended {
  using Log = Twofold;
  using Weight = Twofold;
  static constexpr double kUnit = kExtendedUnit;
  static constexpr bool kIsWide = true;

  static LASTBIT_INLINE Log difference(Real a, Real b) { return two_sum(a, -b); }
  static LASTBIT_INLINE Log product(Real a, Real b) { return two_product(a, b); }
  static LASTBIT_INLINE Weight exp(Log x) { return exp_extended(x); }
  static LASTBIT_INLINE Weight faint_exp(Log x) { return exp(x); }
  static LASTBIT_INLINE Log log1p(Weight x) {
    return log_extended(1.0, scaled(normalised(x), 1 / kUnit));
  }
  static LASTBIT_INLINE Log log1p_of_fraction(Weight x) { return log1p(x); }
};

/// For float64 where nothing cancels. Two exponentials then cost at most 0.41 ULP.
struct Loose : Extended {
  static LASTBIT_INLINE Weight faint_exp(Log x) { return exp_loose(x); }
};

/// exp(-|a - b|), and 1 for equal infinities.
template <class A>
LASTBIT_INLINE typename A::Weight exp_of_gap(Real a, Real b) {
  // With a NaN on either side, one of the two is NaN.
  const auto gap = A::difference(min(a, b), max(b, a));
  return A::exp(select(a == b, exactly<typename A::Log>(0.0), gap));
}

LASTBIT_END_LANES
