// What the quick forms of the softmax family's derivatives share. A is from bounded_weights.h.
#pragma once

#include "math/bounded_weights.h"
#include "math/row_sums.h"
#include "math/weights.h"

LASTBIT_BEGIN_LANES

/// The sum of the weights, and of the weights times some form of the gradients.
template <class A>
struct Moments : Derivative<A> {
  using Number = typename A::Number;
  static constexpr bool kMayDecline = true;

  struct State {
    Number total;
    Number moment;
  };
  using Partial = State;

  static LASTBIT_INLINE State identity() { return {exactly<Number>(0.0), exactly<Number>(0.0)}; }
  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    return {a.total + b.total, a.moment + b.moment};
  }

  static LASTBIT_INLINE Partial start() { return identity(); }
  static LASTBIT_INLINE State close(const Partial& sum) { return sum; }

  static LASTBIT_INLINE Partial with(const Partial& sum, const Number& weight,
                                     const Number& gradient) {
    return {sum.total + weight, fma(weight, gradient, sum.moment)};
  }
};

/// kUnit / total, which is near 1 / n to 1.
template <class A>
LASTBIT_INLINE typename A::Number reciprocal_of(const typename A::Number& total) {
  return exactly<typename A::Number>(A::kUnit) / normalised(total);
}

/// x, or NaN if the row is to be declined. `sum` has taken in every weight and gradient.
template <class A>
LASTBIT_INLINE Real if_sound(Real peak, const typename A::Number& sum, Real x) {
  return select(A::holds(peak) && is_finite(leading(sum)), x, kNaN);
}

LASTBIT_END_LANES
