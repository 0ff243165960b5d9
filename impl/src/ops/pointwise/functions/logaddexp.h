// The larger input plus log1p(exp(-gap)). The two may cancel, hence the fine arithmetic.
#pragma once

#include "math/arithmetic.h"
#include "math/softplus.h"
#include "ops/pointwise/function.h"

LASTBIT_BEGIN_LANES

struct NarrowLogAddExp {
  using Element = Pair;
  static constexpr bool kIsWide = false;
  static constexpr double kPadding[] = {0, 0};

  static LASTBIT_INLINE Real apply(Pair x) {
    return Fine::log1p(exp_of_gap<Fine>(x.input, x.other)) + max(x.input, x.other);
  }
};

struct WideLogAddExp : NarrowLogAddExp {
  static constexpr bool kIsWide = true;

  static LASTBIT_INLINE Real apply(Pair x) {
    const Twofold gap = select(x.input == x.other, Twofold{0.0, 0.0}, two_sum(x.input, -x.other));
    return rounded(log1p_of_decay(gap) + ranged(max(x.input, x.other)));
  }
};

struct logaddexp_op : Pointwise {
  static constexpr bool kTakesOther = true;
  static constexpr const char* kNaive = "log(exp(x) + exp(other))";

  template <class T>
  static LASTBIT_INLINE T naive(T x, T other) {
    using std::exp, std::log;
    return log(exp(x) + exp(other));
  }

  static void run(const Plan& plan, const auto& engines) {
    plan.is_wide() ? engines.map(WideLogAddExp()) : engines.map(NarrowLogAddExp());
  }
};

LASTBIT_END_LANES
