#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

inline const char* naive_reductions_description() {
  return "a tree of plain operations on the GPU";
}

void naive_reductions(const Plan& plan, const auto& engines) {
  with_plain_total(plan, parse_reduce(plan.op), [&](auto op) { engines.rows(op); });
}

LASTBIT_END_LANES
