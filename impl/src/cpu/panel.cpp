#include "cpu/panel.h"

#include <algorithm>
#include <cstring>

namespace lastbit::cpu {
namespace {

// Elements of a narrower dtype than the items pass through one of these, in the tile's order.
struct Staging {
  alignas(64) std::byte bytes[kTile * sizeof(float)];
};

// One step of unevenly spaced lanes. If there are lengths, those up to `step` lack it.
struct Scattered {
  std::byte* base;
  const Offsets* starts;
  int operand;
  int lanes;
  const double* lengths = nullptr;
  double step = 0;

  // The lanes that lack the step use a spare zero, since a branch would often be mispredicted.
  template <std::size_t kSize, bool kToTile>
  void move(std::byte* tile) const {
    const Scattered own = *this;
    std::byte spare[kSize] = {};
    for (int lane = 0; lane < own.lanes; ++lane) {
      std::byte* const places[] = {spare, own.base + own.starts[lane][own.operand]};
      std::byte* const element = places[own.lengths == nullptr || own.lengths[lane] > own.step];
      std::byte* const slot = tile + lane * kSize;
      std::memcpy(kToTile ? slot : element, kToTile ? element : slot, kSize);
    }
  }

  template <bool kToTile>
  void move(std::int64_t size, std::byte* tile) const {
    if (size == 2) return move<2, kToTile>(tile);
    size == 4 ? move<4, kToTile>(tile) : move<8, kToTile>(tile);
  }
};

}  // namespace

// Left uninitialised for speed: add_lanes fills what is used of the arrays.
Panel::Panel(const Plan& plan, const Converter& converter) : plan_(&plan), converter_(&converter) {}

void Panel::add_rows(std::int64_t first, std::int64_t count, std::int64_t length,
                     std::int64_t skipped) {
  const Offsets skip = plan_->steps.offsets(skipped);
  const auto add = [&](std::int64_t, Offsets start, std::int64_t run) {
    for (int operand = 0; operand < kMaxOperands; ++operand) start[operand] += skip[operand];
    add_lanes(start, plan_->rows.stride(), static_cast<int>(run), length);
  };
  plan_->rows.for_each_run(first, count, add);
}

void Panel::add_lanes(const Offsets& start, const Offsets& stride, int count, std::int64_t length) {
  if (lanes_ == 0) {
    start_[0] = start;
    lane_stride_ = stride;
    lanes_ = count;
    steps_ = length;
    return;
  }
  if (is_even_) {
    bool continues = true;
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      const std::int64_t distance = start[operand] - start_[0][operand];
      if (lanes_ == 1) lane_stride_[operand] = distance;
      continues = continues && distance == lanes_ * lane_stride_[operand] &&
                  (count == 1 || stride[operand] == lane_stride_[operand]);
    }
    for (int lane = 1; !continues && lane < lanes_; ++lane) start_[lane] = line(lane).start;
    is_even_ = continues;
  }
  for (int lane = 0; !is_even_ && lane < count; ++lane) {
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      start_[lanes_ + lane][operand] = start[operand] + lane * stride[operand];
    }
  }
  lanes_ += count;
}

void Panel::clear() {
  steps_ = lanes_ = 0;
  is_even_ = true;
  is_ragged_ = has_muted_ = false;
  muted_.reset();
}

Line Panel::line(int lane) const {
  Line own{start_[is_even_ ? 0 : lane], steps_of(lane, 0, steps_)};
  for (int operand = 0; is_even_ && operand < kMaxOperands; ++operand) {
    own.start[operand] += lane * lane_stride_[operand];
  }
  return own;
}

std::int64_t Panel::steps_of(int lane, std::int64_t first, std::int64_t count) const {
  if (!is_ragged_) return count;
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(lengths_[lane]) - first, 0, count);
}

template <bool kToTile>
void Panel::move(const Channel& channel, std::int64_t first, int count, std::byte* tile) const {
  const int operand = channel.operand;
  const std::int64_t size = channel.size;
  const std::int64_t pitch = width() * size;
  const bool skips_lanes = !kToTile && has_muted_;
  if (!skips_lanes && !is_ragged_ && channel.is_contiguous &&
      std::min(lanes_, count) * size >= 16) {
    std::byte* const base = (is_even_ ? address(channel, 0) : channel.data) + first * size;
    return converter_->transpose({size, kToTile, base, is_even_ ? nullptr : start_,
                                  lane_stride_[operand], operand, lanes_, count, tile, width()});
  }
  const auto copy = [&](std::byte* elements, std::int64_t stride, std::byte* slots,
                        std::int64_t slot_stride, std::int64_t run) {
    kToTile ? copy_numbers(size, elements, stride, slots, slot_stride, run)
            : copy_numbers(size, slots, slot_stride, elements, stride, run);
  };
  plan_->steps.for_each_run(
      first, count, [&](std::int64_t done, const Offsets& at, std::int64_t run) {
        if (skips_lanes || lanes_ <= run) {
          for (int lane = 0; lane < lanes_; ++lane) {
            if (!kToTile && muted_[lane]) continue;
            copy(address(channel, lane) + at[operand], channel.stride,
                 tile + done * pitch + lane * size, pitch, steps_of(lane, first, run));
          }
          return;
        }
        for (std::int64_t step = 0; step < run; ++step) {
          const std::int64_t offset = at[operand] + step * channel.stride;
          std::byte* const slots = tile + (done + step) * pitch;
          if (is_even_) {
            copy(address(channel, 0) + offset, lane_stride_[operand], slots, size, lanes_);
            continue;
          }
          Scattered{channel.data + offset,
                    start_,
                    operand,
                    lanes_,
                    ragged_lengths(),
                    static_cast<double>(first + done + step)}
              .move<kToTile>(size, slots);
        }
      });
}

