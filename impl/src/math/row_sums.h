// Folds that the softmax family shares.
#pragma once

#include "math/arithmetic.h"

LASTBIT_BEGIN_LANES

/// The largest element. It ignores NaN, which the exponentials carry instead.
struct Maximum {
  using State = Real;

  static LASTBIT_INLINE State identity() { return -kInfinity; }
  static LASTBIT_INLINE State push(State peak, Real x) { return max(x, peak); }
  static LASTBIT_INLINE State merge(State a, State b) { return max(a, b); }
};

/// log(sum of exp(x - peak)), accurate relative to itself however close it is to 0: the peak's own
/// term of 1 is counted, not added, and the rest goes through log1p.
template <class A>
struct LogSumOverPeak {
  using Element = Real;
  using Guide = Maximum;
  using Weight = typename A::Weight;
  static constexpr bool kSuitsBlocks = true;
  static constexpr double kPadding[] = {-kInfinity};

  struct State {
    Weight below_peak;
    Real at_peak;
  };

  static LASTBIT_INLINE State identity() { return {exactly<Weight>(0.0), 0.0}; }

  static LASTBIT_INLINE State term(Real peak, Real x) {
    const Mask at_peak = x == peak;
    return {select(at_peak, exactly<Weight>(0.0), A::faint_exp(A::difference(x, peak))),
            select(at_peak, 1.0, 0.0)};
  }

  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.below_peak + b.below_peak, a.at_peak + b.at_peak};
  }

  /// NaN if the row has a NaN, and otherwise finite, even for an infinite peak or an empty row.
  static LASTBIT_INLINE typename A::Log log_sum(State sum) {
    return A::log1p(sum.below_peak + max(sum.at_peak - 1.0, 0.0) * A::kUnit);
  }
};

LASTBIT_END_LANES
