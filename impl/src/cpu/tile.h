// A panel's elements, a tile at a time, as the lane types that an op's formulas take.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/panel.h"
#include "cpu/strips.h"
#include "math/phasor.h"

LASTBIT_BEGIN_LANES

using cpu::Panel;

/// The most Reals across a panel.
inline constexpr int kMostGroups = cpu::kMostLanes / kLanes;

inline const cpu::Converter& converter() { return cpu::converter<Target::LASTBIT_TARGET>(); }

/// Op::Element has a field for each input channel, and Op::kPadding a value for each that adds
/// nothing to a row's sums. Results, of up to kResultFields, overwrite the inputs.
template <class Op, int kResultFields = 1>
class Tile {
 public:
  using Element = typename Op::Element;

  // Left uninitialised for speed: fetch() fills the values.
  Tile(const Plan& plan, const Panel& panel) : plan_(plan), panel_(panel), width_(panel.width()) {}

  [[nodiscard]] int groups() const { return width_ / kLanes; }
  [[nodiscard]] int capacity() const { return cpu::kTile / width_; }
  [[nodiscard]] int slot(int step, int group) const { return step * width_ + group * kLanes; }

  /// Makes steps from `first` current, as many as fit but none from `end` on. Returns their count.
  int fetch(std::int64_t first, std::int64_t end) {
    const int count = static_cast<int>(std::min<std::int64_t>(capacity(), end - first));
    if (first == first_) return count;
    for (int index = 0; index < kFields<Element>; ++index) {
      panel_.load(cpu::input_channel(plan_, index), first, count, Op::kPadding[index],
                  values_[index]);
    }
    first_ = first;
    return count;
  }

  [[nodiscard]] LASTBIT_INLINE Element get(int slot) const {
    return get(slot, std::make_index_sequence<kFields<Element>>());
  }

  LASTBIT_INLINE void put(int slot, Real result) { store(result, values_[0] + slot); }

  template <class Result>
  LASTBIT_INLINE void put(int slot, const Result& result) {
    Real fields[kFields<Result>];
    std::memcpy(static_cast<void*>(fields), &result, sizeof result);
    for (int index = 0; index < kFields<Result>; ++index)
      store(fields[index], values_[index] + slot);
  }

  [[nodiscard]] cpu::Lookahead next_input() const { return panel_.lookahead(0, first_); }
  [[nodiscard]] cpu::Lookahead next_output() const {
    return panel_.lookahead(plan_.output_operand(), first_);
  }

  /// Writes what was put in the current steps to the output.
  void flush(int count) {
    for (int index = 0; index < output_channels(); ++index) {
      panel_.store(cpu::output_channel(plan_, index), first_, count, values_[index]);
    }
    first_ = -1;
  }

  /// Writes what was put in step 0 to the output of a reduction.
  void flush_results() {
    for (int index = 0; index < output_channels(); ++index) {
      panel_.store_results(cpu::output_channel(plan_, index), values_[index]);
    }
    first_ = -1;
  }

 private:
  static constexpr int kChannels = std::max(kFields<Element>, kResultFields);

  [[nodiscard]] int output_channels() const {
    return std::min(plan_.operands.back().parts, kChannels);
  }

  template <std::size_t... kIndex>
  [[nodiscard]] LASTBIT_INLINE Element get(int slot, std::index_sequence<kIndex...>) const {
    if constexpr (requires { Element::kParts; }) {
      const Real fields[] = {load(values_[kIndex] + slot)...};
      Element element;
      std::memcpy(static_cast<void*>(&element), fields, sizeof element);
      return element;
    } else {
      return Element{load(values_[kIndex] + slot)...};
    }
  }

  const Plan& plan_;
  const Panel& panel_;
  int width_;
  std::int64_t first_ = -1;
  alignas(64) double values_[kChannels][cpu::kTile];
};

LASTBIT_END_LANES