template <class Item>
void Panel::load(const Channel& channel, std::int64_t first, int count, Item padding,
                 Item* tile) const {
  const bool converts = channel.dtype != kDTypeOf<Item>;
  if (converts && is_direct(channel, channel.dtype)) {
    for (int step = 0; step < count; ++step) {
      converter_->convert(channel.dtype, address(channel, 0) + (first + step) * channel.stride,
                          kDTypeOf<Item>, tile + step * lanes_, lanes_);
    }
    return;
  }
  Staging staging;
  std::byte* const dense = converts ? staging.bytes : reinterpret_cast<std::byte*>(tile);
  const int slots = count * width();
  // Spare lanes compute on zeros, and their results are dropped.
  if (is_ragged_ || (lanes_ < width() && count > 1)) {
    std::fill_n(dense, slots * channel.size, std::byte{0});
  } else if (lanes_ < width()) {
    std::fill(dense + lanes_ * channel.size, dense + slots * channel.size, std::byte{0});
  }
  move<true>(channel, first, count, dense);
  if (converts) converter_->convert(channel.dtype, dense, kDTypeOf<Item>, tile, slots);
  for (int lane = 0; is_ragged_ && padding != 0 && lane < lanes_; ++lane) {
    for (std::int64_t step = steps_of(lane, first, count); step < count; ++step) {
      tile[step * width() + lane] = padding;
    }
  }
}

template <class Item>
void Panel::store(const Channel& channel, std::int64_t first, int count, const Item* tile) const {
  if (channel.dtype == kDTypeOf<Item>) {
    // Only read, in this direction.
    return move<false>(channel, first, count,
                       reinterpret_cast<std::byte*>(const_cast<Item*>(tile)));
  }
  if (is_direct(channel, channel.dtype)) {
    for (int step = 0; step < count; ++step) {
      converter_->convert(kDTypeOf<Item>, tile + step * lanes_, channel.dtype,
                          address(channel, 0) + (first + step) * channel.stride, lanes_);
    }
    return;
  }
  Staging staging;
  converter_->convert(kDTypeOf<Item>, tile, channel.dtype, staging.bytes, count * width());
  move<false>(channel, first, count, staging.bytes);
}

template <class Item>
void Panel::store_results(const Channel& channel, const Item* results) const {
  const std::int64_t size = channel.size;
  const bool converts = channel.dtype != kDTypeOf<Item>;
  Staging staging;
  if (converts) converter_->convert(kDTypeOf<Item>, results, channel.dtype, staging.bytes, width());
  const std::byte* const dense =
      converts ? staging.bytes : reinterpret_cast<const std::byte*>(results);
  if (!is_even_ && !has_muted_) {
    // Only read, in this direction.
    return Scattered{channel.data, start_, channel.operand, lanes_}.move<false>(
        size, const_cast<std::byte*>(dense));
  }
  for (int lane = 0; lane < lanes_; ++lane) {
    if (muted_[lane]) continue;
    int end = has_muted_ ? lane + 1 : lanes_;
    while (is_even_ && end < lanes_ && !muted_[end]) ++end;
    copy_numbers(size, dense + lane * size, size, address(channel, lane),
                 lane_stride_[channel.operand], end - lane);
    lane = end - 1;
  }
}

template void Panel::load(const Channel&, std::int64_t, int, float, float*) const;
template void Panel::load(const Channel&, std::int64_t, int, double, double*) const;
template void Panel::store(const Channel&, std::int64_t, int, const float*) const;
template void Panel::store(const Channel&, std::int64_t, int, const double*) const;
template void Panel::store_results(const Channel&, const float*) const;
template void Panel::store_results(const Channel&, const double*) const;

PanelCuts::PanelCuts(const Plan& plan, int widest) : rows_(plan.rows.count()) {
  const Loop& inner = plan.rows.loops().back();
  const bool are_adjacent =
      inner.count >= kStrip && inner.stride[0] == item_size(plan.operands[0].dtype);
  stretch_ = are_adjacent ? inner.count : rows_;
  // Elements that must be widened pass through a tile, which should hold several steps.
  const int fitting = inner.stride[0] == 2 ? std::min(widest, kMostLanes) : widest;
  width_ = are_adjacent ? fitting : lanes_per_panel(plan, plan.steps.count());
  per_stretch_ = divide_up(stretch_, width_);
}

int lanes_per_panel(const Plan& plan, std::int64_t length) {
  // Where whole rows fit one tile, they are read only once.
  const std::int64_t strips = kTile / kStrip / std::max<std::int64_t>(length, 1);
  if (strips > 0) return static_cast<int>(std::min<std::int64_t>(strips * kStrip, kMostLanes));
  // Interleaved rows are read in long stretches across the lanes, others along them.
  return plan.rows_are_interleaved() ? kMostLanes : kStrip;
}

}  // namespace lastbit::cpu
