// Sums rows again with no rounding, where a quick sum has declined them.
#pragma once

#include <span>

#include "cpu/line.h"
#include "math/summation.h"

namespace lastbit::cpu {

/// Stores the one result of each line.
void sum_exactly(const Plan& plan, const Converter& converter, const Summation& summation,
                 std::span<const Line> lines);

/// Stores the running sums of a float64 line, within 0.75 ULP. They may overwrite it.
void scan_exactly(const Plan& plan, const Converter& converter, const Line& line);

}  // namespace lastbit::cpu
