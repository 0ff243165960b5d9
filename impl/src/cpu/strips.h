// Moves the states of folds between lanes, in ways that do not depend on the width of a target.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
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

/// One copy of a merge, for the places where speed does not count.
template <class Fold>
LASTBIT_OUTLINE void merge_into(typename Fold::State& a, const typename Fold::State& b) {
  a = Fold::merge(a, b);
}

/// Only the merges of small states are worth their code at each level of a tree.
template <class Fold>
LASTBIT_INLINE typename Fold::State merged(typename Fold::State a, const typename Fold::State& b) {
  if constexpr (kFields<typename Fold::State> <= 4) {
    return Fold::merge(a, b);
  } else {
    merge_into<Fold>(a, b);
    return a;
  }
}

// A strip's lanes are merged in one tree on every target: lane i with lane i + 16, then with i + 8,
// and so on. merge_groups() makes the levels above kLanes, and either of the next two the rest.

/// Overwrites `states`.
template <class Fold>
LASTBIT_INLINE typename Fold::State merge_groups(typename Fold::State* states) {
  for (int distance = kStripGroups / 2; distance > 0; distance /= 2) {
    for (int group = 0; group < distance; ++group) {
      states[group] = merged<Fold>(states[group], states[group + distance]);
    }
  }
  return states[0];
}

template <class Fold>
LASTBIT_INLINE LaneOf<typename Fold::State> merge_lanes(typename Fold::State total) {
  using State = typename Fold::State;
#pragma GCC unroll 5
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    total = merged<Fold>(total, from_fields<State>([&](int index) LASTBIT_LAMBDA {
                           return exchange_lanes(field_of(total, index), distance);
                         }));
  }
  return first_lanes(total);
}

/// Lane i of the result is the total of states[i], of which there are up to kLanes. Sharing each
/// level between two states takes one merge for each in all. Overwrites `states`.
template <class Fold>
LASTBIT_INLINE typename Fold::State merge_lanes_of_each(typename Fold::State* states, int count) {
  using State = typename Fold::State;
#pragma GCC unroll 5
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    for (int index = 0; index < std::min(distance, count); ++index) {
      const State& a = states[index];
      const State& b = states[index + distance < count ? index + distance : index];
      const auto lower = [&](int field) LASTBIT_LAMBDA {
        return alternate_lanes(field_of(a, field), exchange_lanes(field_of(b, field), distance),
                               distance);
      };
      const auto upper = [&](int field) LASTBIT_LAMBDA {
        return alternate_lanes(exchange_lanes(field_of(a, field), distance), field_of(b, field),
                               distance);
      };
      states[index] = merged<Fold>(from_fields<State>(lower), from_fields<State>(upper));
    }
  }
  return states[0];
}

/// A bit for each lane in which the first field is NaN.
template <class State>
LASTBIT_INLINE std::uint32_t invalid_lanes(const State& state) {
  if (!any(is_nan(field_of(state, 0)))) return 0;
  double values[kLanes];
  store(field_of(state, 0), values);
  std::uint32_t lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane)
    lanes |= std::uint32_t{std::isnan(values[lane])} << lane;
  return lanes;
}

LASTBIT_END_LANES
