#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

inline const char* naive_segment_reduce_description() {
  return "a thread for each segment on the GPU";
}

void naive_segment_reduce(const Plan& plan, const auto& engines) {
  with_plain_total(plan, plan.options.reduce, [&](auto op) { engines.segments(op); });
}

LASTBIT_END_LANES
