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

/// The first of the largest inputs, and the gradient that goes with it. It too ignores NaN.
struct FirstPeak {
  struct State {
    Real peak;
    Real centre;
  };

  static LASTBIT_INLINE State identity() { return {-kInfinity, 0.0}; }
  static LASTBIT_INLINE State merge(State earlier, State later) {
    return {max(later.peak, earlier.peak),
            select(later.peak > earlier.peak, later.centre, earlier.centre)};
  }

  template <class Element>
  static LASTBIT_INLINE State push(State state, const Element& x) {
    return merge(state, {x.input, x.gradient});
  }
};

/// log(sum of exp(x - peak)), accurate relative to itself however close it is to 0: the peak's own
/// term of 1 is counted, not added, and the rest goes through log1p.
template <class A>
struct LogSumOverPeak {
  using Element = Real;
  using Guide = Maximum;
  using Weight = typename A::Weight;
  static constexpr bool kIsWide = A::kIsWide;
  static constexpr double kPadding[] = {-kInfinity};

  struct State {
    Weight below_peak;
    Real at_peak;
  };
  using Partial = State;

  static LASTBIT_INLINE State identity() { return {exactly<Weight>(0.0), 0.0}; }

  static LASTBIT_INLINE Weight term(Real peak, Real x) {
    return A::faint_exp(A::difference(x, peak));
  }

  static LASTBIT_INLINE Partial start() { return identity(); }
  static LASTBIT_INLINE State close(const Partial& sum) { return sum; }

  static LASTBIT_INLINE Partial add(const Partial& sum, Real peak, Real x, const Weight& term) {
    const Mask at_peak = x == peak;
    return {add_where(!at_peak, sum.below_peak, term), add_where(at_peak, sum.at_peak, 1.0)};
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
