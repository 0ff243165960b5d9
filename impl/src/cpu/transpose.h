// Moves items between runs that each lie side by side in memory and the lanes of a tile.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace lastbit::cpu {

/// A square of items, 16 bytes to a side. Every processor that we build for has such vectors.
template <class Item>
class Square {
 public:
  static constexpr int kSide = 16 / sizeof(Item);

  /// Line i is read from from(i), and after transposing is written to to(i).
  template <class From, class To>
  static void transpose(const From& from, const To& to) {
    Line lines[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide; ++i) std::memcpy(&lines[i], from(i), sizeof(Line));
#pragma GCC unroll 3
    for (int round = 1; round < kSide; round *= 2) {
      Line zipped[kSide];
#pragma GCC unroll 4
      for (int i = 0; i < kSide / 2; ++i) {
        zipped[2 * i] = zip<0>(lines[i], lines[i + kSide / 2], Indices());
        zipped[2 * i + 1] = zip<kSide / 2>(lines[i], lines[i + kSide / 2], Indices());
      }
#pragma GCC unroll 8
      for (int i = 0; i < kSide; ++i) lines[i] = zipped[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < kSide; ++i) std::memcpy(to(i), &lines[i], sizeof(Line));
  }

 private:
  typedef Item Line __attribute__((vector_size(16)));  // NOLINT(modernize-use-using)
  using Indices = std::make_index_sequence<kSide>;

  template <int kFirst, std::size_t... kIndex>
  static Line zip(Line a, Line b, std::index_sequence<kIndex...> /*indices*/) {
    return __builtin_shufflevector(a, b, (kFirst + kIndex / 2 + kIndex % 2 * kSide)...);
  }
};

/// Copies `steps` items from each of `lanes` runs to a tile of `width` lanes, or back from it. Run
/// i starts at run(i).
template <class Item, bool kToTile, class Run>
void transpose_runs(const Run& run, int lanes, int steps, std::byte* tile, int width) {
  constexpr int kSide = Square<Item>::kSide;
  constexpr std::int64_t kSize = sizeof(Item);
  const std::int64_t pitch = width * kSize;
  // The last square in each direction may overlap the one before.
  for (int next = 0; next < lanes; next += kSide) {
    const int lane = std::min(next, lanes - kSide);
    std::byte* starts[kSide];
    for (int i = 0; i < kSide; ++i) starts[i] = run(lane + i);
    for (int ahead = 0; ahead < steps; ahead += kSide) {
      const int step = std::min(ahead, steps - kSide);
      const auto in_run = [&](int i) { return starts[i] + step * kSize; };
      const auto in_tile = [&](int i) { return tile + (step + i) * pitch + lane * kSize; };
      if constexpr (kToTile) {
        Square<Item>::transpose(in_run, in_tile);
      } else {
        Square<Item>::transpose(in_tile, in_run);
      }
    }
  }
}

}  // namespace lastbit::cpu
