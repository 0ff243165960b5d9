// (x - peak) - log(sum of exp(x - peak)). Both parts are at most 0, so nothing cancels.
#pragma once

#include "core/plan.h"
#include "math/row_sums.h"
#include "math/single_exp.h"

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
};

struct SingleLogSoftmax : SingleWeights {
  using General = LogSoftmax<Coarse>;
  using State = General::State;

  struct Partial {
    Single below_peak;
    Single at_peak;
  };

  static LASTBIT_INLINE State identity() { return General::identity(); }
  static LASTBIT_INLINE State merge(State a, State b) { return General::merge(a, b); }
  static LASTBIT_INLINE Partial start() { return {0.0F, 0.0F}; }

  static LASTBIT_INLINE Partial add(Partial sum, Real peak, Single x, Single term) {
    const SingleMask at_peak = x == to_single(peak);
    return {add_where(!at_peak, sum.below_peak, term), add_where(at_peak, sum.at_peak, Single(1))};
  }

  static LASTBIT_INLINE State close(Partial sum) {
    return {to_real(sum.below_peak) * (1 / kSingleUnit), to_real(sum.at_peak)};
  }

  static LASTBIT_INLINE General::Summary finish(Real peak, State sum, Real length) {
    return General::finish(peak, sum, length);
  }

  static LASTBIT_INLINE Single output(General::Summary row, Single x) {
    return (x - to_single(row.peak)) - to_single(row.log_sum);
  }
};

void log_softmax(const Plan& plan, const auto& engines) {
  if (plan.dtype() == DType::float64) return engines.rows(LogSoftmax<Loose>());
  if (plan.dtype() == DType::float32) return engines.rows(LogSoftmax<Coarse>());
  engines.rows(LogSoftmax<Coarse>(), SingleLogSoftmax());
}

LASTBIT_END_LANES
