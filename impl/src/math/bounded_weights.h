// The arithmetics of the derivatives' quick forms, which keep no exponent of their own. They
// decline the rows that would need one, by way of a NaN or an infinity. Each has
//
//   Number, kUnit           a number to compute with, and a factor that keeps it from underflowing
//   weight(x, peak)         exp(x - peak), times kUnit and a factor near 1 that the row shares
//   difference(g, centre)   of two gradients, and number(g) of one
//   holds(peak)             whether the weights are right for this peak
//   result(Number)          without its two factors of kUnit
#pragma once

#include "math/exp.h"

LASTBIT_BEGIN_LANES

/// For formats of up to 32 bits, where 2^-45 of the scale is 256 roundings. Two shallow sums take
/// 166 of them, and two weights 12. Rounding x - peak could take 128, so x is reduced as it is.
struct ShallowWeights {
  using Value = Real;
  using Number = Real;
  static constexpr bool kIsWide = false;
  static constexpr double kUnit = 1;

  static LASTBIT_INLINE Number number(Real g) { return g; }
  static LASTBIT_INLINE Number difference(Real g, Real centre) { return g - centre; }
  static LASTBIT_INLINE Mask holds(Real peak) { return abs(peak) < 0x1p24; }
  static LASTBIT_INLINE Real result(Number x) { return x; }

  /// It stays at exp(-300), which no gradient brings back into range. A NaN's low bits are 0.
  static LASTBIT_INLINE Number weight(Real x, Real peak) {
    const Real shift =
        (kIntegerShift - fma(peak, 1 / coefficients::kLn2Hi, kIntegerShift)) + kIntegerShift;
    const Real floored = max(peak - 300.0, x);
    const Real shifted = fma(floored, 1 / coefficients::kLn2Hi, shift);
    const Real k = shifted - shift;
    const Real r = fnma(k, coefficients::kLn2Lo, fnma(k, coefficients::kLn2Hi, floored));
    return from_bits(to_bits(fma(horner<coefficients::kExpPlain>(r), r, 1.0)) +
                     (to_bits(shifted) << 52));
  }
};

/// For float64. Weights are good to 2^-59, and are 0 below 2^-1154. That is negligible as long as
/// the gradients are below 2^32.
struct TwofoldWeights {
  using Value = Real;
  using Number = Twofold;
  static constexpr bool kIsWide = true;
  static constexpr double kUnit = kExtendedUnit;

  static LASTBIT_INLINE Number number(Real g) { return {bounded(g), 0.0}; }
  static LASTBIT_INLINE Number difference(Real g, Real centre) {
    return two_sum(bounded(g), -centre);
  }
  static LASTBIT_INLINE Mask holds(Real peak) { return is_finite(peak); }
  static LASTBIT_INLINE Number weight(Real x, Real peak) { return exp_extended(two_sum(x, -peak)); }

  /// A subnormal result is rounded twice, for at most 0.75 ULP.
  static LASTBIT_INLINE Real result(Number x) { return (x.hi + x.lo) * (1 / (kUnit * kUnit)); }

 private:
  static LASTBIT_INLINE Real bounded(Real g) { return select(abs(g) < 0x1p32, g, kNaN); }
};

LASTBIT_END_LANES
