// (x - peak) - log(sum of exp(x - peak)). Both parts are at most 0, so nothing cancels.
#pragma once

#include "core/plan.h"
#include "math/row_sums.h"

LASTBIT_BEGIN_LANES

template <class A>
struct LogSoftmax : LogSumOverPeak<A> {
  using State = typename LogSumOverPeak<A>::State;

  struct Summary {
    Real peak;
    typename A::Log log_sum;
  };

  static LASTBIT_INLINE Summary finish(Real peak, State sum, Real /*length*/) {
    return {select(is_finite(peak), peak, kNaN), LogSumOverPeak<A>::log_sum(sum)};
  }

  static LASTBIT_INLINE Real output(Summary row, Real x) {
    return rounded(A::difference(x, row.peak) - row.log_sum);
  }
};

void log_softmax(const Plan& plan, const auto& engines) {
  if (plan.dtype() == DType::float64) return engines.rows(LogSoftmax<Extended>());
  engines.rows(LogSoftmax<Coarse>());
}

LASTBIT_END_LANES
