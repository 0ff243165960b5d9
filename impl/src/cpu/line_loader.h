// Deals a line out over kStrip lanes: element i is step i / kStrip of lane i % kStrip.
#pragma once

#include <bit>

#include "cpu/block.h"
#include "cpu/line.h"

LASTBIT_BEGIN_LANES

using cpu::Line;

template <class Item>
struct LineStream {
  Item* data;
  std::uintptr_t later;
  /// Of a number at `later`.
  std::int64_t size;

  [[nodiscard]] LASTBIT_INLINE Item* at(int step, int lane) const {
    return data + (std::int64_t{step} * kStrip + lane);
  }

  [[nodiscard]] LASTBIT_INLINE std::uintptr_t ahead(int step, int lane) const {
    return later + (std::int64_t{step} * kStrip + lane) * size;
  }
};

/// A block is whole strips of the line, or else its tail, which is padded to one strip.
template <class Op, int kOutputs>
class LineLoader {
 public:
  using Item = ItemOf<Op>;
  static constexpr int kInputs = kChannels<typename Op::Element>;
  using OwnBlock = Block<Item, LineStream<Item>, kInputs, kOutputs>;

  // The tiles are left uninitialised for speed.
  explicit LineLoader(const Plan& plan) : plan_(plan) {
    for (int index = 0; index < kInputs + kOutputs; ++index) {
      const cpu::Channel& own = channels_[index] =
          index < kInputs ? cpu::Channel::input(plan, index)
                          : cpu::Channel::output(plan, index - kInputs);
      is_direct_[index] = own.is_contiguous && own.dtype == cpu::kDTypeOf<Item>;
    }
  }

  /// Memory will be prefetched `lead` bytes on for the inputs, and `output_lead` for the output.
  LASTBIT_INLINE void start(const Line& line, std::int64_t lead, std::int64_t output_lead) {
    line_ = &line;
    leads_[0] = lead;
    leads_[1] = output_lead;
    for (auto& firsts : gathered_) firsts[0] = firsts[1] = -1;
  }

  /// The elements in the block that starts at `first`, of which none is from `end` on.
  static LASTBIT_INLINE int count(std::int64_t first, std::int64_t end) {
    const auto left = static_cast<int>(std::min<std::int64_t>(end - first, cpu::kTile));
    return left < kStrip ? left : left & -kStrip;
  }

  /// Only the first kRead inputs are valid.
  template <int kRead = kInputs>
  LASTBIT_INLINE OwnBlock fetch(std::int64_t first, int count) {
    const bool is_tail = count < kStrip;
    OwnBlock block{{}, {}, is_tail ? 1 : count / kStrip, channels_[kInputs].size == 2};
#pragma GCC unroll 16
    for (int index = 0; index < kInputs + kOutputs; ++index) {
      const cpu::Channel& own = channels_[index];
      const std::uintptr_t address =
          std::bit_cast<std::uintptr_t>(own.data) + line_->start[own.operand] + first * own.size;
      Item* const tile = tiles_[index] + (is_tail ? cpu::kTile : 0);
      const bool is_direct = is_direct_[index] && !is_tail;
      if (index < kRead && !is_direct && gathered_[index][is_tail] != first) {
        gather(index, first, count);
      }
      (index < kInputs ? block.inputs[index] : block.outputs[index - kInputs]) =
          LineStream<Item>{is_direct ? std::bit_cast<Item*>(address) : tile,
                           own.is_contiguous ? address + leads_[index >= kInputs]
                                             : std::bit_cast<std::uintptr_t>(tile),
                           own.size};
    }
    return block;
  }

  /// Writes what was put in a block to the output, unless it is there already.
  LASTBIT_INLINE void flush(std::int64_t first, int count) const {
    for (int index = kInputs; index < kInputs + kOutputs; ++index) {
      if (is_direct_[index] && count >= kStrip) continue;
      cpu::scatter(plan_, converter(), channels_[index], *line_, first, count,
                   tiles_[index] + (count < kStrip ? cpu::kTile : 0));
    }
  }

  /// The first input's tail is padded with this from now on.
  void pad_with(double value) {
    padding_ = static_cast<Item>(value);
    gathered_[0][1] = -1;
  }

  [[nodiscard]] std::int64_t input_size() const { return channels_[0].size; }
  [[nodiscard]] const cpu::Channel& output(int index) const { return channels_[kInputs + index]; }

 private:
  /// From a 16-bit dtype. The way through cpu::gather() would double the cost of a short line.
  static LASTBIT_INLINE void widen(DType dtype, const std::byte* from, int count, Item* to) {
    if constexpr (std::is_same_v<Item, float>) {
      for (int i = 0; i < count; i += kLanes) {
        store(dtype == DType::float16
                  ? load_single(reinterpret_cast<const Float16Code*>(from) + i)
                  : load_single(reinterpret_cast<const BFloat16Code*>(from) + i),
              to + i);
      }
    }
  }

  LASTBIT_OUTLINE void gather(int index, std::int64_t first, int count) {
    const cpu::Channel& own = channels_[index];
    const bool is_tail = count < kStrip;
    // A line's first block is its largest, and serves for all if one number is broadcast.
    const bool is_filled =
        !is_tail && gathered_[index][0] >= 0 && own.stride == 0 && plan_.steps.loops().size() == 1;
    gathered_[index][is_tail] = first;
    if (is_filled) return;
    Item* const tile = tiles_[index] + (is_tail ? cpu::kTile : 0);
    const Item* tail = tile;
    if (is_direct_[index]) {
      tail = reinterpret_cast<const Item*>(own.data + line_->start[own.operand]) + first;
    } else if (std::is_same_v<Item, float> && own.is_contiguous && !is_tail) {
      widen(own.dtype, own.data + line_->start[own.operand] + first * own.size, count, tile);
    } else {
      cpu::gather(plan_, converter(), own, *line_, first, count, tile);
    }
    const auto padding = index == 0 ? padding_ : static_cast<Item>(Op::kPadding[index]);
    if (is_tail) copy_padded<kStrip>(tail, count, padding, tile);
  }

  const Plan& plan_;
  const Line* line_ = nullptr;
  std::int64_t leads_[2] = {};
  Item padding_ = static_cast<Item>(Op::kPadding[0]);
  /// The inputs, and then the outputs.
  cpu::Channel channels_[kInputs + kOutputs];
  bool is_direct_[kInputs + kOutputs];
  /// The first element in each input's tile and in its tail, so that a short row is gathered once.
  std::int64_t gathered_[kInputs][2];
  alignas(64) Item tiles_[kInputs + kOutputs][cpu::kTile + kStrip];
};

LASTBIT_END_LANES
