// What a loader hands an engine: up to kBlockSteps steps of some lanes, as arrays of items. They
// are the operands' own memory where its dtype and layout allow, and otherwise tiles that were
// gathered.
#pragma once

#include <type_traits>

#include "cpu/strips.h"
#include "lanes/stored.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

inline constexpr int kBlockSteps = cpu::kTile / kStrip;
/// How far ahead to prefetch memory that is read in order, in bytes.
inline constexpr std::int64_t kAhead = 4096;

inline const cpu::Converter& converter() { return cpu::converter<Target::LASTBIT_TARGET>(); }

/// Floats hold every operand of a narrow op.
template <class Op>
using ItemOf = std::conditional_t<IsNarrow<Op>, float, double>;

/// The real numbers in an element or a result, which is a Single or a struct of Reals.
template <class Value>
inline constexpr int kChannels = std::is_same_v<Value, Single> ? 1 : kFields<Value>;

/// Where the results of an engine go. They are not checked for NaN if they are kNumbers.
template <class Item, bool kNumbers = false, class Result>
LASTBIT_INLINE void store_channels(const Result& result, bool is_for_16_bits, const auto& place) {
  if constexpr (std::is_same_v<Result, Single>) {
    kNumbers ? store(result, place(0)) : store_result(result, place(0));
  } else {
#pragma GCC unroll 8
    for (int index = 0; index < kFields<Result>; ++index) {
      Real field = field_of(result, index);
      if (std::is_same_v<Item, float> && is_for_16_bits) field = rounded_to_odd(field);
      kNumbers ? store(field, place(index)) : store_result(field, place(index));
    }
  }
}

/// A Stream is one channel's share of a block, with at(step, lane) and ahead(step, lane), the
/// address of memory that a later block needs.
template <class Item, class Stream, int kInputs, int kOutputs>
struct Block {
  Stream inputs[kInputs];
  Stream outputs[kOutputs];
  int steps;
  bool is_for_16_bits;

  template <class Element>
  [[nodiscard]] LASTBIT_INLINE Element get(int step, int lane) const {
    if constexpr (std::is_same_v<Element, Single>) {
      return load_single(inputs[0].at(step, lane));
    } else {
      return from_fields<Element>(
          [&](int index) LASTBIT_LAMBDA { return load(inputs[index].at(step, lane)); });
    }
  }

  template <bool kNumbers = false, class Result>
  LASTBIT_INLINE void put(int step, int lane, const Result& result) const {
    store_channels<Item, kNumbers>(result, is_for_16_bits, [&](int index) LASTBIT_LAMBDA {
      return outputs[index].at(step, lane);
    });
  }

  template <int kCount = kInputs>
  LASTBIT_INLINE void prefetch_inputs(int step, int lane) const {
    constexpr int kStreams = std::min(kCount, 3);
#pragma GCC unroll 3
    for (int index = 0; index < kStreams; ++index) {
      prefetch<Item>(inputs[index].ahead(step, lane));
    }
  }

  LASTBIT_INLINE void prefetch_output(int step, int lane) const {
    prefetch<Item>(outputs[0].ahead(step, lane));
  }
};

LASTBIT_END_LANES
