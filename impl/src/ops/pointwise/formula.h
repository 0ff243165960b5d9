#pragma once

#include "pointwise_list.h"

LASTBIT_BEGIN_LANES

void pointwise(const Plan& plan, const auto& engines) {
  with_pointwise(plan.variant, [&]<class Function>(Function) { Function::run(plan, engines); });
}

LASTBIT_END_LANES
