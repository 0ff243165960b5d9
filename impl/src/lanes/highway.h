// The operations of scalar.h on Highway vectors. Only this folder speaks Highway's vector API.
//
// A Real is four vectors. The formulas are long chains of dependent operations, too long for the
// processor to overlap one loop iteration with the next; four chains side by side fill its units.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#ifdef LASTBIT_LANES_AVX512
#define LASTBIT_TARGET avx512
#define HWY_BASELINE_TARGETS (HWY_AVX3 | HWY_SCALAR)
#else
#define LASTBIT_TARGET avx2
#define HWY_BASELINE_TARGETS (HWY_AVX2 | HWY_SCALAR)
#endif

#include <hwy/highway.h>

#include <cstdint>

static_assert(HWY_NATIVE_FMA, "the error bounds need a fused multiply-add");

// The pragmas come last because GCC 14 drops whatever follows a target pragma within a macro.
#define LASTBIT_BEGIN_LANES           \
  namespace lastbit::LASTBIT_TARGET { \
  HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR)
#define LASTBIT_END_LANES \
  }                       \
  HWY_POP_ATTRIBUTES
// LASTBIT_LAMBDA is for a lambda that handles lanes. Forced inlining triples the time to compile,
// and with the sanitizers' checks takes minutes a file.
#if HWY_IS_ASAN || defined(LASTBIT_UNTUNED)
#define LASTBIT_INLINE inline
#define LASTBIT_LAMBDA HWY_ATTR
#else
#define LASTBIT_INLINE HWY_INLINE
#define LASTBIT_LAMBDA HWY_ATTR __attribute__((always_inline))
#endif
#define LASTBIT_UNROLL
// For large functions off the hot path.
#define LASTBIT_OUTLINE HWY_NOINLINE inline

LASTBIT_BEGIN_LANES

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Words = hn::RebindToUnsigned<Doubles>;
using Floats = hn::Rebind<float, Doubles>;

inline constexpr int kVectorLanes = HWY_LANES(double);
inline constexpr int kLanes = 4 * kVectorLanes;

// Builds a bundle from an expression in `part`, the index of a vector.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LASTBIT_EACH_PART(Bundle, expression)                                                    \
  Bundle result;                                                                                 \
  _Pragma("GCC unroll 4") for (int part = 0; part < 4; ++part) result.vector[part] = expression; \
  return result

#define LASTBIT_BINARY(Result, function, Argument, highway)                 \
  LASTBIT_INLINE Result function(const Argument& a, const Argument& b) {    \
    LASTBIT_EACH_PART(Result, hn::highway(a.vector[part], b.vector[part])); \
  }

