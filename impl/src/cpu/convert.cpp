// Compiled once for each target.
#include "cpu/convert.h"

#include <algorithm>

#include "lanes/stored.h"

LASTBIT_BEGIN_LANES
namespace {

template <class Stored>
void widen_from(const std::byte* from, std::int64_t count, double* to) {
  const auto* elements = reinterpret_cast<const Stored*>(from);
  for (std::int64_t i = 0; i < count; i += kLanes) store(load(elements + i), to + i);
}

template <class Stored>
void narrow_to(const double* from, std::int64_t count, std::byte* to) {
  auto* elements = reinterpret_cast<Stored*>(to);
  for (std::int64_t i = 0; i < count; i += kLanes) store_result(load(from + i), elements + i);
}

void widen(DType dtype, const std::byte* from, std::int64_t count, double* to) {
  if (dtype == DType::float64) return widen_from<double>(from, count, to);
  with_narrow_type(dtype, [&]<class Stored>(Stored) { widen_from<Stored>(from, count, to); });
}

void narrow(DType dtype, const double* from, std::int64_t count, std::byte* to) {
  if (dtype == DType::float64) return narrow_to<double>(from, count, to);
  with_narrow_type(dtype, [&]<class Stored>(Stored) { narrow_to<Stored>(from, count, to); });
}

template <class Item, bool kToTile>
void transpose_runs(const cpu::Transposition& items) {
  constexpr int kSide = kSquareSide<Item>;
  constexpr std::int64_t kSize = sizeof(Item);
  // Copies, since the stores below could alias `items`.
  std::byte* const base = items.base;
  const Offsets* const offsets = items.starts;
  const int operand = items.operand;
  std::byte* const tile = items.tile;
  const int lanes = items.lanes;
  const int steps = items.steps;
  const std::int64_t pitch = items.width * kSize;
  // The last square in each direction may overlap the one before.
  for (int next = 0; next < lanes; next += kSide) {
    const int lane = std::min(next, lanes - kSide);
    std::byte* starts[kSide];
    for (int i = 0; i < kSide; ++i) starts[i] = base + offsets[lane + i][operand];
    for (int ahead = 0; ahead < steps; ahead += kSide) {
      const int step = std::min(ahead, steps - kSide);
      const auto in_run = [&](int i) LASTBIT_LAMBDA { return starts[i] + step * kSize; };
      const auto in_tile = [&](int i)
                               LASTBIT_LAMBDA { return tile + (step + i) * pitch + lane * kSize; };
      if constexpr (kToTile) {
        transpose_square<Item>(in_run, in_tile);
      } else {
        transpose_square<Item>(in_tile, in_run);
      }
    }
  }
}

template <class Item>
void transpose_runs(const cpu::Transposition& items) {
  items.is_to_tile ? transpose_runs<Item, true>(items) : transpose_runs<Item, false>(items);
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
  static constexpr Converter kConverter{LASTBIT_TARGET::widen, LASTBIT_TARGET::narrow,
                                        LASTBIT_TARGET::transpose};
  return kConverter;
}

}  // namespace lastbit::cpu
