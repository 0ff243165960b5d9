#include "cpu/panel.h"

#include <algorithm>
#include <cstring>

namespace lastbit::cpu {
namespace {

// Elements that are not packed in memory pass through one of these, in the tile's order.
struct Staging {
  alignas(64) std::byte bytes[kTile * sizeof(double)];
};

template <std::size_t kSize>
void copy_items(const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride, std::int64_t count) {
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, kSize);
  }
}

void copy_items(std::int64_t size, const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride, std::int64_t count) {
  if (from_stride == size && to_stride == size) {
    std::memcpy(to, from, static_cast<std::size_t>(count * size));
  } else if (size == 2) {
    copy_items<2>(from, from_stride, to, to_stride, count);
  } else if (size == 4) {
    copy_items<4>(from, from_stride, to, to_stride, count);
  } else {
    copy_items<8>(from, from_stride, to, to_stride, count);
  }
}

}  // namespace

Channel input_channel(const Plan& plan, int index) {
  Channel channel{0, index};
  while (channel.part >= plan.operands[channel.operand].parts) {
    channel.part -= plan.operands[channel.operand++].parts;
  }
  return channel;
}

Channel output_channel(const Plan& plan, int index) { return {plan.output_operand(), index}; }

// Left uninitialised for speed: add_rows fills what is used of start_.
Panel::Panel(const Plan& plan, const Converter& converter) : plan_(&plan), converter_(&converter) {}

Panel::Panel(const Plan& plan, const Converter& converter, std::int64_t row)
    : Panel(plan, converter) {
  is_one_row_ = true;
  steps_ = divide_up(plan.steps.count(), kStrip);
  add_rows(row, 1);
}

Panel Panel::of_rows(const Plan& plan, const Converter& converter, std::int64_t steps) {
  Panel panel(plan, converter);
  panel.steps_ = steps;
  return panel;
}

void Panel::add_rows(std::int64_t first, std::int64_t count, std::int64_t skipped) {
  const Offsets& stride = plan_->rows.stride();
  const Offsets skip = plan_->steps.offsets(skipped);
  plan_->rows.for_each_run(first, count, [&](std::int64_t, const Offsets& start, std::int64_t run) {
    lane_stride_ = lanes_ == 0 ? stride : Offsets{};
    for (std::int64_t lane = 0; lane < run; ++lane, ++lanes_) {
      for (int operand = 0; operand < kMaxOperands; ++operand) {
        start_[lanes_][operand] = start[operand] + skip[operand] + lane * stride[operand];
      }
    }
  });
}

void Panel::add_ragged_rows(std::int64_t first, std::int64_t count, std::int64_t skipped,
                            std::int64_t length) {
  if (lanes_ == 0) std::fill_n(lengths_, kMostLanes, 0);
  std::fill_n(lengths_ + lanes_, count, static_cast<double>(length));
  add_rows(first, count, skipped);
  is_ragged_ = true;
  lane_stride_ = {};
  steps_ = std::max(steps_, length);
}

std::int64_t Panel::steps_of(int lane, std::int64_t first, int count) const {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(lengths_[lane]) - first, 0, count);
}

std::byte* Panel::address(Channel channel) const {
  return plan_->operands[channel.operand].data + channel.part * item_size(dtype(channel));
}

DType Panel::dtype(Channel channel) const {
  return part_dtype(plan_->operands[channel.operand].dtype);
}

std::byte* Panel::packed_run(Channel channel, std::int64_t first, int count) const {
  const Nest& steps = plan_->steps;
  const std::int64_t run = steps.loops().back().count;
  if (!is_one_row_ || steps.stride()[channel.operand] != item_size(dtype(channel))) return nullptr;
  const std::int64_t begin = first * kStrip;
  if ((begin < run ? begin : begin % run) + std::int64_t{count} * kStrip > run) return nullptr;
  return address(channel) + start_[0][channel.operand] + steps.offsets(begin)[channel.operand];
}

bool Panel::has_packed_lanes(Channel channel) const {
  return !is_one_row_ && lane_stride_[channel.operand] == item_size(dtype(channel));
}

template <class Move>
void Panel::for_each_stretch(Channel channel, std::int64_t first, int count, Move move) const {
  const Nest& steps = plan_->steps;
  const int operand = channel.operand;
  const std::int64_t stride = steps.stride()[operand];
  const std::int64_t slots_per_step = is_one_row_ ? 1 : width();
  const std::int64_t begin = is_one_row_ ? first * kStrip : first;
  const std::int64_t length =
      is_one_row_ ? std::min(std::int64_t{count} * kStrip, steps.count() - begin) : count;
  steps.for_each_run(begin, length, [&](std::int64_t done, const Offsets& at, std::int64_t run) {
    std::byte* base = address(channel) + at[operand];
    if (lane_stride_[operand] != 0 && lanes_ > run) {
      for (std::int64_t step = 0; step < run; ++step) {
        move(base + start_[0][operand] + step * stride, lane_stride_[operand],
             (done + step) * slots_per_step, 1, lanes_);
      }
      return;
    }
    for (int lane = 0; lane < lanes_; ++lane) {
      move(base + start_[lane][operand], stride, done * slots_per_step + lane, slots_per_step,
           is_ragged_ ? steps_of(lane, first, count) : run);
    }
  });
}

