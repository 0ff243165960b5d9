// Writes any finite angle as a multiple of pi/2 plus a remainder with 70 correct bits.
// No double is closer than 2^-62 to a nonzero multiple, which sets the widths below.
#pragma once

#include <bit>

#include "math/polynomial.h"

LASTBIT_BEGIN_LANES

/// The angle over pi/2, modulo 4: a whole number, and a fraction of at most 1/2 in three pieces.
struct QuarterTurns {
  double whole;
  double fraction[3];
};

/// Payne and Hanek's method, for x >= 1. Digits of 2/pi that only add whole turns are skipped,
/// and the next 192 leave an error below 2^-126.
LASTBIT_INLINE QuarterTurns quarter_turns(double x) {
  __extension__ using Wide = unsigned __int128;
  __extension__ using SignedWide = __int128;
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t significand = (bits & 0x000f'ffff'ffff'ffff) | 0x0010'0000'0000'0000;
  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1075;

  static constexpr auto kDigits = coefficients::kTwoOverPi;
  const int first_digit = exponent + 62;
  std::uint64_t window[3];
  for (int i = 0; i < 3; ++i) {
    const int word = first_digit / 64 + i;
    const Wide pair = (Wide{kDigits[word]} << 64) | kDigits[word + 1];
    window[i] = static_cast<std::uint64_t>(pair >> (64 - first_digit % 64));
  }
  // Fixed point with 126 fractional bits; overflow discards the whole turns.
  Wide turns = (Wide{significand * window[0]} << 64) + Wide{significand} * window[1] +
               ((Wide{significand} * window[2]) >> 64);

  const auto fraction = static_cast<SignedWide>(turns << 2);
  constexpr std::int64_t kPiece = (std::int64_t{1} << 43) - 1;
  return {static_cast<double>(static_cast<int>((turns + (Wide{1} << 125)) >> 126)),
          {static_cast<double>(static_cast<std::int64_t>(fraction >> 86)) * 0x1p-42,
           static_cast<double>(static_cast<std::int64_t>(fraction >> 43) & kPiece) * 0x1p-85,
           static_cast<double>(static_cast<std::int64_t>(fraction) & kPiece) * 0x1p-128}};
}

struct ReducedAngle {
  /// kIntegerShift plus the multiple, of which only the low two bits matter.
  Real quadrant;
  Twofold remainder;
};

/// Up to here three doubles of pi/2 leave an error below 2^-130.
inline constexpr double kLargeAngle = 0x1p30;

LASTBIT_INLINE ReducedAngle reduce_small_angle(Real x) {
  const Real quadrant = fma(x, 1 / coefficients::kHalfPiHi, kIntegerShift);
  const Real k = quadrant - kIntegerShift;
  const Twofold rest =
      two_product(k, -coefficients::kHalfPiLo) + fnma(k, coefficients::kHalfPiHi, x);
  return {quadrant, two_sum(rest.hi, fnma(k, coefficients::kHalfPiTail, rest.lo))};
}

/// Lane by lane, and meaningful only for those from kLargeAngle up.
LASTBIT_OUTLINE ReducedAngle reduce_large_angle(const Real& x) {
  double angle[kLanes];
  double whole[kLanes];
  double piece[3][kLanes];
  store(max(abs(x), kLargeAngle), angle);
  for (int lane = 0; lane < kLanes; ++lane) {
    const QuarterTurns turns = quarter_turns(angle[lane]);
    whole[lane] = turns.whole;
    for (int i = 0; i < 3; ++i) piece[i][lane] = turns.fraction[i];
  }
  const Twofold fraction = normalised(two_sum(load(piece[0]), load(piece[1])) + load(piece[2]));
  const Twofold remainder = fraction * Twofold{coefficients::kHalfPiHi, coefficients::kHalfPiLo};
  return {kIntegerShift + times_sign(load(whole), x), times_sign(remainder, x)};
}

LASTBIT_INLINE ReducedAngle reduce_angle(Real x) {
  const ReducedAngle small = reduce_small_angle(x);
  const Mask is_large = abs(x) > kLargeAngle;
  if (!any(is_large)) return small;
  const ReducedAngle large = reduce_large_angle(x);
  return {select(is_large, large.quadrant, small.quadrant),
          select(is_large, large.remainder, small.remainder)};
}

LASTBIT_END_LANES
