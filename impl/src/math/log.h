// log1p at three precisions, through log(1 + f) = 2 atanh(f / (2 + f)). NaN gives NaN.
#pragma once

#include "math/polynomial.h"

LASTBIT_BEGIN_LANES

/// Below this, log1p(x) is x to 2^-71.
inline constexpr double kLog1pIsIdentity = 0x1p-70;

/// The k that brings a positive normal x / 2^k into [sqrt(1/2), sqrt(2)).
struct LogReduction {
  Real k;
  /// 2^-k
  Real power;
};

LASTBIT_INLINE LogReduction reduce_log(Real x) {
  constexpr std::uint64_t kOne = 0x3ff0'0000'0000'0000;
  constexpr std::uint64_t kSqrtHalf = 0x3fe6'a09e'667f'3bcd;
  constexpr std::uint64_t kTwoTo52 = 0x4330'0000'0000'0000;
  const Bits biased = (to_bits(x) + (kOne - kSqrtHalf)) >> 52;
  return {from_bits(biased | kTwoTo52) - (0x1p52 + 1023), from_bits(2 * kOne - (biased << 52))};
}

/// log1p(x) for 0 <= x <= 1, which needs no reduction. Relative error below 2^-33.
LASTBIT_INLINE Real log1p_coarse(Real x) {
  const Real z = x / (2.0 + x);
  return z * horner<coefficients::kAtanhCoarse>(z * z);
}

/// log1p(x) for x below 2^1000, where x >= 0 or 1 + x is exact and positive. Relative error below
/// 2^-50.
LASTBIT_INLINE Real log1p_fine(Real x) {
  const LogReduction parts = reduce_log(1.0 + x);
  const Real f = fma(x, parts.power, parts.power - 1.0);
  const Real z = f / (2.0 + f);
  const Real w = z * z;
  const Real log_f = z * fma(w, horner<coefficients::kAtanhFine>(w), 2.0);
  return fma(parts.k, coefficients::kLn2Hi, log_f);
}

/// As log1p_fine(), to 2^-36.
LASTBIT_INLINE Real log1p_reduced(Real x) {
  const LogReduction parts = reduce_log(1.0 + x);
  const Real f = fma(x, parts.power, parts.power - 1.0);
  const Real z = f / (2.0 + f);
  return fma(z, horner<coefficients::kAtanhReduced>(z * z), parts.k * coefficients::kLn2Hi);
}

/// log(x) for a positive normal x. With kAtanhFine the relative error is below 2^-50, and with
/// kAtanhRough the absolute one below 2^-31.7.
template <const auto& kSeries>
LASTBIT_INLINE Real log_plain(Real x) {
  const LogReduction parts = reduce_log(x);
  const Real z = fms(x, parts.power, 1.0) / fma(x, parts.power, 1.0);
  const Real w = z * z;
  return fma(z, fma(w, horner<kSeries>(w), 2.0), parts.k * coefficients::kLn2Hi);
}

/// k log(2) + log(1 + f), for f from sqrt(1/2) - 1 to sqrt(2) - 1. The error is below 2^-57 of the
/// second term. The result is loose: its low part can be 2^-6 of the high one.
LASTBIT_INLINE Twofold log_from_parts(Real k, Twofold f) {
  const Real reciprocal = 1.0 / (f.hi + 2.0);
  const Real z = f.hi * reciprocal;
  // f - z (2 + f), in which f.hi - 2 z is exact.
  const Real remainder = fnma(z, f.lo, fnma(z, f.hi, fnma(z, 2.0, f.hi)) + f.lo);
  const Real w = z * z;
  // What z lacks counts times the slope of atanh, which is 1 + w to within 2^-10.
  const Real rest = fma(z * w, horner<coefficients::kAtanhExtended>(w),
                        fma(reciprocal, w, reciprocal) * remainder);
  const Twofold k_ln2 = two_product(k, coefficients::kLn2Hi);
  const Twofold sum = fast_two_sum(k_ln2.hi, z + z);
  return {sum.hi, fma(rest, 2.0, fma(k, coefficients::kLn2Lo, k_ln2.lo) + sum.lo)};
}

/// log(2^octaves x), loose, for a normalised x that is positive, normal and below 2^1000. The
/// absolute error is below 2^-58.5.
LASTBIT_INLINE Twofold log_loose(Twofold x, double octaves) {
  const LogReduction parts = reduce_log(x.hi);
  return log_from_parts(parts.k + octaves, {fms(x.hi, parts.power, 1.0), x.lo * parts.power});
}

/// log1p(x), loose, for a normalised x from 0 to 1. Relative error below 2^-57.
LASTBIT_INLINE Twofold log1p_loose(Twofold x) {
  const Real k = select(x.hi > 0.4142, 1.0, 0.0);
  const Real power = fnma(k, 0.5, 1.0);
  const Twofold f = fast_two_sum(power - 1.0, x.hi * power);
  // The division would cost a subnormal x its last bit.
  return select(x.hi < kLog1pIsIdentity, x, log_from_parts(k, {f.hi, fma(x.lo, power, f.lo)}));
}

/// log(2^octaves (one + x)), where `one` is 0 or 1, the sum is normal, positive and below 2^1000,
/// and x is normalised. With one = 1 the sum must exceed 1/4, and `octaves` be 0. Relative error
/// below 2^-59, or 2^-58 once x passes 2^53.
LASTBIT_INLINE Twofold log_extended(Real one, Twofold x, Real octaves = 0.0) {
  const LogReduction parts = reduce_log(one + x.hi);
  // The offset is exact up to k = 53. Beyond that it is off by 2^-54 in a result above 36.
  const Twofold f = scaled(x, parts.power) + fms(one, parts.power, 1.0);
  const Twofold two_plus_f = fast_two_sum(2.0, f.hi);
  const Twofold z = f / Twofold{two_plus_f.hi, two_plus_f.lo + f.lo};
  const Twofold half_log = z * one_plus_series<coefficients::kAtanhExtended>(squared(z));
  // k log(2) is either 0 or at least twice the rest.
  const Real k = parts.k + octaves;
  const Twofold k_ln2 = two_product(k, coefficients::kLn2Hi);
  const Twofold sum = fast_two_sum(k_ln2.hi, half_log.hi + half_log.hi);
  const Real low = fma(half_log.lo, 2.0, fma(k, coefficients::kLn2Lo, k_ln2.lo)) + sum.lo;
  // The division by 2 + f would cost a subnormal x its last bit.
  return select(abs(x.hi) < one * kLog1pIsIdentity, x, Twofold{sum.hi, low});
}

LASTBIT_END_LANES
