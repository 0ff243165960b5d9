// Kernel bodies are written for a team: one thread, a warp or a block, that takes one item of work.
// device_team.cuh makes a team from GPU threads, and host_team.h emulates one. Both offer
//
//   kSize                              1, kWarp or kBlock
//   Registers<T>                       a T for each thread, indexed by the thread
//   each_thread(f)                     runs f(thread) in every thread, in no particular order
//   sync()                             a barrier
//   write_shared(value), read_shared<T>()    one T in shared memory, which all threads read
//   reduce<Fold>(states)               leaves the total in thread 0, and garbage in the others
//   exclusive_scan<Fold>(states, carry)
//
// Code outside each_thread() runs in every thread on a GPU and once on the host, so it may depend
// only on values that the whole team shares.
#pragma once

#include "lanes/lanes.h"

LASTBIT_BEGIN_LANES

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

template <class Team, class T>
using Registers = typename Team::template Registers<T>;

/// One thread's value, for the whole team.
template <class T, class Team>
LASTBIT_INLINE T broadcast(Team& team, Registers<Team, T>& values, int source) {
  if constexpr (Team::kSize == 1) {
    return values[0];
  } else {
    team.each_thread([&](int thread) {
      if (thread == source) team.write_shared(values[thread]);
    });
    team.sync();
    const T value = team.template read_shared<T>();
    team.sync();
    return value;
  }
}

/// The merge of partial(thread) over all threads, for the whole team.
template <class Fold, class Team, class Partial>
LASTBIT_INLINE typename Fold::State merge_threads(Team& team, Partial partial) {
  Registers<Team, typename Fold::State> states;
  team.each_thread([&](int thread) { states[thread] = partial(thread); });
  if constexpr (Team::kSize > 1) team.template reduce<Fold>(states);
  return broadcast<typename Fold::State>(team, states, 0);
}

/// How rows are cut into items of work. Items that are neighbours take neighbouring rows.
struct Spans {
  std::int64_t rows;
  std::int64_t row_length;
  /// Spans in a row, and elements in each but the last.
  std::int64_t per_row;
  std::int64_t length;

  struct Span {
    std::int64_t row;
    std::int64_t first;
    std::int64_t end;
  };

  [[nodiscard]] LASTBIT_INLINE Span of(std::int64_t item) const {
    if (per_row == 1) return {item, 0, row_length};
    const std::int64_t first = item / rows * length;
    return {item % rows, first, row_length - first < length ? row_length : first + length};
  }
};

LASTBIT_END_LANES
