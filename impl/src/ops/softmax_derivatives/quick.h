// The formulas of formula.h, for the rows whose numbers need no range beyond a double's.
#pragma once

#include "math/moments.h"

LASTBIT_BEGIN_LANES

template <class A>
struct QuickCentredGradient : Moments<A> {
  using Guide = FirstPeak;
  using Number = typename A::Number;
  using State = typename Moments<A>::State;
  static constexpr bool kReusesTerms = true;

  bool is_weighted;

  struct Summary {
    Real centre;
    /// Times kUnit.
    Number mean;
    Number reciprocal;
  };

  static LASTBIT_INLINE Number term(FirstPeak::State top, const Perturbed<A>& x) {
    return A::weight(x.input, top.peak);
  }

  static LASTBIT_INLINE State add(const State& sum, FirstPeak::State top, const Perturbed<A>& x,
                                  const Number& weight) {
    return Moments<A>::with(sum, weight, A::difference(x.gradient, top.centre));
  }

  static LASTBIT_INLINE Summary finish(FirstPeak::State top, const State& sum, Real /*length*/) {
    const Number reciprocal = reciprocal_of<A>(sum.total);
    return {if_sound<A>(top.peak, sum.moment, top.centre), sum.moment * reciprocal, reciprocal};
  }

  [[nodiscard]] LASTBIT_INLINE Real output(const Summary& row, const Perturbed<A>& x,
                                           const Number& weight) const {
    const Number centred = scaled(A::difference(x.gradient, row.centre), A::kUnit) - row.mean;
    return A::result(is_weighted ? centred * (weight * row.reciprocal) : scaled(centred, A::kUnit));
  }
};

template <class A>
struct QuickLogSoftmaxBackward : Derivative<A> {
  using Guide = Peak;
  using Number = typename A::Number;
  static constexpr bool kReusesTerms = true;
  static constexpr bool kMayDecline = true;

  /// Split between the elements below the peak and those at it.
  struct State {
    Number weight_below;
    Number gradient_below;
    Number gradient_at_peak;
    Real at_peak;
  };
  using Partial = State;

  struct Summary {
    Real lone_result;
    /// The peak, or NaN unless `lone_result` applies to it.
    Real lone_peak;
    /// The sum of g over the sum of the weights, times kUnit twice.
    Number share;
  };

  static LASTBIT_INLINE State identity() {
    const auto zero = exactly<Number>(0.0);
    return {zero, zero, zero, 0.0};
  }

  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    return {a.weight_below + b.weight_below, a.gradient_below + b.gradient_below,
            a.gradient_at_peak + b.gradient_at_peak, a.at_peak + b.at_peak};
  }

  static LASTBIT_INLINE Number term(Real peak, const Perturbed<A>& x) {
    return A::weight(x.input, peak);
  }

  static LASTBIT_INLINE Partial start() { return identity(); }
  static LASTBIT_INLINE State close(const Partial& sum) { return sum; }

  static LASTBIT_INLINE Partial add(const Partial& sum, Real peak, const Perturbed<A>& x,
                                    const Number& weight) {
    const Mask at_peak = x.input == peak;
    const Real gradient = leading(A::number(x.gradient));
    return {add_where(!at_peak, sum.weight_below, weight),
            add_where(!at_peak, sum.gradient_below, gradient),
            add_where(at_peak, sum.gradient_at_peak, gradient),
            add_where(at_peak, sum.at_peak, 1.0)};
  }

  static LASTBIT_INLINE Summary finish(Real peak, const State& sum, Real /*length*/) {
    const Number own = A::weight(peak, peak);
    const Number reciprocal = reciprocal_of<A>(sum.weight_below + own * sum.at_peak);
    const Number below = scaled(sum.gradient_below, A::kUnit);
    const Number at_peak = scaled(sum.gradient_at_peak, A::kUnit);
    const Number share = (below + at_peak) * reciprocal;
    const Real lone_result = A::result((at_peak * sum.weight_below - below * own) * reciprocal);
    return {if_sound<A>(peak, share, lone_result), select(sum.at_peak == 1.0, peak, kNaN), share};
  }

  static LASTBIT_INLINE Real output(const Summary& row, const Perturbed<A>& x,
                                    const Number& weight) {
    const Real result = A::result(-(weight * row.share) + x.gradient * (A::kUnit * A::kUnit));
    return select(x.input == row.lone_peak, row.lone_result, result);
  }
};

LASTBIT_END_LANES