#define LASTBIT_TERNARY(function, First, highway)                                         \
  LASTBIT_INLINE Real function(const First& a, const Real& b, const Real& c) {            \
    LASTBIT_EACH_PART(Real, hn::highway(a.vector[part], b.vector[part], c.vector[part])); \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class Tag>
struct alignas(HWY_MAX_BYTES) Bundle {
  Bundle() = default;
  /// Implicit, so that formulas can use constants as they would with scalars.
  LASTBIT_INLINE Bundle(hn::TFromD<Tag> value)
      : vector{hn::Set(Tag(), value), hn::Set(Tag(), value), hn::Set(Tag(), value),
               hn::Set(Tag(), value)} {}

  hn::Vec<Tag> vector[4];
};

using Real = Bundle<Doubles>;
using Bits = Bundle<Words>;

struct Mask {
  hn::Mask<Doubles> vector[4];
};

LASTBIT_BINARY(Real, operator+, Real, Add)
LASTBIT_BINARY(Real, operator-, Real, Sub)
LASTBIT_BINARY(Real, operator*, Real, Mul)
LASTBIT_BINARY(Real, operator/, Real, Div)
// On x86 these treat ties and NaN as scalar.h does.
LASTBIT_BINARY(Real, min, Real, Min)
LASTBIT_BINARY(Real, max, Real, Max)
LASTBIT_BINARY(Mask, operator==, Real, Eq)
LASTBIT_BINARY(Mask, operator<, Real, Lt)
LASTBIT_BINARY(Mask, operator>, Real, Gt)
LASTBIT_BINARY(Mask, operator&&, Mask, And)
LASTBIT_BINARY(Mask, operator||, Mask, Or)
LASTBIT_BINARY(Bits, operator+, Bits, Add)
LASTBIT_BINARY(Bits, operator-, Bits, Sub)
LASTBIT_BINARY(Bits, operator&, Bits, And)
LASTBIT_BINARY(Bits, operator|, Bits, Or)
LASTBIT_BINARY(Bits, operator^, Bits, Xor)
LASTBIT_TERNARY(fma, Real, MulAdd)
LASTBIT_TERNARY(fms, Real, MulSub)
LASTBIT_TERNARY(fnma, Real, NegMulAdd)
#ifdef LASTBIT_LANES_AVX512
LASTBIT_TERNARY(select, Mask, IfThenElse)
#else
// GCC tests the mask again before each blend. These are no slower, and fold to one for a side of 0.
LASTBIT_INLINE hn::Vec<Doubles> blend(hn::Mask<Doubles> mask, hn::Vec<Doubles> yes,
                                      hn::Vec<Doubles> no) {
  const auto words = hn::BitCast(Words(), hn::VecFromMask(Doubles(), mask));
  return hn::BitCast(Doubles(), hn::Or(hn::And(words, hn::BitCast(Words(), yes)),
                                       hn::And(hn::Not(words), hn::BitCast(Words(), no))));
}

LASTBIT_INLINE Real select(const Mask& mask, const Real& yes, const Real& no) {
  LASTBIT_EACH_PART(Real, blend(mask.vector[part], yes.vector[part], no.vector[part]));
}
#endif

LASTBIT_INLINE Real operator-(const Real& x) { LASTBIT_EACH_PART(Real, hn::Neg(x.vector[part])); }
LASTBIT_INLINE Real abs(const Real& x) { LASTBIT_EACH_PART(Real, hn::Abs(x.vector[part])); }
LASTBIT_INLINE Real sqrt(const Real& x) { LASTBIT_EACH_PART(Real, hn::Sqrt(x.vector[part])); }
LASTBIT_INLINE Mask operator!(const Mask& x) { LASTBIT_EACH_PART(Mask, hn::Not(x.vector[part])); }

LASTBIT_INLINE Bits operator<<(const Bits& x, int count) {
  LASTBIT_EACH_PART(Bits, hn::ShiftLeftSame(x.vector[part], count));
}

LASTBIT_INLINE Bits operator>>(const Bits& x, int count) {
  LASTBIT_EACH_PART(Bits, hn::ShiftRightSame(x.vector[part], count));
}

LASTBIT_INLINE bool any(const Mask& mask) {
  return !hn::AllFalse(Doubles(), hn::Or(hn::Or(mask.vector[0], mask.vector[1]),
                                         hn::Or(mask.vector[2], mask.vector[3])));
}

LASTBIT_INLINE bool all(const Mask& mask) {
  return hn::AllTrue(Doubles(), hn::And(hn::And(mask.vector[0], mask.vector[1]),
                                        hn::And(mask.vector[2], mask.vector[3])));
}

LASTBIT_INLINE Bits to_bits(const Real& x) {
  LASTBIT_EACH_PART(Bits, hn::BitCast(Words(), x.vector[part]));
}

LASTBIT_INLINE Real from_bits(const Bits& bits) {
  LASTBIT_EACH_PART(Real, hn::BitCast(Doubles(), bits.vector[part]));
}

LASTBIT_INLINE Mask has_bits(const Bits& bits, std::uint64_t wanted) {
  const auto pattern = hn::Set(Words(), wanted);
  LASTBIT_EACH_PART(
      Mask, hn::RebindMask(Doubles(), hn::Eq(hn::And(bits.vector[part], pattern), pattern)));
}

LASTBIT_INLINE Real load(const double* from) {
  LASTBIT_EACH_PART(Real, hn::LoadU(Doubles(), from + part * kVectorLanes));
}

LASTBIT_INLINE Real load(const float* from) {
  LASTBIT_EACH_PART(Real,
                    hn::PromoteTo(Doubles(), hn::LoadU(Floats(), from + part * kVectorLanes)));
}

LASTBIT_INLINE void store(const Real& x, double* to) {
#pragma GCC unroll 4
  for (int part = 0; part < 4; ++part) {
    hn::StoreU(x.vector[part], Doubles(), to + part * kVectorLanes);
  }
}

LASTBIT_INLINE void store(const Real& x, float* to) {
#pragma GCC unroll 4
  for (int part = 0; part < 4; ++part) {
    hn::StoreU(hn::DemoteTo(Floats(), x.vector[part]), Floats(), to + part * kVectorLanes);
  }
}

LASTBIT_INLINE double first_lane(const Real& x) { return hn::GetLane(x.vector[0]); }

LASTBIT_INLINE Real exchange_lanes(const Real& x, int distance) {
  if (distance >= kVectorLanes) {
    LASTBIT_EACH_PART(Real, x.vector[part ^ (distance / kVectorLanes)]);
  }
  if (distance == 1) {
    LASTBIT_EACH_PART(Real, hn::Shuffle01(x.vector[part]));
  }
  if (distance == 2) {
    LASTBIT_EACH_PART(Real, hn::SwapAdjacentBlocks(x.vector[part]));
  }
  const auto partners = hn::IndicesFromVec(
      Doubles(), hn::Xor(hn::Iota(Words(), 0), hn::Set(Words(), static_cast<unsigned>(distance))));
  LASTBIT_EACH_PART(Real, hn::TableLookupLanes(x.vector[part], partners));
}

template <class Item>
inline constexpr int kSquareSide = 16 / sizeof(Item);

template <class Item, class From, class To>
LASTBIT_INLINE void transpose_square(const From& from, const To& to) {
  constexpr int kSide = kSquareSide<Item>;
  const hn::Full128<Item> tag;
  hn::Vec<decltype(tag)> lines[kSide];
#pragma GCC unroll 8
  for (int i = 0; i < kSide; ++i) lines[i] = hn::LoadU(tag, reinterpret_cast<const Item*>(from(i)));
#pragma GCC unroll 3
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<decltype(tag)> zipped[kSide];
#pragma GCC unroll 4
    for (int i = 0; i < kSide / 2; ++i) {
      zipped[2 * i] = hn::InterleaveLower(tag, lines[i], lines[i + kSide / 2]);
      zipped[2 * i + 1] = hn::InterleaveUpper(tag, lines[i], lines[i + kSide / 2]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kSide; ++i) lines[i] = zipped[i];
  }
#pragma GCC unroll 8
  for (int i = 0; i < kSide; ++i) hn::StoreU(lines[i], tag, reinterpret_cast<Item*>(to(i)));
}

#undef LASTBIT_TERNARY
#undef LASTBIT_BINARY
#undef LASTBIT_EACH_PART

LASTBIT_END_LANES
