// The operations of scalar.h on Highway vectors. Only this folder speaks Highway's vector API.
//
// A Real is four vectors. The formulas are long chains of dependent operations, too long for the
// processor to overlap one loop iteration with the next; four chains side by side fill its units.
// A Single has the same lanes in two vectors.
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

#include <algorithm>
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
using Floats = hn::ScalableTag<float>;
using FloatWords = hn::RebindToUnsigned<Floats>;
/// As many floats as Doubles has lanes.
using FewFloats = hn::Rebind<float, Doubles>;

inline constexpr int kVectorLanes = HWY_LANES(double);
inline constexpr int kLanes = 4 * kVectorLanes;

template <class Tag>
struct alignas(HWY_MAX_BYTES) Bundle {
  static constexpr int kParts = kLanes / HWY_LANES(hn::TFromD<Tag>);

  Bundle() = default;
  /// Implicit, so that formulas can use constants as they would with scalars.
  LASTBIT_INLINE Bundle(hn::TFromD<Tag> value) {
#pragma GCC unroll 4
    for (auto& part : vector) part = hn::Set(Tag(), value);
  }

  hn::Vec<Tag> vector[kParts];
};

template <class Tag>
struct MaskBundle {
  static constexpr int kParts = Bundle<Tag>::kParts;

  hn::Mask<Tag> vector[kParts];
};

using Real = Bundle<Doubles>;
using Bits = Bundle<Words>;
using Mask = MaskBundle<Doubles>;
using Single = Bundle<Floats>;
using SingleBits = Bundle<FloatWords>;
using SingleMask = MaskBundle<Floats>;

#ifdef LASTBIT_LANES_AVX512
template <class Flags, class Vector>
LASTBIT_INLINE Vector blend(Flags mask, Vector yes, Vector no) {
  return hn::IfThenElse(mask, yes, no);
}

template <class Flags, class Vector>
LASTBIT_INLINE Vector masked_add(Flags mask, Vector sum, Vector term) {
  return hn::IfThenElse(mask, hn::Add(sum, term), sum);
}
#else
// GCC tests the mask again before each blend. These are no slower, and fold to one for a side of 0.
template <class Flags, class Vector>
LASTBIT_INLINE Vector blend(Flags mask, Vector yes, Vector no) {
  const hn::DFromV<Vector> tag;
  const hn::RebindToUnsigned<decltype(tag)> integers;
  const auto words = hn::BitCast(integers, hn::VecFromMask(tag, mask));
  return hn::BitCast(tag, hn::Or(hn::And(words, hn::BitCast(integers, yes)),
                                 hn::And(hn::Not(words), hn::BitCast(integers, no))));
}

template <class Flags, class Vector>
LASTBIT_INLINE Vector masked_add(Flags mask, Vector sum, Vector term) {
  return hn::Add(sum, blend(mask, term, hn::Zero(hn::DFromV<Vector>())));
}
#endif

// Builds a bundle from an expression in `part`, the index of a vector.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LASTBIT_EACH_PART(Bundle, expression)                                 \
  Bundle result;                                                              \
  _Pragma("GCC unroll 4") for (int part = 0; part < Bundle::kParts; ++part) { \
    result.vector[part] = expression;                                         \
  }                                                                           \
  return result

#define LASTBIT_BINARY(Result, function, Argument, highway)                 \
  LASTBIT_INLINE Result function(const Argument& a, const Argument& b) {    \
    LASTBIT_EACH_PART(Result, hn::highway(a.vector[part], b.vector[part])); \
  }

#define LASTBIT_TERNARY(Number, function, First, on_vectors)                               \
  LASTBIT_INLINE Number function(const First& a, const Number& b, const Number& c) {       \
    LASTBIT_EACH_PART(Number, on_vectors(a.vector[part], b.vector[part], c.vector[part])); \
  }

