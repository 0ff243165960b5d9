#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/nest.h"
#include "lastbit/dtype.h"
#include "lastbit/runtime.h"

namespace lastbit::cpu {

/// Tiles are a multiple of this many lanes wide on every target, which fixes the order of sums.
inline constexpr int kStrip = 32;
/// Items in one channel of a tile, which fits the first-level cache.
inline constexpr int kTile = 1024;

/// The engines read and write items, which are floats or doubles.
template <class Item>
inline constexpr DType kDTypeOf = std::is_same_v<Item, float> ? DType::float32 : DType::float64;

/// Moves `steps` items of `size` bytes from each of `lanes` contiguous runs to a tile of `width`
/// lanes, or back. Both `steps` and `lanes` items fill at least 16 bytes.
struct Transposition {
  std::int64_t size;
  bool is_to_tile;
  /// Run i starts at base + starts[i][operand], or at base + i * stride if `starts` is null.
  std::byte* base;
  const Offsets* starts;
  std::int64_t stride;
  int operand;
  int lanes;
  int steps;
  std::byte* tile;
  int width;
};

/// The loops of the gathering loaders that are compiled for each target.
struct Converter {
  /// Between contiguous items and a narrower real dtype, either way. The count is a multiple of
  /// kStrip. Narrowing rounds once, and expects only the NaN of store_result().
  void (*convert)(DType from_dtype, const void* from, DType to_dtype, void* to, std::int64_t count);
  void (*transpose)(const Transposition& items);
};

template <Target kTarget>
const Converter& converter();

}  // namespace lastbit::cpu
