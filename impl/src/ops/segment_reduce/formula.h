#pragma once

#include "core/plan.h"
#include "math/totals.h"

LASTBIT_BEGIN_LANES

void segment_reduce(const Plan& plan, const auto& engines) {
  with_total(plan.options.reduce, plan, plan.options.segments.initial,
             [&](auto... forms) { engines.segments(forms...); });
}

LASTBIT_END_LANES