template <bool kToTile>
bool Panel::try_transpose(Channel channel, std::int64_t first, int count,
                          std::byte* staging) const {
  const std::int64_t size = item_size(dtype(channel));
  const Nest& steps = plan_->steps;
  if (is_one_row_ || is_ragged_ || steps.loops().size() > 1 ||
      steps.stride()[channel.operand] != size || std::min(lanes_, count) * size < 16) {
    return false;
  }
  std::byte* base = address(channel) + first * size;
  converter_->transpose(
      {size, kToTile, base, &start_[0], channel.operand, lanes_, count, staging, width()});
  return true;
}

void Panel::load(Channel channel, std::int64_t first, int count, double padding,
                 double* tile) const {
  const DType type = dtype(channel);
  const std::int64_t size = item_size(type);
  const std::int64_t slots = std::int64_t{count} * width();
  if (const std::byte* packed = packed_run(channel, first, count)) {
    return converter_->widen(type, packed, slots, tile);
  }
  if (has_packed_lanes(channel) && lanes_ == width()) {
    for (int step = 0; step < count; ++step) {
      const std::int64_t offset = plan_->steps.offsets(first + step)[channel.operand];
      converter_->widen(type, address(channel) + start_[0][channel.operand] + offset, lanes_,
                        tile + std::int64_t{step} * lanes_);
    }
    return;
  }

  Staging staging;
  const std::int64_t filled =
      is_one_row_ ? std::min(slots, plan_->steps.count() - first * kStrip) : slots;
  // Spare lanes compute on zeros, and their results are dropped.
  const std::int64_t first_spare = is_one_row_ || (lanes_ == width() && !is_ragged_) ? filled : 0;
  std::fill(staging.bytes + first_spare * size, staging.bytes + slots * size, std::byte{0});
  if (!try_transpose<true>(channel, first, count, staging.bytes)) {
    for_each_stretch(channel, first, count,
                     [&](const std::byte* from, std::int64_t stride, std::int64_t slot,
                         std::int64_t slot_stride, std::int64_t run) {
                       copy_items(size, from, stride, staging.bytes + slot * size,
                                  slot_stride * size, run);
                     });
  }
  converter_->widen(type, staging.bytes, slots, tile);
  std::fill(tile + filled, tile + slots, padding);
  for (int lane = 0; is_ragged_ && lane < lanes_; ++lane) {
    for (std::int64_t step = steps_of(lane, first, count); step < count; ++step) {
      tile[step * width() + lane] = padding;
    }
  }
}

void Panel::store(Channel channel, std::int64_t first, int count, const double* tile) const {
  const DType type = dtype(channel);
  const std::int64_t size = item_size(type);
  const std::int64_t slots = std::int64_t{count} * width();
  if (std::byte* packed = packed_run(channel, first, count)) {
    return converter_->narrow(type, tile, slots, packed);
  }
  if (has_packed_lanes(channel) && lanes_ == width()) {
    for (int step = 0; step < count; ++step) {
      const std::int64_t offset = plan_->steps.offsets(first + step)[channel.operand];
      converter_->narrow(type, tile + std::int64_t{step} * lanes_, lanes_,
                         address(channel) + start_[0][channel.operand] + offset);
    }
    return;
  }

  Staging staging;
  converter_->narrow(type, tile, slots, staging.bytes);
  if (try_transpose<false>(channel, first, count, staging.bytes)) return;
  for_each_stretch(channel, first, count,
                   [&](std::byte* to, std::int64_t stride, std::int64_t slot,
                       std::int64_t slot_stride, std::int64_t run) {
                     copy_items(size, staging.bytes + slot * size, slot_stride * size, to, stride,
                                run);
                   });
}

void Panel::store_results(Channel channel, const double* results) const {
  const std::int64_t size = item_size(dtype(channel));
  Staging staging;
  converter_->narrow(dtype(channel), results, width(), staging.bytes);
  if (const std::int64_t stride = lane_stride_[channel.operand]; stride != 0) {
    return copy_items(size, staging.bytes, size, address(channel) + start_[0][channel.operand],
                      stride, lanes_);
  }
  for (int lane = 0; lane < lanes_; ++lane) {
    copy_items(size, staging.bytes + lane * size, 0,
               address(channel) + start_[lane][channel.operand], 0, 1);
  }
}

int rows_per_panel(const Plan& plan) {
  // Where whole rows fit one tile, they are read only once.
  const std::int64_t strips = kTile / kStrip / std::max<std::int64_t>(plan.steps.count(), 1);
  if (strips > 0) return static_cast<int>(std::min<std::int64_t>(strips * kStrip, kMostLanes));
  // Interleaved rows are read in long stretches across the lanes, others along them.
  return plan.rows_are_interleaved() ? kMostLanes : kStrip;
}

}  // namespace lastbit::cpu
