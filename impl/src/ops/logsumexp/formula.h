// peak + log(sum of exp(x - peak)). The two cancel for log-probabilities, hence the fine
// arithmetic.
#pragma once

#include "core/plan.h"
#include "math/complex_log_sum.h"
#include "math/row_op.h"
#include "math/row_sums.h"

LASTBIT_BEGIN_LANES

template <class A>
struct LogSumExp : LogSumOverPeak<A> {
  using State = typename LogSumOverPeak<A>::State;

  static LASTBIT_INLINE Real finish(Real peak, State sum, Real /*length*/) {
    return rounded(LogSumOverPeak<A>::log_sum(sum) + peak);
  }
};

struct ComplexLogSumExp : ComplexLogSum {
  static LASTBIT_INLINE Complex finish(NoGuide::State, const State& sum, Real /*length*/) {
    return result(sum);
  }
};

void logsumexp(const Plan& plan, const auto& engines) {
  if (is_complex(plan.dtype())) return engines.rows(ComplexLogSumExp());
  if (plan.dtype() == DType::float64) return engines.rows(LogSumExp<Extended>());
  engines.rows(LogSumExp<Fine>(), LogSumExp<Plain>());
}

LASTBIT_END_LANES
