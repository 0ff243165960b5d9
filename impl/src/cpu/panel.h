// Moves elements of any dtype and stride to and from tiles: dense arrays of doubles, indexed
// [step][lane], that fit the first-level cache.
#pragma once

#include <bit>
#include <cstdint>

#include "core/plan.h"
#include "cpu/convert.h"

namespace lastbit::cpu {

/// Doubles in one channel of a tile.
inline constexpr int kTile = 1024;
inline constexpr int kMostLanes = 256;

/// A stream of real numbers: a real operand, or one part of any other.
struct Channel {
  int operand;
  int part;
};

Channel input_channel(const Plan& plan, int index);
Channel output_channel(const Plan& plan, int index);

/// Prefetches the next tile of kStrip contiguous rows, a little for each slot of the current tile.
/// The processor's own prefetcher does not follow so many streams.
struct Lookahead {
  static constexpr unsigned kSteps = kTile / kStrip;

  const Offsets* starts;
  int operand;
  std::uintptr_t base;
  /// The size of an element in bytes, or 0 if the panel is not kStrip contiguous rows.
  unsigned size;

  template <int kSlots>
  void prefetch(unsigned slot) const {
    for (unsigned byte = 0; kSlots > 1 && byte < kSlots * size; byte += 64) {
      const std::uintptr_t run = base + starts[slot / kSteps][operand];
      __builtin_prefetch(std::bit_cast<const void*>(run + (slot % kSteps * size + byte)), 0, 2);
    }
  }
};

/// Lanes that advance together through some steps.
class Panel {
 public:
  /// One row dealt out over kStrip lanes: element i is step i / kStrip of lane i % kStrip.
  Panel(const Plan& plan, const Converter& converter, std::int64_t row);

  /// Lanes that each walk `steps` elements of a row. It starts with none.
  static Panel of_rows(const Plan& plan, const Converter& converter, std::int64_t steps);

  /// Adds a lane for each of the plan's rows in [first, first + count). Rows along a single dim may
  /// skip some elements.
  void add_rows(std::int64_t first, std::int64_t count, std::int64_t skipped = 0);

  /// Likewise for lanes of their own length, along a single dim. Do not mix the two.
  void add_ragged_rows(std::int64_t first, std::int64_t count, std::int64_t skipped,
                       std::int64_t length);

  /// Removes all the ragged lanes.
  void clear() { steps_ = lanes_ = 0; }

  /// An array of width() lengths, or null if every lane has the plan's.
  [[nodiscard]] const double* ragged_lengths() const { return is_ragged_ ? lengths_ : nullptr; }

  [[nodiscard]] int lanes() const { return lanes_; }
  [[nodiscard]] bool is_one_row() const { return is_one_row_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  /// The lanes in a tile: those in use, rounded up to whole strips.
  [[nodiscard]] int width() const { return static_cast<int>(divide_up(lanes_, kStrip)) * kStrip; }

  /// Fills a tile with steps [first, first + count). Slots beyond a row get `padding`.
  void load(Channel channel, std::int64_t first, int count, double padding, double* tile) const;
  void store(Channel channel, std::int64_t first, int count, const double* tile) const;

  /// For the tile after the one that starts at step `first`.
  [[nodiscard]] Lookahead lookahead(int operand, std::int64_t first) const {
    const Operand& own = plan_->operands[operand];
    const std::int64_t size = item_size(own.dtype);
    // 63 bytes in, since a row's next tile may start in the cache line that this tile ends in.
    const std::int64_t offset = (first + Lookahead::kSteps) * size + 63;
    const bool is_of_runs = lanes_ == kStrip && plan_->steps.stride()[operand] == size;
    return {start_, operand, std::bit_cast<std::uintptr_t>(own.data) + offset,
            is_of_runs ? static_cast<unsigned>(size) : 0};
  }

  /// Stores one result for each row, from an array of width() values.
  void store_results(Channel channel, const double* results) const;

 private:
  Panel(const Plan& plan, const Converter& converter);

  [[nodiscard]] std::byte* address(Channel channel) const;
  [[nodiscard]] DType dtype(Channel channel) const;

  // Memory that holds these steps just as a tile does, or null.
  [[nodiscard]] std::byte* packed_run(Channel channel, std::int64_t first, int count) const;
  [[nodiscard]] bool has_packed_lanes(Channel channel) const;

  // How many of these steps a ragged lane has.
  [[nodiscard]] std::int64_t steps_of(int lane, std::int64_t first, int count) const;

  // Calls move(address, byte stride, first slot, slot stride, count) until all are covered.
  template <class Move>
  void for_each_stretch(Channel channel, std::int64_t first, int count, Move move) const;

  // Moves steps that lie side by side in each lane to or from a tile of stored items.
  template <bool kToTile>
  bool try_transpose(Channel channel, std::int64_t first, int count, std::byte* staging) const;

  const Plan* plan_;
  const Converter* converter_;
  bool is_one_row_ = false;
  bool is_ragged_ = false;
  std::int64_t steps_ = 0;
  int lanes_ = 0;
  // The byte distance between all neighbouring lanes, or 0 if it varies.
  Offsets lane_stride_{};
  Offsets start_[kMostLanes];
  double lengths_[kMostLanes];
};

/// How many rows to give a panel with a lane for each.
int rows_per_panel(const Plan& plan);

}  // namespace lastbit::cpu
