// The weights are taken from the input, since those of a rounded logsumexp do not sum to 1.
#pragma once

#include "core/plan.h"
#include "math/row_op.h"
#include "math/weights.h"
#include "ops/logsumexp_derivatives/quick.h"

LASTBIT_BEGIN_LANES

/// g conj(p)
template <class A>
struct LogSumExpBackward : Derivative<A> {
  using Guide = Peak;
  using State = typename A::Number;
  static constexpr bool kReusesTerms = true;

  static LASTBIT_INLINE State identity() { return A::zero(); }
  static LASTBIT_INLINE State merge(const State& a, const State& b) { return a + b; }
  static LASTBIT_INLINE State term(Real peak, const Perturbed<A>& x) {
    return A::weight(x.input, peak);
  }
  static LASTBIT_INLINE State finish(Real /*peak*/, const State& total, Real /*length*/) {
    return A::inverse(total);
  }

  static LASTBIT_INLINE auto output(const State& reciprocal, const Perturbed<A>& x,
                                    const State& weight) {
    return rounded(conj(weight * reciprocal) * A::number(x.gradient));
  }
};

/// The sum of p v, which over nothing is 0.
template <class A>
struct LogSumExpJvp : Derivative<A> {
  using Guide = Peak;
  using Number = typename A::Number;

  struct State {
    Number total;
    Number moment;
  };

  static LASTBIT_INLINE State identity() { return {A::zero(), A::zero()}; }
  static LASTBIT_OUTLINE State merge(const State& a, const State& b) {
    return {a.total + b.total, a.moment + b.moment};
  }

  static LASTBIT_INLINE State term(Real peak, const Perturbed<A>& x) {
    const Number weight = A::weight(x.input, peak);
    return {weight, weight * A::number(x.gradient)};
  }

  static LASTBIT_INLINE typename A::Value finish(Real /*peak*/, const State& sum, Real length) {
    return rounded(select(length == 0.0, A::zero(), sum.moment * A::inverse(sum.total)));
  }
};

template <class A, class... Quick>
void logsumexp_derivatives_in(const Plan& plan, const auto& engines) {
  plan.reduces ? engines.rows(LogSumExpJvp<A>(), QuickLogSumExpJvp<Quick>()...)
               : engines.rows(LogSumExpBackward<A>(), QuickLogSumExpBackward<Quick>()...);
}

void logsumexp_derivatives(const Plan& plan, const auto& engines) {
  if (is_complex(plan.dtype())) return logsumexp_derivatives_in<ComplexWeights>(plan, engines);
  if (plan.is_wide()) return logsumexp_derivatives_in<WideWeights, TwofoldWeights>(plan, engines);
  logsumexp_derivatives_in<NarrowWeights, ShallowWeights>(plan, engines);
}

LASTBIT_END_LANES
