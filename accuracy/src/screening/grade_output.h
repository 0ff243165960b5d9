#pragma once

#include <optional>

#include "lastbit/call.h"
#include "metric/summary.h"

namespace lastbit::accuracy {

/// Grades an output that some kernel has already computed, whatever its shape and dtype. A large
/// one of a narrow format is screened. Throws as the op would, if the call is bad.
Summary grade_output(const Call& call, const Tensor& output, const std::optional<Budget>& budget);

}  // namespace lastbit::accuracy
