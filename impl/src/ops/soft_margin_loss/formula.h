// log(1 + exp(z)) with z = -target * input, as max(z, 0) + log1p(exp(-|z|)), which cannot overflow
// unless the result does.
#pragma once

#include <type_traits>

#include "core/plan.h"
#include "math/arithmetic.h"
#include "math/row_op.h"

LASTBIT_BEGIN_LANES

struct Sample {
  Real input;
  Real target;
};

template <class A>
struct SoftMarginLoss {
  using Element = Sample;
  using Log = typename A::Log;
  static constexpr bool kIsWide = A::kIsWide;
  static constexpr double kPadding[] = {kInfinity, 1};

  /// exp(-|margin|)
  static LASTBIT_INLINE typename A::Weight decay(Log margin) { return A::exp(-abs(margin)); }

  /// max(-margin, 0)
  static LASTBIT_INLINE Log hinge(Log margin) {
    return select(leading(margin) < 0.0, -margin, exactly<Log>(0.0));
  }
};

/// log1p(n / d) is 2 atanh(n / (n + 2 d)), so that one division serves exp and log1p.
struct NarrowSoftMargin : SoftMarginLoss<Coarse> {
  struct Begun {
    Real above;
    Real below;
    Real negated_hinge;
  };

  static LASTBIT_INLINE Begun begin(Sample sample) {
    const Real margin = sample.input * sample.target;
    const auto [numerator, denominator] = exp_quotient<kNarrowCutoff>(negative_abs(margin));
    return {numerator, fma(denominator, 2.0, numerator), min(margin, 0.0)};
  }

  static LASTBIT_INLINE Real finish(const Begun& begun) {
    const Real z = begun.above / begun.below;
    return fms(z, horner<coefficients::kAtanhCoarse>(z * z), begun.negated_hinge);
  }

  static LASTBIT_INLINE Real apply(Sample sample) { return finish(begin(sample)); }
};

struct WideSoftMargin : SoftMarginLoss<Extended> {
  struct Begun {
    Twofold decay;
    Twofold hinge;
  };

  static LASTBIT_INLINE Begun begin(Sample sample) {
    const Twofold margin = two_product(sample.input, sample.target);
    return {scaled(normalised(decay(margin)), 1 / kExtendedUnit), hinge(margin)};
  }

  static LASTBIT_INLINE Real finish(const Begun& begun) {
    return rounded(begun.hinge + log1p_loose(begun.decay));
  }

  static LASTBIT_INLINE Real apply(Sample sample) { return finish(begin(sample)); }
};

/// The sum or the mean. The hinges are summed scaled down, since a mean can be finite when a sum or
/// even one product is not; the logarithms scaled up, since subnormal ones can add to a normal sum.
template <class A, bool kMean>
struct SoftMarginTotal : SoftMarginLoss<A> {
  using Loss = SoftMarginLoss<A>;
  using Log = typename A::Log;

  struct State {
    Log hinges;
    Log logs;
  };

  static LASTBIT_INLINE State identity() { return {exactly<Log>(0.0), exactly<Log>(0.0)}; }

  static LASTBIT_INLINE State of(Sample sample) {
    const auto decay = Loss::decay(A::product(sample.input, sample.target));
    const Log log = select(leading(decay) < kLog1pIsIdentity * A::kUnit, decay,
                           scaled(A::log1p_of_fraction(decay), A::kUnit));
    return {Loss::hinge(shrunk_margin(sample)), log};
  }

  static LASTBIT_INLINE State merge(State a, State b) {
    return {a.hinges + b.hinges, a.logs + b.logs};
  }

  static LASTBIT_INLINE Real finish(NoGuide::State, State sum, Real length) {
    const Log divisor = exactly<Log>(kMean ? length : Real(1.0));
    const Log hinge = sum.hinges / divisor;
    // Unless it is normalised, the high part alone may overflow.
    const Log finite_hinge = select(is_finite(leading(hinge)), normalised(hinge), hinge);
    return rounded(scaled(finite_hinge, A::kUnit) +
                   scaled(normalised(sum.logs / divisor), 1 / A::kUnit));
  }

 private:
  /// margin / kUnit. If the larger factor underflows, the margin is negligible beside log(2).
  static LASTBIT_INLINE Log shrunk_margin(Sample sample) {
    if constexpr (A::kUnit == 1) return A::product(sample.input, sample.target);
    const Mask input_is_larger = abs(sample.input) > abs(sample.target);
    return A::product(select(input_is_larger, sample.input, sample.target) * (1 / A::kUnit),
                      select(input_is_larger, sample.target, sample.input));
  }
};

template <class A>
void soft_margin_loss_in(const Plan& plan, const auto& engines) {
  using Each = std::conditional_t<A::kIsWide, WideSoftMargin, NarrowSoftMargin>;
  if (plan.options.reduction == Reduction::none) return engines.map(Each());
  if (plan.options.reduction == Reduction::sum) return engines.rows(SoftMarginTotal<A, false>());
  engines.rows(SoftMarginTotal<A, true>());
}

void soft_margin_loss(const Plan& plan, const auto& engines) {
  if (plan.dtype() == DType::float64) return soft_margin_loss_in<Extended>(plan, engines);
  soft_margin_loss_in<Coarse>(plan, engines);
}

LASTBIT_END_LANES
