#include "core/dims.h"

#include <algorithm>

#include "core/text.h"

namespace lastbit {

std::size_t wrap_dim(std::string_view op, const Shape& shape, std::int64_t dim) {
  const std::int64_t rank = std::max<std::int64_t>(std::ssize(shape), 1);
  if (dim < -rank || dim >= rank) {
    throw std::out_of_range(text(op, ": dim ", dim, " is out of range for input of shape ",
                                 to_string(shape), "; use ", -rank, " to ", rank - 1));
  }
  return dim < 0 ? dim + rank : dim;
}

std::vector<bool> mark_dims(std::string_view op, const Shape& shape, const Shape& dims) {
  std::vector<bool> marked(std::max<std::size_t>(shape.size(), 1));
  for (const std::int64_t dim : dims) {
    const std::size_t index = wrap_dim(op, shape, dim);
    if (marked[index]) {
      throw std::invalid_argument(
          text(op, ": dim ", to_string(dims), " names dim ", index, " twice"));
    }
    marked[index] = true;
  }
  marked.resize(shape.size());
  return marked;
}

Shape reduced_shape(const Shape& shape, const std::vector<bool>& marked, bool keepdim) {
  Shape reduced;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (!marked[dim] || keepdim) reduced.push_back(marked[dim] ? 1 : shape[dim]);
  }
  return reduced;
}

}  // namespace lastbit
