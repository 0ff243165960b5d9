// The derivatives of softmax and log_softmax. Where one element has nearly all the weight, its
// textbook formula cancels to nothing, so each is rearranged about the row's peak.
#pragma once

#include "core/plan.h"
#include "math/weights.h"
#include "ops/softmax_derivatives/quick.h"
#include "ops/softmax_derivatives/variant.h"

LASTBIT_BEGIN_LANES

/// Finds the row's largest input, and the gradient at that element as `centre`. Among tied inputs
/// the largest gradient wins. A gradient that is not finite counts as 0.
struct GradientAtPeak {
  struct State {
    Real peak;
    Real centre;
  };

  static LASTBIT_INLINE State identity() { return {-kInfinity, 0.0}; }

  static LASTBIT_INLINE State merge(State a, State b) {
    const Mask takes_b = b.peak > a.peak || (b.peak == a.peak && b.centre > a.centre);
    return {select(takes_b, b.peak, a.peak), select(takes_b, b.centre, a.centre)};
  }

  /// Adding 0 gives tied zeros one sign.
  template <class A>
  static LASTBIT_INLINE State push(State state, const Perturbed<A>& x) {
    return merge(state, {x.input, select(is_finite(x.gradient), x.gradient + 0.0, 0.0)});
  }
};

/// (g - centre) - sum of p (g - centre). That is log_softmax's JVP. Times p it is softmax's, and
/// its backward too, since the Jacobian is symmetric.
template <class A>
struct CentredGradient : Derivative<A> {
  using Guide = GradientAtPeak;
  using Number = typename A::Number;
  static constexpr bool kReusesTerms = true;

  bool is_weighted;

  struct State {
    Number total;
    Number moment;
  };

  struct Summary {
    Real centre;
    Number mean;
    Number reciprocal;
  };

  static LASTBIT_INLINE State identity() { return {A::zero(), A::zero()}; }
  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.total + b.total, a.moment + b.moment};
  }

  static LASTBIT_INLINE State term(GradientAtPeak::State top, const Perturbed<A>& x) {
    const Number weight = A::weight(x.input, top.peak);
    return {weight, weight * A::difference(x.gradient, top.centre)};
  }

  static LASTBIT_INLINE Summary finish(GradientAtPeak::State top, State sum, Real /*length*/) {
    const Number reciprocal = A::inverse(sum.total);
    return {top.centre, sum.moment * reciprocal, reciprocal};
  }

  [[nodiscard]] LASTBIT_INLINE Real output(const Summary& row, const Perturbed<A>& x,
                                           const State& own) const {
    const Number centred = A::difference(x.gradient, row.centre) - row.mean;
    return rounded(is_weighted ? centred * (own.total * row.reciprocal) : centred);
  }
};

/// g - p (sum of g). Only a lone peak can have p > 1/2, and for it that is g (1 - p) less p times
/// the sum of the other gradients.
template <class A>
struct LogSoftmaxBackward : Derivative<A> {
  using Guide = Peak;
  using Number = typename A::Number;
  static constexpr bool kReusesTerms = true;

  /// Split between the elements below the peak and those at it.
  struct State {
    Number weight_below;
    Number gradient_below;
    Number gradient_at_peak;
    Real at_peak;
  };

  struct Summary {
    /// The sum of g over the sum of the weights.
    Number share;
    /// The peak, or NaN unless `lone_result` applies to it.
    Real lone_peak;
    Real lone_result;
  };

  static LASTBIT_INLINE State identity() { return {A::zero(), A::zero(), A::zero(), 0.0}; }

  static LASTBIT_INLINE State merge(const State& a, const State& b) {
    return {a.weight_below + b.weight_below, a.gradient_below + b.gradient_below,
            a.gradient_at_peak + b.gradient_at_peak, a.at_peak + b.at_peak};
  }

  /// x - peak is NaN for an infinite peak, so no element counts as being at it. A peak of +inf then
  /// has a NaN weight, and with -inf the weights sum to 0. Both give NaN results.
  static LASTBIT_INLINE State term(Real peak, const Perturbed<A>& x) {
    const Mask at_peak = x.input - peak == 0.0;
    const Number gradient = A::number(x.gradient);
    return {select(at_peak, A::zero(), A::weight(x.input, peak)),
            select(at_peak, A::zero(), gradient), select(at_peak, gradient, A::zero()),
            select(at_peak, 1.0, 0.0)};
  }

  static LASTBIT_OUTLINE Summary finish(Real peak, const State& sum, Real /*length*/) {
    const Number reciprocal = A::inverse(sum.weight_below + A::number(sum.at_peak));
    const Number gradients = sum.gradient_below + sum.gradient_at_peak;
    const Mask is_lone = sum.at_peak == 1.0 && is_finite(leading(gradients));
    return {gradients * reciprocal, select(is_lone, peak, kNaN),
            rounded((sum.gradient_at_peak * sum.weight_below - sum.gradient_below) * reciprocal)};
  }

  static LASTBIT_INLINE Real output(const Summary& row, const Perturbed<A>& x, const State& own) {
    const Number weight = select(own.at_peak == 0.0, own.weight_below, A::number(1.0));
    return select(x.input == row.lone_peak, row.lone_result,
                  rounded(A::number(x.gradient) - weight * row.share));
  }
};

template <class A, class Quick>
void softmax_derivatives_in(const Plan& plan, const auto& engines) {
  if (plan.is(SoftmaxDerivative::log_backward)) {
    return engines.rows(LogSoftmaxBackward<A>(), QuickLogSoftmaxBackward<Quick>());
  }
  const bool is_weighted = plan.is(SoftmaxDerivative::symmetric);
  engines.rows(CentredGradient<A>{{}, is_weighted}, QuickCentredGradient<Quick>{{}, is_weighted});
}

void softmax_derivatives(const Plan& plan, const auto& engines) {
  if (plan.is_wide()) return softmax_derivatives_in<WideWeights, TwofoldWeights>(plan, engines);
  softmax_derivatives_in<NarrowWeights, ShallowWeights>(plan, engines);
}

LASTBIT_END_LANES
