// Checking the dims that a caller names. A 0-d tensor accepts those of a 1-d one.
#pragma once

#include <string_view>
#include <vector>

#include "lastbit/tensor.h"

namespace lastbit {

/// The dim, counted from the front. Throws std::out_of_range.
std::size_t wrap_dim(std::string_view op, const Shape& shape, std::int64_t dim);

/// For each dim of the shape, whether it is named. Naming one twice is an error.
std::vector<bool> mark_dims(std::string_view op, const Shape& shape, const Shape& dims);

/// The shape without the marked dims, or with a size of 1 for each.
Shape reduced_shape(const Shape& shape, const std::vector<bool>& marked, bool keepdim);

}  // namespace lastbit
