// -gradient * target / (1 + exp(margin)), written with exp(-|margin|), which cannot overflow.
#pragma once

#include "core/plan.h"
#include "math/ranged.h"

LASTBIT_BEGIN_LANES

struct GradedSample {
  Real input;
  Real gradient;
  Real target;

  /// The target, or its zero where an infinite factor makes the margin +inf: the limit is then 0.
  [[nodiscard]] LASTBIT_INLINE Real effective_target(Mask is_positive) const {
    const Mask vanishes = is_positive && !(is_finite(input) && is_finite(target));
    return select(vanishes, times_sign(0.0, target), target);
  }
};

struct NarrowSoftMarginSlope {
  using Element = GradedSample;
  static constexpr bool kIsWide = false;
  static constexpr double kPadding[] = {0, 0, 0};

  double divisor;

  [[nodiscard]] LASTBIT_INLINE Real apply(GradedSample sample) const {
    const Real margin = sample.input * sample.target;
    // Never 0, so that an infinite gradient stays infinite.
    const auto [numerator, denominator] = exp_quotient<kDeepCutoff>(negative_abs(margin));
    const Mask is_positive = margin > 0.0;
    return sample.gradient * sample.effective_target(is_positive) *
           select(is_positive, numerator, denominator) / ((numerator + denominator) * -divisor);
  }
};

struct WideSoftMarginSlope {
  using Element = GradedSample;
  static constexpr bool kIsWide = true;
  static constexpr double kPadding[] = {0, 0, 0};

  double divisor;

  [[nodiscard]] LASTBIT_INLINE Real apply(GradedSample sample) const {
    const Twofold margin = two_product(sample.input, sample.target);
    const RangedReal decay = exp_ranged(-abs(margin));
    const Mask is_positive = margin.hi > 0.0;
    const RangedReal one{{1.0, 0.0}, 0.0};
    const RangedReal factor =
        ranged(-sample.gradient) * ranged(sample.effective_target(is_positive));
    return rounded(factor * select(is_positive, decay, one) /
                   ((one + decay) * RangedReal{{divisor, 0.0}, 0.0}));
  }
};

void soft_margin_loss_backward(const Plan& plan, const auto& engines) {
  const auto divisor =
      static_cast<double>(plan.options.reduction == Reduction::mean ? plan.steps.count() : 1);
  if (plan.is_wide()) return engines.map(WideSoftMarginSlope{divisor});
  engines.map(NarrowSoftMarginSlope{divisor});
}

LASTBIT_END_LANES
