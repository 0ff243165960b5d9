#pragma once

#include "core/plan.h"
#include "lanes/lanes.h"

LASTBIT_BEGIN_LANES

/// An element of the data, with its segment's gradient.
struct Member {
  Real data;
  Real gradient;
};

struct Zero {
  using Element = Real;
  static constexpr double kPadding[] = {0};

  static LASTBIT_INLINE Real apply(Real /*x*/) { return 0.0; }
};

/// Elements that are in no segment have a gradient of 0. Call this first.
void clear_gaps(const Plan& plan, const auto& engines) {
  if (plan.segments->has_gaps) engines.on(over_output(plan)).map(Zero());
}

LASTBIT_END_LANES
