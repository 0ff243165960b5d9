// The engine for pointwise ops. An op supplies Element, kPadding and
//
//   apply(Element) -> Real or Complex
#pragma once

#include "cpu/parallel.h"
#include "cpu/tile.h"

LASTBIT_BEGIN_LANES

template <class Op>
void map_steps(const Op& op, const Plan& plan, const Panel& panel, std::int64_t first,
               std::int64_t end) {
  Tile<Op> tile(plan, panel);
  while (first < end) {
    const int count = tile.fetch(first, end);
    for (int slot = 0; slot < count * kStrip; slot += kLanes) {
      tile.put(slot, op.apply(tile.get(slot)));
    }
    tile.flush(count);
    first += count;
  }
}

/// The plan has a single row.
template <class Op>
void map_elements(const Op& op, const Plan& plan) {
  constexpr std::int64_t kTaskSteps = cpu::kTaskElements / kStrip;
  const Panel panel(plan, converter(), 0);
  cpu::parallel_for(divide_up(panel.steps(), kTaskSteps), cpu::kTaskElements, [&](std::int64_t i) {
    map_steps(op, plan, panel, i * kTaskSteps, std::min((i + 1) * kTaskSteps, panel.steps()));
  });
}

LASTBIT_END_LANES
