// The engine for pointwise ops. An op supplies Element, kPadding and
//
//   apply(Element) -> Real or Complex
//
// A long formula may also split that into finish(begin(Element)). The two then run in separate
// loops, whose iterations are short enough for the processor to overlap.
#pragma once

#include "cpu/line_loader.h"
#include "cpu/parallel.h"

LASTBIT_BEGIN_LANES

template <class Op, class OwnBlock>
LASTBIT_INLINE void map_block(const Op& op, const OwnBlock& block) {
  using Element = typename Op::Element;
  const auto element = [&](int slot) LASTBIT_LAMBDA {
    block.prefetch_inputs(0, slot);
    block.prefetch_output(0, slot);
    return block.template get<Element>(0, slot);
  };
  const int slots = block.steps * kStrip;
  if constexpr (requires { &Op::begin; }) {
    constexpr int kBatch = 8 * kStrip;
    decltype(op.begin(Element())) begun[kBatch / kLanes];
    for (int first = 0; first < slots; first += kBatch) {
      const int groups = std::min(kBatch, slots - first) / kLanes;
      for (int i = 0; i < groups; ++i) begun[i] = op.begin(element(first + i * kLanes));
      for (int i = 0; i < groups; ++i) block.put(0, first + i * kLanes, op.finish(begun[i]));
    }
  } else {
    for (int slot = 0; slot < slots; slot += kLanes) block.put(0, slot, op.apply(element(slot)));
  }
}

template <class Op>
LASTBIT_OUTLINE void map_part(const Op op, const Plan& plan, std::int64_t at, std::int64_t end) {
  using Loader = LineLoader<Op, kChannels<decltype(op.apply(typename Op::Element()))>>;
  const Line line = Line::of_row(plan, 0);
  Loader loader(plan);
  loader.start(line, kAhead, kAhead);
  for (int count = 0; at < end; at += count) {
    count = Loader::count(at, end);
    map_block(op, loader.fetch(at, count));
    loader.flush(at, count);
  }
}

/// The plan has a single row.
template <class Op>
void map_elements(const Op& op, const Plan& plan) {
  constexpr std::int64_t kPart = cpu::kTaskElements;
  const std::int64_t length = plan.steps.count();
  cpu::parallel_for(divide_up(length, kPart), kPart, [&](std::int64_t part) {
    map_part(op, plan, part * kPart, std::min((part + 1) * kPart, length));
  });
}

LASTBIT_END_LANES
