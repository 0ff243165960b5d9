#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

template <class T>
struct NaiveSoftmax : PlainExpSum<T> {
  static constexpr bool kReusesTerms = true;
  static LASTBIT_INLINE T finish(Real /*peak*/, T sum, Real /*length*/) { return sum; }
  static LASTBIT_INLINE Real output(T sum, Real /*x*/, T term) { return term / sum; }
};

inline const char* naive_softmax_description() {
  return "exp(x - max) / sum(exp(x - max)), in three passes on the GPU";
}

void naive_softmax(const Plan& plan, const auto& engines) {
  with_plain_type(plan.dtype(), [&]<class T>(T) { engines.rows(NaiveSoftmax<T>()); });
}

LASTBIT_END_LANES
