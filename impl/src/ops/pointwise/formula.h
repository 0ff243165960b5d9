#pragma once

#include "pointwise_list.h"

LASTBIT_BEGIN_LANES

void pointwise(const Plan& plan, const auto& engines) {
  for_each_pointwise([&]<class Function>(Function, std::string_view op) {
    if (op == plan.op) Function::run(plan, engines);
  });
}

LASTBIT_END_LANES
