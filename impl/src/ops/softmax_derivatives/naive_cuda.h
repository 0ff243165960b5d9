#pragma once

#include "naive/plain.h"
#include "ops/softmax_derivatives/variant.h"

LASTBIT_BEGIN_LANES

template <class T, bool kIsLogBackward>
struct NaiveSoftmaxDerivative : PlainMoments<T> {
  using Guide = Peak;
  using Element = typename PlainMoments<T>::Element;
  using State = typename PlainMoments<T>::State;
  static constexpr bool kReusesTerms = true;

  bool is_weighted;

  static LASTBIT_INLINE State term(Real peak, const Element& x) {
    const State weighted = PlainMoments<T>::term(peak, x);
    return kIsLogBackward ? State{weighted.total, T(x.gradient)} : weighted;
  }

  static LASTBIT_INLINE State finish(Real /*peak*/, State sum, Real /*length*/) {
    return {sum.total, sum.moment / sum.total};
  }

  [[nodiscard]] LASTBIT_INLINE Real output(State row, const Element& x, State own) const {
    if (kIsLogBackward) return T(x.gradient) - own.total * row.moment;
    return (T(x.gradient) - row.moment) * (is_weighted ? own.total / row.total : 1);
  }
};

inline const char* naive_softmax_derivatives_description() {
  return "the textbook formula in p = softmax(x), in three passes on the GPU";
}

void naive_softmax_derivatives(const Plan& plan, const auto& engines) {
  with_plain_type(plan.dtype(), [&]<class T>(T) {
    if (plan.is(SoftmaxDerivative::log_backward))
      return engines.rows(NaiveSoftmaxDerivative<T, true>());
    engines.rows(NaiveSoftmaxDerivative<T, false>{{}, plan.is(SoftmaxDerivative::symmetric)});
  });
}

LASTBIT_END_LANES
