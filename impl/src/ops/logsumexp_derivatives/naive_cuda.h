#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

template <class T>
struct NaiveLogSumExpBackward : PlainSum<T> {
  using Guide = Peak;
  using Element = typename PlainMoments<T>::Element;
  static constexpr int kPackItems = PlainMoments<T>::kPackItems;
  static constexpr bool kReusesTerms = true;

  static LASTBIT_INLINE T term(Real peak, const Element& x) { return plain_exp<T>(x.input, peak); }
  static LASTBIT_INLINE T finish(Real /*peak*/, T total, Real /*length*/) { return total; }

  static LASTBIT_INLINE Stored<T> output(T total, const Element& x, T weight) {
    return stored(plain<T>(x.gradient) * conjugate(weight / total));
  }
};

template <class T>
struct NaiveLogSumExpJvp : PlainMoments<T> {
  using Guide = Peak;

  static LASTBIT_INLINE Stored<T> finish(Real /*peak*/, typename PlainMoments<T>::State sum,
                                         Real /*length*/) {
    return stored(sum.moment / sum.total);
  }
};

inline const char* naive_logsumexp_derivatives_description() {
  return "the textbook formula in exp(x - max), on the GPU";
}

void naive_logsumexp_derivatives(const Plan& plan, const auto& engines) {
  with_plain_number(plan.dtype(), [&]<class T>(T) {
    plan.reduces ? engines.rows(NaiveLogSumExpJvp<T>()) : engines.rows(NaiveLogSumExpBackward<T>());
  });
}

LASTBIT_END_LANES
