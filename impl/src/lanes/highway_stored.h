// See stored.h, which includes this. The 16-bit formats pass through floats, and get the same bits
// as from math/half.h.
#pragma once

#include <algorithm>
#include <type_traits>

LASTBIT_BEGIN_LANES

/// A full vector of floats, which has twice the lanes of Doubles.
using FullFloats = hn::ScalableTag<float>;

template <class Tag>
LASTBIT_INLINE hn::Vec<Tag> load_exactly(Tag tag, const hn::TFromD<Tag>* from) {
  return hn::LoadU(tag, from);
}

template <class Tag>
LASTBIT_INLINE hn::Vec<Tag> load_exactly(Tag tag, const Float16Code* from) {
  const hn::Rebind<hwy::float16_t, Tag> halves;
  return hn::PromoteTo(tag, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
}

template <class Tag>
LASTBIT_INLINE hn::Vec<Tag> load_exactly(Tag tag, const BFloat16Code* from) {
  const hn::Rebind<hwy::bfloat16_t, Tag> halves;
  return hn::PromoteTo(tag, hn::LoadU(halves, reinterpret_cast<const hwy::bfloat16_t*>(from)));
}

template <class Code>
requires std::is_enum_v<Code> LASTBIT_INLINE Real load(const Code* from) {
  Real result;
#pragma GCC unroll 2
  for (int part = 0; part < 4; part += 2) {
    const auto pair = load_exactly(FullFloats(), from + part * kVectorLanes);
    result.vector[part] = hn::PromoteTo(Doubles(), hn::LowerHalf(Floats(), pair));
    result.vector[part + 1] = hn::PromoteTo(Doubles(), hn::UpperHalf(Floats(), pair));
  }
  return result;
}

/// A Real as floats, from which a 16-bit format is rounded.
struct FloatPair {
  using FloatWords = hn::RebindToUnsigned<FullFloats>;

  hn::Vec<FullFloats> low;
  hn::Vec<FullFloats> high;

  static LASTBIT_INLINE FloatPair nearest(const Real& x) {
    return {hn::Combine(FullFloats(), hn::DemoteTo(Floats(), x.vector[1]),
                        hn::DemoteTo(Floats(), x.vector[0])),
            hn::Combine(FullFloats(), hn::DemoteTo(Floats(), x.vector[3]),
                        hn::DemoteTo(Floats(), x.vector[2]))};
  }

  /// Rounding to odd at 16 bits lets the next rounding act as the only one. A float holds what is
  /// left, unless it is too small for either format anyway.
  static LASTBIT_INLINE FloatPair odd(const Real& x) {
    constexpr std::uint64_t kDropped = (std::uint64_t{1} << 37) - 1;
    const Bits bits = to_bits(x);
    return nearest(from_bits((bits | ((bits & kDropped) + kDropped)) & ~kDropped));
  }

  /// Whether any float has this value in these bits.
  [[nodiscard]] LASTBIT_INLINE bool has(std::uint32_t value, std::uint32_t bits) const {
    const FloatWords tag;
    const auto wanted = hn::Set(tag, value);
    return !hn::AllFalse(
        tag, hn::Or(hn::Eq(hn::And(hn::BitCast(tag, low), hn::Set(tag, bits)), wanted),
                    hn::Eq(hn::And(hn::BitCast(tag, high), hn::Set(tag, bits)), wanted)));
  }
};

// Rounding twice goes wrong only where the float is a tie of the format, which is rare.

LASTBIT_INLINE void store(const Real& x, Float16Code* to) {
  FloatPair floats = FloatPair::nearest(x);
  // A float that lies halfway between two float16 values, normal or subnormal, ends in 12 zero
  // bits.
  if (floats.has(0, 0xfff)) [[unlikely]] {
    floats = FloatPair::odd(x);
  }
  const hn::Rebind<hwy::float16_t, FullFloats> tag;
  auto* halves = reinterpret_cast<hwy::float16_t*>(to);
  hn::StoreU(hn::DemoteTo(tag, floats.low), tag, halves);
  hn::StoreU(hn::DemoteTo(tag, floats.high), tag, halves + kLanes / 2);
}

LASTBIT_INLINE void store(const Real& x, BFloat16Code* to) {
  const FloatPair::FloatWords words;
  FloatPair floats = FloatPair::nearest(x);
  auto low = hn::BitCast(words, floats.low);
  auto high = hn::BitCast(words, floats.high);
  if (floats.has(0x8000, 0xffff)) [[unlikely]] {
    floats = FloatPair::odd(x);
    low = hn::BitCast(words, floats.low);
    high = hn::BitCast(words, floats.high);
    // A true tie now goes to even.
    low = hn::Add(low, hn::And(hn::ShiftRight<16>(low), hn::Set(words, 1)));
    high = hn::Add(high, hn::And(hn::ShiftRight<16>(high), hn::Set(words, 1)));
  }
  const hn::Repartition<std::uint16_t, FullFloats> tag;
  const auto almost_half = hn::Set(words, 0x7fff);
  hn::StoreU(hn::ConcatOdd(tag, hn::BitCast(tag, hn::Add(high, almost_half)),
                           hn::BitCast(tag, hn::Add(low, almost_half))),
             tag, reinterpret_cast<std::uint16_t*>(to));
}

template <class Stored>
double largest(const Stored* elements, std::int64_t count) {
  using Number = std::conditional_t<std::is_same_v<Stored, double>, double, float>;
  const hn::ScalableTag<Number> tag;
  constexpr int kWidth = HWY_LANES(Number);
  constexpr int kChains = std::min(4, 32 / kWidth);
  hn::Vec<decltype(tag)> peaks[kChains];
  for (auto& peak : peaks) peak = hn::Set(tag, -std::numeric_limits<Number>::infinity());
  for (std::int64_t first = 0; first < count; first += kChains * kWidth) {
    const Stored* from = elements + std::min<std::int64_t>(first, count - kChains * kWidth);
#pragma GCC unroll 4
    for (int chain = 0; chain < kChains; ++chain) {
      peaks[chain] = hn::Max(load_exactly(tag, from + chain * kWidth), peaks[chain]);
    }
  }
  for (int chain = 1; chain < kChains; ++chain) peaks[0] = hn::Max(peaks[0], peaks[chain]);
  return hn::GetLane(hn::MaxOfLanes(tag, peaks[0])) + 0.0;
}

LASTBIT_END_LANES
