#pragma once

#include "naive/plain.h"

LASTBIT_BEGIN_LANES

template <class T>
struct NaiveLogSoftmax : PlainExpSum<T> {
  struct Summary {
    T peak;
    T log_sum;
  };

  static LASTBIT_INLINE Summary finish(Real peak, T sum, Real /*length*/) {
    return {T(peak), std::log(sum)};
  }

  static LASTBIT_INLINE Real output(Summary row, Real x) { return T(x) - row.peak - row.log_sum; }
};

inline const char* naive_log_softmax_description() {
  return "x - max - log(sum(exp(x - max))), in three passes on the GPU";
}

void naive_log_softmax(const Plan& plan, const auto& engines) {
  with_plain_type(plan.dtype(), [&]<class T>(T) { engines.rows(NaiveLogSoftmax<T>()); });
}

LASTBIT_END_LANES
