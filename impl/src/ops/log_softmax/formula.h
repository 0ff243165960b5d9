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
    const Real finite_peak = select(is_finite(peak), peak, kNaN);
    if constexpr (A::kIsWide) {
      return {finite_peak, LogSumOverPeak<A>::log_sum(sum)};
    } else {
      // faint_exp gives a tiny number, and not 0, for an element of -inf. Left in, that would turn
      // an exact result of 0 into a negative one.
      const Real log_sum = LogSumOverPeak<A>::log_sum(sum);
      return {finite_peak, select(log_sum < 0x1p-200, 0.0, log_sum)};
    }
  }

  static LASTBIT_INLINE Real output(Summary row, Real x) {
    return rounded(A::difference(x, row.peak) - row.log_sum);
  }

  static constexpr bool kIsWide = A::kIsWide;
  static LogSoftmax packed() { return {}; }
};

void log_softmax(const Plan& plan, const auto& engines) {
  if (plan.dtype() == DType::float64) return engines.rows(LogSoftmax<Extended>());
  engines.rows(LogSoftmax<Coarse>());
}

LASTBIT_END_LANES
