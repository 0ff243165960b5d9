#pragma once

#include "math/complex_log1p.h"
#include "ops/pointwise/function.h"

LASTBIT_BEGIN_LANES

/// Replaces the series wherever it does not apply.
LASTBIT_INLINE Real with_log1p_edges(Real x, Real series) {
  const Mask applies = x > -1.0 && x < kInfinity;
  if (all(applies)) [[likely]]
    return series;
  return select(applies, series, select(x == -1.0, -kInfinity, select(x < -1.0, kNaN, x)));
}

struct NarrowLog1p : OfOneReal<false> {
  /// The result has the sign of x, even at 0.
  static LASTBIT_INLINE Real apply(Real x) {
    return with_log1p_edges(x, from_bits(to_bits(log1p_reduced(x)) | (to_bits(x) & kSignBit)));
  }
};

struct WideLog1p : OfOneReal<true> {
  /// Above 2^900, log1p(x) equals log(x) to far less than an ULP. The offset of f is exact up to
  /// k = 53, and beyond that is off by 2^-54 in a result above 36.
  static LASTBIT_INLINE Real apply(Real x) {
    const Mask is_huge = x > 0x1p900;
    const Real shrunk = select(is_huge, x * 0x1p-200, x);
    const LogReduction parts = reduce_log(1.0 + shrunk);
    const Twofold log = log_from_parts(add_where(is_huge, parts.k, 200.0),
                                       fast_two_sum(parts.power - 1.0, shrunk * parts.power));
    // The division would cost a subnormal x its last bit.
    return with_log1p_edges(x, select(abs(x) < kLog1pIsIdentity, x, log.hi + log.lo));
  }
};

struct ComplexLog1p {
  using Element = Complex;
  static constexpr bool kIsWide = true;
  static constexpr double kPadding[] = {0, 0};

  static LASTBIT_INLINE Complex apply(Complex z) { return complex_log1p(z); }
};

struct log1p_op : Pointwise {
  static constexpr bool kAcceptsComplex = true;
  static constexpr const char* kNaive = "log(1 + x)";

  template <class T>
  static LASTBIT_INLINE T naive(T x, T /*other*/) {
    using std::log;
    return log(T(1) + x);
  }

  static void run(const Plan& plan, const auto& engines) {
    if (is_complex(plan.dtype())) return engines.map(ComplexLog1p());
    plan.is_wide() ? engines.map(WideLog1p()) : engines.map(NarrowLog1p());
  }
};

LASTBIT_END_LANES
