#pragma once

#include "core/plan.h"
#include "math/tracked_sum.h"

LASTBIT_BEGIN_LANES

template <bool kWide>
struct CumSum : TrackedSum<kWide> {
  using State = typename TrackedSum<kWide>::State;

  static LASTBIT_INLINE Real output(const State& state, Real /*x*/) {
    return TrackedSum<kWide>::value(state);
  }
};

void cumsum(const Plan& plan, const auto& engines) {
  plan.is_wide() ? engines.scan(CumSum<true>()) : engines.scan(CumSum<false>());
}

LASTBIT_END_LANES
