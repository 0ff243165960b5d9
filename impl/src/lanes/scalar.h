// One lane of plain doubles, on the CPU or in a CUDA thread. This file also defines what each lane
// operation means.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>

#define LASTBIT_BEGIN_LANES namespace lastbit::LASTBIT_TARGET {
#define LASTBIT_END_LANES }

#ifdef __CUDACC__
#define LASTBIT_TARGET gpu
#define LASTBIT_INLINE __device__ __forceinline__
// An array stays in a GPU's registers only if the loops that index it are unrolled.
#define LASTBIT_UNROLL _Pragma("unroll")
#define LASTBIT_KEEP_LOOP _Pragma("unroll 1")
#else
#define LASTBIT_TARGET scalar
#define LASTBIT_INLINE inline
#define LASTBIT_UNROLL
#define LASTBIT_KEEP_LOOP
#endif
#define LASTBIT_OUTLINE LASTBIT_INLINE
#define LASTBIT_LAMBDA

LASTBIT_BEGIN_LANES

inline constexpr int kLanes = 1;

using Real = double;
using Bits = std::uint64_t;
using Mask = bool;
using Single = float;
using SingleBits = std::uint32_t;
using SingleMask = bool;

LASTBIT_INLINE Real fma(Real a, Real b, Real c) { return std::fma(a, b, c); }
/// a * b - c, rounded once.
LASTBIT_INLINE Real fms(Real a, Real b, Real c) { return std::fma(a, b, -c); }
/// c - a * b, rounded once.
LASTBIT_INLINE Real fnma(Real a, Real b, Real c) { return std::fma(-a, b, c); }
LASTBIT_INLINE Real abs(Real x) { return std::fabs(x); }
LASTBIT_INLINE Real sqrt(Real x) { return std::sqrt(x); }

/// min and max return b when the two are equal or either is NaN.
LASTBIT_INLINE Real min(Real a, Real b) { return a < b ? a : b; }
LASTBIT_INLINE Real max(Real a, Real b) { return a > b ? a : b; }

LASTBIT_INLINE Real select(Mask mask, Real yes, Real no) { return mask ? yes : no; }
/// The sum, plus the term where the mask is set. The sum must not be -0.
LASTBIT_INLINE Real add_where(Mask mask, Real sum, Real term) { return mask ? sum + term : sum; }
LASTBIT_INLINE bool any(Mask mask) { return mask; }
LASTBIT_INLINE bool all(Mask mask) { return mask; }

LASTBIT_INLINE Bits to_bits(Real x) { return std::bit_cast<Bits>(x); }
LASTBIT_INLINE Real from_bits(Bits bits) { return std::bit_cast<Real>(bits); }

// Only arguments that are all floats take these, and nothing is converted to suit them.
template <class T>
concept IsSingle = std::is_same_v<T, Single>;

template <IsSingle T>
LASTBIT_INLINE T fma(T a, T b, T c) {
  return std::fma(a, b, c);
}
template <IsSingle T>
LASTBIT_INLINE T fnma(T a, T b, T c) {
  return std::fma(-a, b, c);
}
template <IsSingle T>
LASTBIT_INLINE T min(T a, T b) {
  return a < b ? a : b;
}
template <IsSingle T>
LASTBIT_INLINE T max(T a, T b) {
  return a > b ? a : b;
}
template <IsSingle T>
LASTBIT_INLINE T select(Mask mask, T yes, T no) {
  return mask ? yes : no;
}
template <IsSingle T>
LASTBIT_INLINE T add_where(Mask mask, T sum, T term) {
  return mask ? sum + term : sum;
}
template <IsSingle T>
LASTBIT_INLINE SingleBits to_bits(T x) {
  return std::bit_cast<SingleBits>(x);
}
template <std::same_as<SingleBits> T>
LASTBIT_INLINE Single from_bits(T bits) {
  return std::bit_cast<Single>(bits);
}

LASTBIT_INLINE Real to_real(Single x) { return x; }
LASTBIT_INLINE Single to_single(Real x) { return static_cast<Single>(x); }

/// Whether all of `wanted` are set.
LASTBIT_INLINE Mask has_bits(Bits bits, std::uint64_t wanted) { return (bits & wanted) == wanted; }

/// Loads and stores need no alignment.
template <class Stored>
LASTBIT_INLINE Stored read_bytes(const Stored* from) {
  Stored value;
  std::memcpy(&value, static_cast<const void*>(from), sizeof value);
  return value;
}

template <class Stored>
LASTBIT_INLINE void write_bytes(Stored value, Stored* to) {
  std::memcpy(static_cast<void*>(to), &value, sizeof value);
}

LASTBIT_INLINE Real load(const double* from) { return read_bytes(from); }
LASTBIT_INLINE Real load(const float* from) { return read_bytes(from); }
LASTBIT_INLINE void store(Real x, double* to) { write_bytes(x, to); }
LASTBIT_INLINE void store(Real x, float* to) { write_bytes(static_cast<float>(x), to); }

LASTBIT_INLINE Single load_single(const float* from) { return read_bytes(from); }

template <IsSingle T>
LASTBIT_INLINE void store(T x, float* to) {
  write_bytes(x, to);
}

/// Writes kTotal items, a multiple of kLanes, of which only the first `count` are read.
template <int kTotal, class Item>
LASTBIT_INLINE void copy_padded(const Item* from, int count, Item padding, Item* to) {
  for (int i = 0; i < kTotal; ++i) to[i] = i < count ? read_bytes(from + i) : padding;
}

LASTBIT_INLINE double first_lane(Real x) { return x; }

/// Lane i of the result is lane i ^ distance, for a power of two below kLanes.
LASTBIT_INLINE Real exchange_lanes(Real x, int /*distance*/) { return x; }

/// Lane i is that of b if i & distance, and otherwise that of a.
LASTBIT_INLINE Real alternate_lanes(Real a, Real /*b*/, int /*distance*/) { return a; }

/// The side of a square that transpose_squares() takes. It is at most 16 bytes.
template <class Item>
inline constexpr int kSquareSide = 1;

inline constexpr int kMostSquares = 1;

/// Moves squares of items to a tile or from it. They lie end to end along the runs, so that a cache
/// line there is visited once. Run i starts at run(i), and step i of all of them at step(i).
template <class Item, int kSquares, bool kToTile, class Run, class Step>
LASTBIT_INLINE void transpose_squares(const Run& run, const Step& step) {
  std::memcpy(kToTile ? step(0) : run(0), kToTile ? run(0) : step(0), sizeof(Item));
}

LASTBIT_END_LANES
