// max(z, 0) / beta + log1p(exp(-|z|)) / beta, with z = beta * x. The two parts have one sign.
#pragma once

#include "math/softplus.h"
#include "ops/pointwise/function.h"

LASTBIT_BEGIN_LANES

struct NarrowSoftplus : OfOneReal<false> {
  double beta;

  [[nodiscard]] LASTBIT_INLINE Real apply(Real x) const {
    const Real z = x * beta;
    const Real tail = log1p_coarse(exp_coarse(-abs(z))) / beta;
    return select(z > 0.0, x + tail, tail);
  }
};

struct WideSoftplus : OfOneReal<true> {
  double beta;

  [[nodiscard]] LASTBIT_INLINE Real apply(Real x) const {
    const Twofold z = two_product(x, beta);
    const RangedReal tail = log1p_of_decay(z) / ranged(beta);
    return rounded(select(z.hi > 0.0, ranged(x) + tail, tail));
  }
};

void map_softplus(const Plan& plan, double beta, const auto& engines) {
  plan.is_wide() ? engines.map(WideSoftplus{{}, beta}) : engines.map(NarrowSoftplus{{}, beta});
}

struct softplus_op : Pointwise {
  static constexpr bool kTakesBeta = true;
  static constexpr const char* kNaive = "log(1 + exp(beta * x)) / beta";

  template <class T>
  static LASTBIT_INLINE T naive(T x, T beta) {
    using std::exp, std::log;
    return log(T(1) + exp(beta * x)) / beta;
  }

  static void run(const Plan& plan, const auto& engines) {
    map_softplus(plan, plan.options.beta, engines);
  }
};

LASTBIT_END_LANES
