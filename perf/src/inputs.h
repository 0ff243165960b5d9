#pragma once

#include "lastbit/tensor.h"

namespace lastbit::perf {

/// Seeded standard normal values; both parts of a complex one are normal.
Tensor normal(const Shape& shape, DType dtype);

/// Seeded values of 1 and -1.
Tensor signs(const Shape& shape, DType dtype);

}  // namespace lastbit::perf
