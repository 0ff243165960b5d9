// The formulas of formula.h, for the rows whose numbers need no range beyond a double's.
#pragma once

#include "math/moments.h"

LASTBIT_BEGIN_LANES

template <class A>
struct QuickLogSumExpBackward : Moments<A> {
  using Guide = Peak;
  using Number = typename A::Number;
  using State = typename Moments<A>::State;
  static constexpr bool kReusesTerms = true;

  static LASTBIT_INLINE Number term(Real peak, const Perturbed<A>& x) {
    return A::weight(x.input, peak);
  }

  /// The moment only shows whether the gradient is in range.
  static LASTBIT_INLINE State add(const State& sum, Real /*peak*/, const Perturbed<A>& x,
                                  const Number& weight) {
    return {sum.total + weight, sum.moment + leading(A::number(x.gradient))};
  }

  struct Summary {
    Real soundness;
    Number reciprocal;
  };

  static LASTBIT_INLINE Summary finish(Real peak, const State& sum, Real /*length*/) {
    return {if_sound<A>(peak, sum.total + sum.moment, 0.0), reciprocal_of<A>(sum.total)};
  }

  static LASTBIT_INLINE Real output(const Summary& row, const Perturbed<A>& x,
                                    const Number& weight) {
    return A::result(weight * row.reciprocal * (x.gradient * A::kUnit));
  }
};

template <class A>
struct QuickLogSumExpJvp : Moments<A> {
  using Guide = Peak;
  using Number = typename A::Number;
  using State = typename Moments<A>::State;

  static LASTBIT_INLINE Number term(Real peak, const Perturbed<A>& x) {
    return A::weight(x.input, peak);
  }

  static LASTBIT_INLINE State add(const State& sum, Real /*peak*/, const Perturbed<A>& x,
                                  const Number& weight) {
    return Moments<A>::with(sum, weight, A::number(x.gradient));
  }

  static LASTBIT_INLINE Real finish(Real peak, const State& sum, Real /*length*/) {
    const Number mean = sum.moment * reciprocal_of<A>(sum.total);
    return if_sound<A>(peak, sum.moment, A::result(scaled(mean, A::kUnit)));
  }
};

LASTBIT_END_LANES
