// Moves elements of any dtype and stride to and from tiles, which are dense arrays of items,
// indexed [step][lane].
#pragma once

#include <bitset>
#include <cstdint>

#include "cpu/line.h"

namespace lastbit::cpu {

/// The most lanes in a panel, and in one whose lanes are evenly spaced.
inline constexpr int kMostLanes = 256;
inline constexpr int kMostEvenLanes = 1024;

/// Lines that advance together, with a lane for each.
class Panel {
 public:
  /// It starts with no lanes.
  Panel(const Plan& plan, const Converter& converter);

  /// Adds a lane for each of the plan's rows in [first, first + count), with `length` elements,
  /// as all its other lanes have. Only rows along a single dim may skip some.
  void add_rows(std::int64_t first, std::int64_t count, std::int64_t length,
                std::int64_t skipped = 0);

  /// Adds a lane that may start anywhere, to a panel that has only such lanes. The caller sets the
  /// start that it returns.
  Offsets& add_lane(std::int64_t length) {
    if (lanes_ % kStrip == 0) std::fill_n(lengths_ + lanes_, kStrip, 0);
    is_even_ = false;
    is_ragged_ |= lanes_ > 0 && length != steps_;
    steps_ = std::max(steps_, length);
    lengths_[lanes_] = static_cast<double>(length);
    return start_[lanes_++];
  }

  /// Removes all the lanes.
  void clear();

  /// Nothing more is stored for this lane.
  void mute(int lane) {
    muted_.set(lane);
    has_muted_ = true;
  }

  [[nodiscard]] Line line(int lane) const;
  [[nodiscard]] int lanes() const { return lanes_; }
  /// The length of the longest lane.
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  /// An array of width() lengths, or null if they are all the same.
  [[nodiscard]] const double* ragged_lengths() const { return is_ragged_ ? lengths_ : nullptr; }

  /// The lanes in a tile: those in use, rounded up to whole strips.
  [[nodiscard]] int width() const { return static_cast<int>(divide_up(lanes_, kStrip)) * kStrip; }

  /// Whether each step's lanes lie side by side, and the steps are evenly spaced.
  [[nodiscard]] bool is_adjacent(const Channel& channel) const {
    return is_even_ && !is_ragged_ && lane_stride_[channel.operand] == channel.size &&
           plan_->steps.loops().size() == 1;
  }

  /// Whether the channel's own memory can serve as a tile of these items.
  [[nodiscard]] bool is_direct(const Channel& channel, DType items) const {
    return channel.dtype == items && is_adjacent(channel) && lanes_ == width() && !has_muted_;
  }

  /// Where a lane's first element lies.
  [[nodiscard]] std::byte* address(const Channel& channel, int lane) const {
    const int operand = channel.operand;
    return channel.data +
           (is_even_ ? start_[0][operand] + lane * lane_stride_[operand] : start_[lane][operand]);
  }

  /// Fills a tile with steps [first, first + count). Slots beyond a lane's end get `padding`.
  template <class Item>
  void load(const Channel& channel, std::int64_t first, int count, Item padding, Item* tile) const;

  template <class Item>
  void store(const Channel& channel, std::int64_t first, int count, const Item* tile) const;

  /// Stores one result for each lane, from width() items.
  template <class Item>
  void store_results(const Channel& channel, const Item* results) const;

 private:
  void add_lanes(const Offsets& start, const Offsets& stride, int count, std::int64_t length);

  // How many of these steps a lane has.
  [[nodiscard]] std::int64_t steps_of(int lane, std::int64_t first, std::int64_t count) const;

  // Moves steps to or from a tile of the channel's own dtype.
  template <bool kToTile>
  void move(const Channel& channel, std::int64_t first, int count, std::byte* tile) const;

  const Plan* plan_;
  const Converter* converter_;
  int lanes_ = 0;
  std::int64_t steps_ = 0;
  // If it is even, lane i starts at start_[0] + i * lane_stride_, and the other starts are unset.
  bool is_even_ = true;
  bool is_ragged_ = false;
  bool has_muted_ = false;
  Offsets lane_stride_{};
  std::bitset<kMostEvenLanes> muted_;
  Offsets start_[kMostLanes];
  double lengths_[kMostLanes];
};

/// Shares a plan's rows out among panels of at most `widest` lanes.
class PanelCuts {
 public:
  PanelCuts(const Plan& plan, int widest);

  [[nodiscard]] std::int64_t count() const { return rows_ / stretch_ * per_stretch_; }
  [[nodiscard]] std::int64_t width() const { return width_; }

  [[nodiscard]] std::int64_t first_row(std::int64_t panel) const {
    return panel / per_stretch_ * stretch_ + panel % per_stretch_ * width_;
  }

  [[nodiscard]] int lanes(std::int64_t panel) const {
    return static_cast<int>(std::min(width_, stretch_ - panel % per_stretch_ * width_));
  }

 private:
  std::int64_t rows_;
  // No panel crosses a multiple of this many rows.
  std::int64_t stretch_;
  std::int64_t width_;
  std::int64_t per_stretch_;
};

/// How many lanes to give a panel of rows of this length, unless they lie side by side.
int lanes_per_panel(const Plan& plan, std::int64_t length);

}  // namespace lastbit::cpu
