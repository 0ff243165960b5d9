// sum, mean, prod, amax and amin.
#pragma once

#include "core/plan.h"
#include "math/totals.h"

LASTBIT_BEGIN_LANES

void reductions(const Plan& plan, const auto& engines) {
  with_total(static_cast<Reduce>(plan.variant), plan, {},
             [&](auto... forms) { engines.rows(forms...); });
}

LASTBIT_END_LANES
