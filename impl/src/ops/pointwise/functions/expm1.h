// With x = k log(2) + r, the result is 2^k (expm1(r) + 1 - 2^-k), in which little cancels.
#pragma once

#include "math/ranged.h"
#include "ops/pointwise/function.h"

LASTBIT_BEGIN_LANES

struct NarrowExpm1 : OfOneReal<false> {
  static LASTBIT_INLINE Real apply(Real x) {
    // The bounds pass NaN on, and float32 has overflowed or reached -1 by then.
    const ExpReduction parts = reduce_exp<0>(min(100.0, max(-60.0, x)));
    const Real small = fma(horner<coefficients::kExpFine>(parts.r) * parts.r, parts.r, parts.r);
    return select(x == 0.0, x, fma(small, parts.power, parts.power - 1.0));
  }
};

struct WideExpm1 : OfOneReal<true> {
  static LASTBIT_INLINE Real apply(Real x) {
    const ExpSeries series = ExpSeries::of({min(720.0, max(-60.0, x)), 0.0});
    const Real k = series.parts.k;
    Twofold small = Twofold{series.r.hi, 0.0} * series.slope;
    small.lo = fma(series.r.lo, 1.0 + small.hi, small.lo);
    const Twofold sum = two_sum(1.0, -power_of_two(-min(k, 200.0))) + small;
    return select(abs(x) < 0x1p-70, x, rounded(RangedReal{sum, k}));
  }
};

struct expm1_op : Pointwise {
  static constexpr const char* kNaive = "exp(x) - 1";

  template <class T>
  static LASTBIT_INLINE T naive(T x, T /*other*/) {
    using std::exp;
    return exp(x) - T(1);
  }

  static void run(const Plan& plan, const auto& engines) {
    plan.is_wide() ? engines.map(WideExpm1()) : engines.map(NarrowExpm1());
  }
};

LASTBIT_END_LANES
