#pragma once

#include <optional>

#include "lastbit/call.h"
#include "metric/summary.h"

namespace lastbit::accuracy {

/// Grades an output that some kernel has already computed, whatever its shape and dtype. A large
/// one of a narrow format is screened. Throws as the op would, if the call is bad. The output is
/// expected in `output_dtype`, or else in the op's own.
Summary grade_output(const Call& call, const Tensor& output, const std::optional<Budget>& budget,
                     std::optional<DType> output_dtype = {});

}  // namespace lastbit::accuracy