// What doubles and floats both have. On x86, min and max treat ties and NaN as scalar.h does.
#define LASTBIT_ARITHMETIC(Number, Flags, Integers)                        \
  LASTBIT_BINARY(Number, operator+, Number, Add)                           \
  LASTBIT_BINARY(Number, operator-, Number, Sub)                           \
  LASTBIT_BINARY(Number, operator*, Number, Mul)                           \
  LASTBIT_BINARY(Number, min, Number, Min)                                 \
  LASTBIT_BINARY(Number, max, Number, Max)                                 \
  LASTBIT_BINARY(Flags, operator==, Number, Eq)                            \
  LASTBIT_BINARY(Flags, operator<, Number, Lt)                             \
  LASTBIT_BINARY(Integers, operator+, Integers, Add)                       \
  LASTBIT_TERNARY(Number, fma, Number, hn::MulAdd)                         \
  LASTBIT_TERNARY(Number, fnma, Number, hn::NegMulAdd)                     \
  LASTBIT_TERNARY(Number, select, Flags, blend)                            \
  LASTBIT_TERNARY(Number, add_where, Flags, masked_add)                    \
  LASTBIT_INLINE Flags operator!(const Flags& x) {                         \
    LASTBIT_EACH_PART(Flags, hn::Not(x.vector[part]));                     \
  }                                                                        \
  LASTBIT_INLINE Integers operator<<(const Integers& x, int count) {       \
    LASTBIT_EACH_PART(Integers, hn::ShiftLeftSame(x.vector[part], count)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

LASTBIT_ARITHMETIC(Real, Mask, Bits)
LASTBIT_ARITHMETIC(Single, SingleMask, SingleBits)
LASTBIT_BINARY(Real, operator/, Real, Div)
LASTBIT_BINARY(Mask, operator>, Real, Gt)
LASTBIT_BINARY(Mask, operator&&, Mask, And)
LASTBIT_BINARY(Mask, operator||, Mask, Or)
LASTBIT_BINARY(Bits, operator-, Bits, Sub)
LASTBIT_BINARY(Bits, operator&, Bits, And)
LASTBIT_BINARY(Bits, operator|, Bits, Or)
LASTBIT_BINARY(Bits, operator^, Bits, Xor)
LASTBIT_TERNARY(Real, fms, Real, hn::MulSub)

LASTBIT_INLINE Real operator-(const Real& x) { LASTBIT_EACH_PART(Real, hn::Neg(x.vector[part])); }
LASTBIT_INLINE Real abs(const Real& x) { LASTBIT_EACH_PART(Real, hn::Abs(x.vector[part])); }
LASTBIT_INLINE Real sqrt(const Real& x) { LASTBIT_EACH_PART(Real, hn::Sqrt(x.vector[part])); }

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

LASTBIT_INLINE bool any(const SingleMask& mask) {
  return !hn::AllFalse(Floats(), hn::Or(mask.vector[0], mask.vector[1]));
}

LASTBIT_INLINE bool all(const SingleMask& mask) {
  return hn::AllTrue(Floats(), hn::And(mask.vector[0], mask.vector[1]));
}

LASTBIT_INLINE Real to_real(const Single& x) {
  LASTBIT_EACH_PART(
      Real,
      hn::PromoteTo(Doubles(), part % 2 == 0 ? hn::LowerHalf(FewFloats(), x.vector[part / 2])
                                             : hn::UpperHalf(FewFloats(), x.vector[part / 2])));
}

LASTBIT_INLINE Single to_single(const Real& x) {
  LASTBIT_EACH_PART(Single, hn::Combine(Floats(), hn::DemoteTo(FewFloats(), x.vector[2 * part + 1]),
                                        hn::DemoteTo(FewFloats(), x.vector[2 * part])));
}

LASTBIT_INLINE SingleBits to_bits(const Single& x) {
  LASTBIT_EACH_PART(SingleBits, hn::BitCast(FloatWords(), x.vector[part]));
}

LASTBIT_INLINE Single from_bits(const SingleBits& bits) {
  LASTBIT_EACH_PART(Single, hn::BitCast(Floats(), bits.vector[part]));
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
                    hn::PromoteTo(Doubles(), hn::LoadU(FewFloats(), from + part * kVectorLanes)));
}

LASTBIT_INLINE Single load_single(const float* from) {
  LASTBIT_EACH_PART(Single, hn::LoadU(Floats(), from + part * kLanes / 2));
}

LASTBIT_INLINE void store(const Single& x, float* to) {
  hn::StoreU(x.vector[0], Floats(), to);
  hn::StoreU(x.vector[1], Floats(), to + kLanes / 2);
}

template <int kTotal, class Item>
LASTBIT_INLINE void copy_padded(const Item* from, int count, Item padding, Item* to) {
  const hn::ScalableTag<Item> tag;
  for (int first = 0; first < kTotal; first += HWY_LANES(Item)) {
    const auto is_present = hn::FirstN(tag, std::max(count - first, 0));
    const auto items = hn::MaskedLoad(is_present, tag, from + std::min(first, count));
    hn::StoreU(blend(is_present, items, hn::Set(tag, padding)), tag, to + first);
  }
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
    hn::StoreU(hn::DemoteTo(FewFloats(), x.vector[part]), FewFloats(), to + part * kVectorLanes);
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

LASTBIT_INLINE Real alternate_lanes(const Real& a, const Real& b, int distance) {
  if (distance >= kVectorLanes) {
    LASTBIT_EACH_PART(Real,
                      (part & (distance / kVectorLanes)) == 0 ? a.vector[part] : b.vector[part]);
  }
  const auto takes_b = hn::RebindMask(
      Doubles(),
      hn::TestBit(hn::Iota(Words(), 0), hn::Set(Words(), static_cast<unsigned>(distance))));
  LASTBIT_EACH_PART(Real, hn::IfThenElse(takes_b, b.vector[part], a.vector[part]));
}

template <class Item>
inline constexpr int kSquareSide = 16 / sizeof(Item);

inline constexpr int kMostSquares = HWY_MAX_BYTES / 16;

template <class Tag, class Step>
LASTBIT_INLINE hn::Vec<Tag> load_blocks(Tag tag, const Step& step, int first) {
  using Item = hn::TFromD<Tag>;
  if constexpr (hn::MaxLanes(Tag()) == kSquareSide<Item>) {
    return hn::LoadU(tag, reinterpret_cast<const Item*>(step(first)));
  } else {
    constexpr int kHalf = hn::MaxLanes(Tag()) / 2;
    return hn::Combine(tag, load_blocks(hn::Half<Tag>(), step, first + kHalf),
                       load_blocks(hn::Half<Tag>(), step, first));
  }
}

template <class Tag, class Step>
LASTBIT_INLINE void store_blocks(hn::Vec<Tag> blocks, Tag tag, const Step& step, int first) {
  using Item = hn::TFromD<Tag>;
  if constexpr (hn::MaxLanes(Tag()) == kSquareSide<Item>) {
    hn::StoreU(blocks, tag, reinterpret_cast<Item*>(step(first)));
  } else {
    constexpr int kHalf = hn::MaxLanes(Tag()) / 2;
    const hn::Half<Tag> half;
    store_blocks(hn::LowerHalf(half, blocks), half, step, first);
    store_blocks(hn::UpperHalf(half, blocks), half, step, first + kHalf);
  }
}

template <class Item, int kSquares, bool kToTile, class Run, class Step>
LASTBIT_INLINE void transpose_squares(const Run& run, const Step& step) {
  constexpr int kSide = kSquareSide<Item>;
  const hn::CappedTag<Item, kSide * kSquares> tag;
  hn::Vec<decltype(tag)> lines[kSide];
#pragma GCC unroll 8
  for (int i = 0; i < kSide; ++i) {
    lines[i] = !kToTile ? load_blocks(tag, step, i)
                        : hn::LoadU(tag, reinterpret_cast<const Item*>(run(i)));
  }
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
  for (int i = 0; i < kSide; ++i) {
    !kToTile ? hn::StoreU(lines[i], tag, reinterpret_cast<Item*>(run(i)))
             : store_blocks(lines[i], tag, step, i);
  }
}

#undef LASTBIT_ARITHMETIC
#undef LASTBIT_TERNARY
#undef LASTBIT_BINARY
#undef LASTBIT_EACH_PART

LASTBIT_END_LANES
