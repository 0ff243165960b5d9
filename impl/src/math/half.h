// Conversion between doubles and the 16-bit formats. Results are rounded once, to nearest even;
// going through float32 would round twice.
#pragma once

#include <bit>

#include "lanes/lanes.h"

LASTBIT_BEGIN_LANES

template <int kFractionBits>
struct HalfFormat {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kDropped = 52 - kFractionBits;
  static constexpr std::uint64_t kInfinityCode = std::uint64_t{2 * kBias + 1} << kFractionBits;
  static constexpr std::uint64_t kDoubleExponent = 0x7ff0'0000'0000'0000;
  static constexpr std::uint64_t kRebias = std::uint64_t{1023 - kBias} << 52;
  static constexpr double kLeastNormal = std::bit_cast<double>(kRebias + (std::uint64_t{1} << 52));
  /// The power of two that the code of infinity would stand for.
  static constexpr double kOverflow = std::bit_cast<double>(kRebias + (kInfinityCode << kDropped));

  static LASTBIT_INLINE Real decode(Bits code) {
    const Bits bits = ((code & 0x7fff) << kDropped) + kRebias;
    const Real normal = from_bits(bits);
    // A subnormal code was read with a leading 1 and half its weight; both are undone exactly.
    const Real finite = min(normal, fms(normal, 2.0, kLeastNormal));
    const Real magnitude = select(normal < kOverflow, finite, from_bits(bits | kDoubleExponent));
    return from_bits(to_bits(magnitude) | ((code >> 15) << 63));
  }

  /// Every NaN becomes the quiet NaN with no payload.
  static LASTBIT_INLINE Bits encode(Real x) {
    const Real magnitude = select(is_nan(x), 1.5 * kOverflow, min(abs(x), kOverflow));
    const Bits binade = to_bits(max(magnitude, kLeastNormal)) & kDoubleExponent;
    // This sum's last place is the format's, so the addition rounds and its low bits count ULPs.
    const Bits shift = binade + (std::uint64_t{kDropped} << 52);
    const Bits significand = to_bits(magnitude + from_bits(shift)) - shift;
    const Bits code = ((binade - to_bits(kLeastNormal)) >> kDropped) + significand;
    return code | ((to_bits(x) >> 63) << 15);
  }
};

using Float16 = HalfFormat<10>;
using BFloat16 = HalfFormat<7>;

LASTBIT_END_LANES
