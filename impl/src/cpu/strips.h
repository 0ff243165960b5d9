// Moves the states of folds between lanes, in ways that do not depend on the width of a target.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/convert.h"
#include "lanes/lanes.h"

LASTBIT_BEGIN_LANES

using cpu::kStrip;

/// A strip is kStrip lanes, which is this many Reals.
inline constexpr int kStripGroups = kStrip / kLanes;

/// One lane of a struct of Reals.
template <class State>
using LaneOf = std::array<double, kFields<State>>;

/// Builds a struct of Reals from field(index).
template <class State, class Field>
LASTBIT_INLINE State from_fields(const Field& field) {
  Real fields[kFields<State>];
#pragma GCC unroll 16
  for (int index = 0; index < kFields<State>; ++index) fields[index] = field(index);
  State state;
  std::memcpy(static_cast<void*>(&state), fields, sizeof state);
  return state;
}

template <class State>
LASTBIT_INLINE Real field_of(const State& state, int index) {
  Real field;
  std::memcpy(static_cast<void*>(&field),
              reinterpret_cast<const std::byte*>(&state) + index * sizeof field, sizeof field);
  return field;
}

template <class State>
LASTBIT_INLINE State select_fields(const Mask& mask, const State& yes, const State& no) {
  return from_fields<State>([&](int index) LASTBIT_LAMBDA {
    return select(mask, field_of(yes, index), field_of(no, index));
  });
}

template <class State>
LASTBIT_INLINE LaneOf<State> first_lanes(const State& state) {
  LaneOf<State> lane;
#pragma GCC unroll 16
  for (int index = 0; index < kFields<State>; ++index) {
    lane[index] = first_lane(field_of(state, index));
  }
  return lane;
}

template <class State>
LASTBIT_INLINE State in_every_lane(const LaneOf<State>& lane) {
  return from_fields<State>([&](int index) LASTBIT_LAMBDA { return Real(lane[index]); });
}

/// Merges the lanes of a strip in a fixed tree, which overwrites `states`. Every lane gets the
/// total.
template <class Fold>
LASTBIT_INLINE typename Fold::State merge_strip(typename Fold::State* states) {
  using State = typename Fold::State;
  for (int distance = kStripGroups / 2; distance > 0; distance /= 2) {
    for (int group = 0; group < distance; ++group) {
      states[group] = Fold::merge(states[group], states[group + distance]);
    }
  }
  State total = states[0];
#pragma GCC unroll 5
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    total = Fold::merge(total, from_fields<State>([&](int index) LASTBIT_LAMBDA {
                          return exchange_lanes(field_of(total, index), distance);
                        }));
  }
  return total;
}

LASTBIT_END_LANES
