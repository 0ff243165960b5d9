#pragma once

#include "lastbit/tensor.h"

namespace lastbit::perf {

/// Seeded standard normal values; both parts of a complex one are normal.
Tensor normal(const Shape& shape, DType dtype, std::uint64_t seed = 1);

/// Seeded values from 0.1 to 0.9, where every function of one number is defined.
Tensor fractions(const Shape& shape, DType dtype);

/// Seeded values of 1 and -1.
Tensor signs(const Shape& shape, DType dtype);

}  // namespace lastbit::perf
