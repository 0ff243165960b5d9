// The pointwise engine for contiguous operands. Its results are those of map.h. A long formula may
// split apply() into
//
//   finish(begin(Element))
#pragma once

#include "cpu/packed.h"
#include "cpu/parallel.h"

LASTBIT_BEGIN_LANES

template <class Op, class Stored>
LASTBIT_OUTLINE void map_run(const Op op, const Plan& plan, Part part) {
  using Element = typename Op::Element;
  const Stored* inputs[kFields<Element>];
  for (int index = 0; index < kFields<Element>; ++index) {
    inputs[index] = elements_at<Stored>(plan, index, 0) + part.first;
  }
  Stored* output = elements_at<Stored>(plan, plan.output_operand(), 0) + part.first;
  const auto element = [&](std::int64_t i) LASTBIT_LAMBDA {
    prefetch(output + i, kAhead / 4);
    return from_fields<Element>([&](int index) LASTBIT_LAMBDA {
      prefetch(inputs[index] + i, kAhead / 4);
      return load(inputs[index] + i);
    });
  };
  if constexpr (requires { &Op::begin; }) {
    write_run(
        output, part.count, [&](std::int64_t i) LASTBIT_LAMBDA { return op.begin(element(i)); },
        [&](const auto& begun) LASTBIT_LAMBDA { return op.finish(begun); });
  } else {
    write_run(output, part.count,
              [&](std::int64_t i) LASTBIT_LAMBDA { return op.apply(element(i)); });
  }
}

/// Returns false if the plan is not packed.
template <class Op>
bool try_packed_map(const Op& op, const Plan& plan) {
  if (plan.steps.loops().size() > 1 || !is_packed<Op>(plan, plan.steps, plan.operands.size())) {
    return false;
  }
  const std::int64_t length = plan.steps.count();
  with_stored_type<Op>(plan, [&]<class Stored>(Stored) {
    cpu::parallel_for(Part::count_in(length, cpu::kTaskElements), cpu::kTaskElements,
                      [&](std::int64_t index) {
                        map_run<Op, Stored>(op, plan, Part::of(length, cpu::kTaskElements, index));
                      });
  });
  return true;
}

LASTBIT_END_LANES
