#pragma once

#include "core/plan.h"

namespace lastbit {

/// As output_shape(call), for an op that need not have a kernel.
Shape output_shape(const Signature& op, Geometry (*geometry)(const Call&), const Call& call);

}  // namespace lastbit
