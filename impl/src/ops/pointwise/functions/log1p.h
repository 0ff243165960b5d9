#pragma once

#include "math/complex_log1p.h"
#include "ops/pointwise/function.h"

LASTBIT_BEGIN_LANES

/// The result wherever the logarithm's series does not apply.
LASTBIT_INLINE Real with_log1p_edges(Real x, Real series) {
  const Real edge = select(x == -1.0, -kInfinity, select(x < -1.0, kNaN, x));
  return select(x > -1.0 && x < kInfinity && !(x == 0.0), series, edge);
}

struct NarrowLog1p : OfOneReal {
  static LASTBIT_INLINE Real apply(Real x) { return with_log1p_edges(x, log1p_fine(x)); }
};

struct WideLog1p : OfOneReal {
  static constexpr int kPackItems = 2;

  /// Below -1/2, 1 + x is exact. Above 2^900, log1p(x) equals log(x) to far less than an ULP.
  static LASTBIT_INLINE Real apply(Real x) {
    const Mask is_low = x < -0.5;
    const Mask is_huge = x > 0x1p900;
    const Real argument = select(is_low, 1.0 + x, select(is_huge, 0x1p-200, 1.0) * x);
    return with_log1p_edges(x, rounded(log_extended(select(is_low || is_huge, 0.0, 1.0),
                                                    {argument, 0.0}, select(is_huge, 200.0, 0.0))));
  }
};

struct ComplexLog1p {
  using Element = Complex;
  static constexpr bool kIsExtended = true;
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
