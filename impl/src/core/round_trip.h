#pragma once

#include "core/plan.h"

namespace lastbit {

/// Two passes through scratch memory, which has `parts` doubles for each element of the plan.
struct RoundTrip {
  /// From the primary input to the scratch.
  Plan there;
  /// Backwards along each row, from the inputs and then the scratch to the output.
  Plan back;
};

/// The plan's rows run along one dim.
RoundTrip round_trip(const Plan& plan, double* scratch, int parts);

}  // namespace lastbit
