#pragma once

#include <cstddef>
#include <span>

#include "interval.h"

namespace lastbit::oracle {

/// Encloses the sum of exp(x - peak) over all values but the one at `top`, to a relative 2^-56 plus
/// 2^-288 for each term. The peak is values[top], which is finite and the largest, and none is NaN.
/// It costs a few nanoseconds a value, and rests only on IEEE arithmetic and MPFR.
Interval bulk_exp_sum(std::span<const double> values, std::size_t top);

}  // namespace lastbit::oracle
