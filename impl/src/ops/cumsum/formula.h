#pragma once

#include "core/plan.h"
#include "math/totals.h"

LASTBIT_BEGIN_LANES

template <class Sum>
struct CumSum : Sum {
  using State = typename Sum::State;

  static LASTBIT_INLINE State push(State state, Real x) { return Sum::merge(state, Sum::of(x)); }
  static LASTBIT_INLINE Real output(State state, Real /*x*/) { return Sum::value(state); }
};

void cumsum(const Plan& plan, const auto& engines) {
  plan.is_wide() ? engines.scan(CumSum<WideSum>()) : engines.scan(CumSum<NarrowSum>());
}

LASTBIT_END_LANES
