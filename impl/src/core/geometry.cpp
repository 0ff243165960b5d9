#include <algorithm>

#include "core/plan.h"
#include "core/text.h"

namespace lastbit {
namespace {

std::vector<bool> mark_dims(const Call& call) {
  const Tensor& input = call.inputs.front();
  // A 0-d tensor accepts the dims of a 1-d one.
  const auto rank = static_cast<std::int64_t>(std::max<std::size_t>(input.rank(), 1));
  std::vector<bool> marked(rank);
  for (const std::int64_t dim : call.options.dim) {
    if (dim < -rank || dim >= rank) {
      throw std::out_of_range(text(call.op, ": dim ", dim, " is out of range for input of shape ",
                                   to_string(input.shape()), "; use ", -rank, " to ", rank - 1));
    }
    const std::int64_t index = dim < 0 ? dim + rank : dim;
    if (marked[index]) {
      throw std::invalid_argument(
          text(call.op, ": dim ", to_string(call.options.dim), " names dim ", index, " twice"));
    }
    marked[index] = true;
  }
  marked.resize(input.rank());
  return marked;
}

}  // namespace

Geometry along_dim(const Call& call) {
  if (call.options.dim.size() != 1) {
    throw std::invalid_argument(
        text(call.op, ": dim must be one integer, not ", to_string(call.options.dim)));
  }
  return {.in_row = mark_dims(call)};
}

Geometry reduce_dims(const Call& call) {
  if (call.options.dim.empty()) {
    throw std::invalid_argument(text(call.op, ": dim is (); name at least one dim"));
  }
  return {.in_row = mark_dims(call), .reduces = true, .keepdim = call.options.keepdim};
}

Geometry loss_reduction(const Call& call) {
  return {.in_row = std::vector<bool>(call.inputs.front().rank(), true),
          .reduces = call.options.reduction != Reduction::none};
}

}  // namespace lastbit
