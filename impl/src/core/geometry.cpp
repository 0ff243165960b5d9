#include "core/geometry.h"

#include "core/dims.h"
#include "core/text.h"

namespace lastbit {

Geometry pointwise(const Call& /*call*/, const Shape& shape) {
  return {.in_row = std::vector<bool>(shape.size(), true)};
}

Geometry along_dim(const Call& call, const Shape& shape) {
  if (call.options.dim.size() != 1) {
    throw std::invalid_argument(
        text(call.op, ": dim must be one integer, not ", to_string(call.options.dim)));
  }
  return {.in_row = mark_dims(call.op, shape, call.options.dim)};
}

Geometry reduce_dims(const Call& call, const Shape& shape) {
  if (call.options.dim.empty()) {
    throw std::invalid_argument(text(call.op, ": dim is (); name at least one dim"));
  }
  return reduce_any_dims(call, shape);
}

Geometry reduce_any_dims(const Call& call, const Shape& shape) {
  const Shape& dims = call.options.dim;
  return {.in_row = dims.empty() ? std::vector<bool>(shape.size(), true)
                                 : mark_dims(call.op, shape, dims),
          .reduces = true,
          .keepdim = call.options.keepdim};
}

Geometry reduce_nonempty_dims(const Call& call, const Shape& shape) {
  Geometry geometry = reduce_any_dims(call, shape);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (geometry.in_row[dim] && shape[dim] == 0) {
      throw std::invalid_argument(text(call.op, ": dim ", dim, " of input of shape ",
                                       to_string(shape),
                                       " is empty, and no element can be chosen from it"));
    }
  }
  return geometry;
}

Geometry loss_reduction(const Call& call, const Shape& shape) {
  return {.in_row = std::vector<bool>(shape.size(), true),
          .reduces = call.options.reduction != Reduction::none};
}

}  // namespace lastbit
