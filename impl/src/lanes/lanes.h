// The types that every formula is written in:
//
//   Real     kLanes doubles    Bits         kLanes 64-bit words    Mask         kLanes booleans
//   Single   kLanes floats     SingleBits   kLanes 32-bit words    SingleMask   likewise
//
// A translation unit picks one implementation with a LASTBIT_LANES_* macro, and gets plain doubles
// otherwise. Code between LASTBIT_BEGIN_LANES and LASTBIT_END_LANES lands in that implementation's
// own namespace and is compiled for its instruction set; everything else in the unit stays
// portable, so the linker can never pick an AVX copy of a shared function. Include nothing between
// the two.
//
// Every operation is correctly rounded or exact, so all implementations give the same bits.
#pragma once

#if defined(LASTBIT_LANES_AVX2) || defined(LASTBIT_LANES_AVX512)
#include "lanes/highway.h"
#else
#include "lanes/scalar.h"
#endif

#include <limits>

LASTBIT_BEGIN_LANES

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kLargest = std::numeric_limits<double>::max();
inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
/// Adding this rounds to an integer and leaves that integer in the low bits.
inline constexpr double kIntegerShift = 0x1.8p52;

LASTBIT_INLINE Mask is_nan(Real x) { return !(x == x); }  // NOLINT(misc-redundant-expression)
LASTBIT_INLINE Mask is_finite(Real x) { return abs(x) < kInfinity; }

/// NaN becomes `low`.
LASTBIT_INLINE Real clamp(Real x, Real low, Real high) { return min(max(x, low), high); }

/// Elements and states are plain structs of Reals (or of Bits, which have the same size).
template <class Struct>
inline constexpr int kFields = sizeof(Struct) / sizeof(Real);  // NOLINT(bugprone-sizeof-*)

LASTBIT_INLINE Real negative_abs(Real x) { return from_bits(to_bits(x) | kSignBit); }

/// x, negated where the sign bit of `sign` is set.
LASTBIT_INLINE Real times_sign(Real x, Real sign) {
  return from_bits(to_bits(x) ^ (to_bits(sign) & kSignBit));
}

LASTBIT_END_LANES
