#pragma once

#include <cstddef>
#include <cstdint>

#include "core/nest.h"
#include "lastbit/dtype.h"
#include "lastbit/runtime.h"

namespace lastbit::cpu {

/// Tiles are a multiple of this many lanes wide on every target, which fixes the order of sums.
inline constexpr int kStrip = 32;

/// Moves `steps` items of `size` bytes from each of `lanes` contiguous runs to a tile of `width`
/// lanes, or back. Both `steps` and `lanes` items fill at least 16 bytes.
struct Transposition {
  std::int64_t size;
  bool is_to_tile;
  /// Run i starts at base + starts[i][operand].
  std::byte* base;
  const Offsets* starts;
  int operand;
  int lanes;
  int steps;
  std::byte* tile;
  int width;
};

/// Converts packed real elements to and from doubles. Counts are multiples of kStrip. Narrowing
/// rounds once, and gives every NaN the same bits.
struct Converter {
  void (*widen)(DType dtype, const std::byte* from, std::int64_t count, double* to);
  void (*narrow)(DType dtype, const double* from, std::int64_t count, std::byte* to);
  void (*transpose)(const Transposition& items);
};

template <Target kTarget>
const Converter& converter();

}  // namespace lastbit::cpu
