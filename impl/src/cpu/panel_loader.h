// Gives a panel's lanes a block at a time.
#pragma once

#include <bit>

#include "cpu/block.h"
#include "cpu/panel.h"

LASTBIT_BEGIN_LANES

using cpu::Panel;

template <class Item>
struct PanelStream {
  std::byte* data;
  /// Bytes between steps.
  std::int64_t pitch;
  /// An address for each step, how far beyond it to look, and the size of a number there.
  const std::uintptr_t* later;
  std::int64_t lead;
  std::int64_t size;

  [[nodiscard]] LASTBIT_INLINE Item* at(int step, int lane) const {
    return reinterpret_cast<Item*>(data + step * pitch) + lane;
  }

  [[nodiscard]] LASTBIT_INLINE std::uintptr_t ahead(int step, int lane) const {
    return later[step] + (lead + lane * size);
  }
};

template <class Op, int kOutputs>
class PanelLoader {
 public:
  using Item = ItemOf<Op>;
  static constexpr int kInputs = kChannels<typename Op::Element>;
  using OwnBlock = Block<Item, PanelStream<Item>, kInputs, kOutputs>;

  // The tiles are left uninitialised for speed.
  PanelLoader(const Plan& plan, const Panel& panel) : panel_(panel) {
    for (int index = 0; index < kInputs + kOutputs; ++index) {
      channels_[index] = index < kInputs ? cpu::Channel::input(plan, index)
                                         : cpu::Channel::output(plan, index - kInputs);
      plan_prefetches(index);
    }
  }

  /// The most steps in a tile.
  [[nodiscard]] int capacity() const { return cpu::kTile / panel_.width(); }

  /// A block that needs no tile has at least two, which halves the loads of a wide panel's states.
  /// More would read memory out of order, and so more slowly.
  [[nodiscard]] int depth(bool writes) const {
    for (int index = 0; index < (writes ? kInputs + kOutputs : kInputs); ++index) {
      if (!is_direct(index)) return capacity();
    }
    return std::max(capacity(), 2);
  }

  /// These steps, at most depth(). Only the first kRead inputs are valid. Unless it `writes`, what
  /// is put in the block goes to a tile.
  template <int kRead = kInputs>
  LASTBIT_INLINE OwnBlock fetch(std::int64_t first, std::int64_t count, bool writes = false) {
    const auto steps = static_cast<int>(count);
    OwnBlock block{{}, {}, steps, channels_[kInputs].size == 2};
    for (int index = 0; index < kRead; ++index)
      block.inputs[index] = stream(index, first, steps, true);
    for (int index = 0; index < kOutputs; ++index) {
      block.outputs[index] = stream(kInputs + index, first, steps, writes);
    }
    return block;
  }

  /// Writes what was put in a block to the output, unless it is there already.
  void flush(std::int64_t first, int steps) const {
    for (int index = kInputs; index < kInputs + kOutputs; ++index) {
      if (!is_direct(index)) panel_.store(channels_[index], first, steps, tiles_[index]);
    }
  }

  /// Sets the one result of some lanes of a reduction, for flush_results().
  template <class Result>
  LASTBIT_INLINE void put_results(int lane, const Result& result) {
    store_channels<Item>(result, channels_[kInputs].size == 2,
                         [&](int index) LASTBIT_LAMBDA { return tiles_[kInputs + index] + lane; });
  }

  void flush_results() const {
    for (int index = kInputs; index < kInputs + kOutputs; ++index) {
      panel_.store_results(channels_[index], tiles_[index]);
    }
  }

 private:
  [[nodiscard]] bool is_direct(int index) const {
    return panel_.is_direct(channels_[index], cpu::kDTypeOf<Item>);
  }

  LASTBIT_OUTLINE PanelStream<Item> stream(int index, std::int64_t first, int steps, bool is_used) {
    const cpu::Channel& own = channels_[index];
    const std::int64_t lead = (first + steps) * pace_[index];
    if (is_used && is_direct(index)) {
      return {panel_.address(own, 0) + first * own.stride, own.stride, later_[index], lead,
              own.size};
    }
    if (index < kInputs && gathered_[index] != first + 1) {
      panel_.load(own, first, steps, static_cast<Item>(Op::kPadding[index]), tiles_[index]);
      gathered_[index] = first + 1;
    }
    return {reinterpret_cast<std::byte*>(tiles_[index]),
            panel_.width() * std::int64_t{sizeof(Item)}, later_[index], lead, own.size};
  }

  /// The processor's own prefetcher follows neither many streams nor long strides.
  void plan_prefetches(int index) {
    const cpu::Channel own = channels_[index];
    std::uintptr_t* const later = later_[index];
    const auto address = [&](int lane) {
      return std::bit_cast<std::uintptr_t>(panel_.address(own, lane));
    };
    if (panel_.is_adjacent(own)) {
      pace_[index] = own.stride;
      const std::uintptr_t start = address(0) + kAhead / (panel_.width() * own.size) * own.stride;
      for (int step = 0; step < kBlockSteps; ++step) later[step] = start + step * own.stride;
    } else if (own.is_contiguous && panel_.lanes() == kStrip) {
      // Each step fetches one row's next tile, which may start in the cache line that this one ends
      // in.
      pace_[index] = own.size;
      for (int step = 0; step < kBlockSteps; ++step) later[step] = address(step) + 63;
    } else {
      pace_[index] = 0;
      std::fill_n(later, kBlockSteps, std::bit_cast<std::uintptr_t>(&tiles_[index][0]));
    }
  }

  const Panel& panel_;
  /// The inputs, and then the outputs.
  cpu::Channel channels_[kInputs + kOutputs];
  /// One more than the first step in each input's tile, so that short rows are gathered once.
  std::int64_t gathered_[kInputs] = {};
  /// What the first block prefetches, and how far that moves with each step.
  std::int64_t pace_[kInputs + kOutputs];
  std::uintptr_t later_[kInputs + kOutputs][kBlockSteps];
  alignas(64) Item tiles_[kInputs + kOutputs][cpu::kTile];
};

LASTBIT_END_LANES
