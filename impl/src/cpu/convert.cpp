// Compiled once for each target.
#include "cpu/convert.h"

#include <algorithm>

#include "lanes/stored.h"

LASTBIT_BEGIN_LANES
namespace {

template <class From, class To>
void convert_items(const From* from, To* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    if constexpr (sizeof(From) + sizeof(To) == sizeof(float) + sizeof(double)) {
      store(load(from + i), to + i);
    } else if constexpr (std::is_same_v<From, double>) {
      store(to_single(rounded_to_odd(load(from + i))), to + i);
    } else if constexpr (std::is_same_v<To, double>) {
      store(to_real(load_single(from + i)), to + i);
    } else {
      store(load_single(from + i), to + i);
    }
  }
}

void with_stored_type(DType dtype, const auto& body) {
  if (dtype == DType::float16) return body(Float16Code());
  if (dtype == DType::bfloat16) return body(BFloat16Code());
  if (dtype == DType::float32) return body(0.0F);
  body(0.0);
}

void convert(DType from_dtype, const void* from, DType to_dtype, void* to, std::int64_t count) {
  with_stored_type(from_dtype, [&]<class From>(From) {
    with_stored_type(to_dtype, [&]<class To>(To) {
      if constexpr (sizeof(From) != sizeof(To)) {
        convert_items(static_cast<const From*>(from), static_cast<To*>(to), count);
      }
    });
  });
}

template <class Item, int kSquares, bool kToTile>
void transpose_runs(const cpu::Transposition& items) {
  constexpr int kSide = kSquareSide<Item>;
  constexpr int kSteps = kSide * kSquares;
  constexpr std::int64_t kSize = sizeof(Item);
  // Copies, since the stores below could alias `items`.
  std::byte* const base = items.base;
  const Offsets* const offsets = items.starts;
  const std::int64_t stride = items.stride;
  const int operand = items.operand;
  std::byte* const tile = items.tile;
  const int lanes = items.lanes;
  const int steps = items.steps;
  const std::int64_t pitch = items.width * kSize;
  // The last square in each direction may overlap the one before.
  for (int next = 0; next < lanes; next += kSide) {
    const int lane = std::min(next, lanes - kSide);
    std::byte* starts[kSide];
    for (int i = 0; i < kSide; ++i) {
      starts[i] = base + (offsets != nullptr ? offsets[lane + i][operand] : (lane + i) * stride);
    }
    for (int ahead = 0; ahead < steps; ahead += kSteps) {
      const int step = std::min(ahead, steps - kSteps);
      const auto in_run = [&](int i) LASTBIT_LAMBDA { return starts[i] + step * kSize; };
      const auto in_tile = [&](int i)
                               LASTBIT_LAMBDA { return tile + (step + i) * pitch + lane * kSize; };
      transpose_squares<Item, kSquares, kToTile>(in_run, in_tile);
    }
  }
}

template <class Item, int kSquares = kMostSquares>
void transpose_runs(const cpu::Transposition& items) {
  if constexpr (kSquares > 1) {
    if (items.steps < kSquares * kSquareSide<Item>)
      return transpose_runs<Item, kSquares / 2>(items);
  }
  items.is_to_tile ? transpose_runs<Item, kSquares, true>(items)
                   : transpose_runs<Item, kSquares, false>(items);
}

void transpose(const cpu::Transposition& items) {
  if (items.size == 2) return transpose_runs<std::uint16_t>(items);
  items.size == 4 ? transpose_runs<std::uint32_t>(items) : transpose_runs<std::uint64_t>(items);
}

}  // namespace
LASTBIT_END_LANES

namespace lastbit::cpu {

template <>
const Converter& converter<Target::LASTBIT_TARGET>() {
  static constexpr Converter kConverter{LASTBIT_TARGET::convert, LASTBIT_TARGET::transpose};
  return kConverter;
}

}  // namespace lastbit::cpu
