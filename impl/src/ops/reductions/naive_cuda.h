#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

inline const char* naive_reductions_description() {
  return "a tree of plain operations on the GPU";
}

void naive_reductions(const Plan& plan, const auto& engines) {
  with_plain_total(plan, static_cast<Reduce>(plan.variant), [&](auto op) { engines.rows(op); });
}

LASTBIT_END_LANES
