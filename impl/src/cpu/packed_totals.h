// Reduces packed runs, which are rows or segments, to one result each.
#pragma once

#include <bit>
#include <cmath>
#include <span>

#include "cpu/packed_fold.h"
#include "cpu/runs.h"

LASTBIT_BEGIN_LANES

/// A lane finishes each run. Returns a bit for each whose result is NaN.
template <class Op, class Stored>
LASTBIT_OUTLINE std::uint32_t reduce_runs(const Op& op, std::span<const cpu::Run> runs) {
  using State = typename Op::State;
  double peaks[kStrip] = {};
  double lengths[kStrip] = {};
  double totals[kFields<State>][kStrip] = {};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const std::int64_t length = runs[index].length;
    PackedFold<Op, Stored> fold{reinterpret_cast<const Stored*>(runs[index].input)};
    if constexpr (HasGuide<Op>) {
      peaks[index] = fold.peak = peak_of(fold.elements, length);
      fold.ahead = ahead_of_row<Stored>(length);
    }
    const LaneOf<State> total = fold.total(length);
    for (int field = 0; field < kFields<State>; ++field) totals[field][index] = total[field];
    lengths[index] = static_cast<double>(length);
  }

  Stored results[kStrip];
  double unrounded[kStrip];
  for (std::size_t lane = 0; lane < runs.size(); lane += kLanes) {
    const auto total =
        from_fields<State>([&](int field) LASTBIT_LAMBDA { return load(totals[field] + lane); });
    const Real result = op.finish(guide_from<Op>(load(peaks + lane)), total, load(lengths + lane));
    store_result(result, results + lane);
    store(result, unrounded + lane);
  }
  std::uint32_t invalid = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    std::memcpy(runs[index].output, results + index, sizeof(Stored));
    invalid |= std::uint32_t{std::isnan(unrounded[index])} << index;
  }
  return invalid;
}

/// Reduces up to kStrip runs, and calls redo(run) for each that the op has declined.
template <class Op>
void reduce_or_redo(const Op& op, const Plan& plan, std::span<const cpu::Run> runs,
                    const auto& redo) {
  with_stored_type<Op>(plan, [&]<class Stored>(Stored) {
    std::uint32_t invalid = reduce_runs<Op, Stored>(op, runs);
    for (; MayDecline<Op> && invalid != 0; invalid &= invalid - 1) {
      redo(runs[std::countr_zero(invalid)]);
    }
  });
}

LASTBIT_END_LANES
