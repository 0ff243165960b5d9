#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

template <class T>
struct NaiveLogSumExp : PlainExpSum<T> {
  static LASTBIT_INLINE Real finish(Real peak, T sum, Real /*length*/) {
    return T(peak) + std::log(sum);
  }
};

template <class T>
struct NaiveComplexLogSumExp {
  using Element = Complex;
  using State = PlainComplex<T>;

  static LASTBIT_INLINE State identity() { return {0, 0}; }
  static LASTBIT_INLINE State merge(State a, State b) { return a + b; }
  static LASTBIT_INLINE State of(Complex z) { return exp(State{T(z.re), T(z.im)}); }

  static LASTBIT_INLINE Complex finish(NoGuide::State, State sum, Real /*length*/) {
    return stored(log(sum));
  }
};

inline const char* naive_logsumexp_description() {
  return "max + log(sum(exp(x - max))) on the GPU; unshifted for complex x";
}

void naive_logsumexp(const Plan& plan, const auto& engines) {
  with_plain_type(plan.dtype(), [&]<class T>(T) {
    if (is_complex(plan.dtype())) return engines.rows(NaiveComplexLogSumExp<T>());
    engines.rows(NaiveLogSumExp<T>());
  });
}

LASTBIT_END_LANES
