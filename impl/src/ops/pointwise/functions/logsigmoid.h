// -log(1 + exp(-x)) is softplus with a beta of -1.
#pragma once

#include "ops/pointwise/function.h"
#include "ops/pointwise/functions/softplus.h"

LASTBIT_BEGIN_LANES

struct logsigmoid_op : Pointwise {
  static constexpr const char* kNaive = "log(1 / (1 + exp(-x)))";

  template <class T>
  static LASTBIT_INLINE T naive(T x, T /*other*/) {
    using std::exp, std::log;
    return log(T(1) / (T(1) + exp(-x)));
  }

  static void run(const Plan& plan, const auto& engines) { map_softplus(plan, -1, engines); }
};

LASTBIT_END_LANES
