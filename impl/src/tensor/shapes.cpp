// Views of a tensor, and tensors that are put together from its parts.
#include <algorithm>
#include <cstring>
#include <utility>

#include "core/dims.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "lastbit/errors.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

Tensor view_of(const Tensor& input, Shape shape, Shape strides, std::int64_t offset = 0) {
  // An empty view may start beyond the memory.
  const bool is_empty = std::ranges::count(shape, 0) > 0;
  return Tensor::view(input.data() + (is_empty ? 0 : offset * item_size(input.dtype())),
                      input.dtype(), std::move(shape), std::move(strides), input.owner())
      .located_on(input.device());
}

// `count` indices of the dim, from `start` on and `step` apart.
Tensor part_of(const Tensor& input, std::size_t dim, std::int64_t start, std::int64_t count,
               std::int64_t step = 1) {
  Shape shape = input.shape();
  Shape strides = input.strides();
  const std::int64_t offset = start * strides[dim];
  shape[dim] = count;
  if (count > 1) strides[dim] *= step;
  return view_of(input, std::move(shape), std::move(strides), offset);
}

std::size_t dim_to_cut(std::string_view op, const Tensor& input, std::int64_t dim) {
  if (input.rank() == 0)
    throw std::invalid_argument(text(op, ": input is 0-d, and has no dim to cut"));
  return wrap_dim(op, input.shape(), dim);
}

void copy_elements(const Tensor& from, const Tensor& to) {
  const std::int64_t size = item_size(to.dtype());
  for_each_pair(to, from, [size](std::byte* target, const std::byte* source) {
    std::memcpy(target, source, size);
  });
}

// Those that cat joins: all but the ones of shape (0,).
std::vector<Tensor> joined_parts(const std::vector<Tensor>& tensors) {
  if (tensors.empty()) throw std::invalid_argument("cat: tensors is empty");
  std::vector<Tensor> parts;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    require_on_host("cat", "the tensors", tensor);
    if (tensor.rank() == 0) throw std::invalid_argument(text("cat: tensor ", i, " is 0-d"));
    if (tensor.dtype() != tensors[0].dtype()) {
      throw TypeError(text("cat: tensor ", i, " has dtype ", name(tensor.dtype()),
                           ", but tensor 0 has ", name(tensors[0].dtype())));
    }
    if (tensor.shape() != Shape{0}) parts.push_back(tensor);
  }
  return parts.empty() ? std::vector{tensors[0]} : parts;
}

}  // namespace

Tensor narrow(const Tensor& input, std::int64_t dim, std::int64_t start, std::int64_t length) {
  const std::size_t axis = dim_to_cut("narrow", input, dim);
  const std::int64_t size = input.shape()[axis];
  if (start < -size || start > size) {
    throw std::out_of_range(
        text("narrow: start is ", start, ", but must be from ", -size, " to ", size));
  }
  if (start < 0) start += size;
  if (length < 0 || length > size - start) {
    throw std::invalid_argument(
        text("narrow: length is ", length, ", but must be from 0 to ", size - start));
  }
  return part_of(input, axis, start, length);
}

Tensor slice(const Tensor& input, std::int64_t dim, std::int64_t start, std::int64_t end,
             std::int64_t step) {
  const std::size_t axis = dim_to_cut("slice", input, dim);
  if (step <= 0)
    throw std::invalid_argument(text("slice: step is ", step, ", but must be positive"));
  const std::int64_t size = input.shape()[axis];
  const auto clamped = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const std::int64_t reach = clamped(end) - clamped(start);
  return part_of(input, axis, clamped(start), reach > 0 ? (reach - 1) / step + 1 : 0, step);
}

Tensor squeeze(const Tensor& input, const std::vector<std::int64_t>& dim) {
  std::vector<bool> dropped = mark_dims("squeeze", input.shape(), dim);
  for (std::size_t i = 0; i < input.rank(); ++i) dropped[i] = dropped[i] && input.shape()[i] == 1;
  return view_of(input, reduced_shape(input.shape(), dropped, false),
                 reduced_shape(input.strides(), dropped, false));
}

Tensor index_select(const Tensor& input, std::int64_t dim, const Tensor& index) {
  require_on_host("index_select", "input", input);
  require_on_host("index_select", "index", index);
  const std::size_t axis = wrap_dim("index_select", input.shape(), dim);
  if (index.rank() > 1 || (input.rank() == 0 && index.numel() != 1)) {
    throw std::invalid_argument(text("index_select: index has shape ", to_string(index.shape()),
                                     ", but must be ",
                                     input.rank() == 0 ? "one index, for 0-d input" : "a vector"));
  }
  if (input.rank() == 0) return squeeze(index_select(view_of(input, {1}, {1}), 0, index), {0});

  const std::vector<std::int64_t> indices = read_indices("index_select", "index", index);
  Shape shape = input.shape();
  const std::int64_t size = std::exchange(shape[axis], std::ssize(indices));
  Tensor result = Tensor::empty(shape, input.dtype());
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] < 0 || indices[i] >= size) {
      throw std::out_of_range(
          text("index_select: index holds ", indices[i], ", but dim ", axis, " has size ", size));
    }
    copy_elements(part_of(input, axis, indices[i], 1), part_of(result, axis, i, 1));
  }
  return result;
}

Tensor cat(const std::vector<Tensor>& tensors, std::int64_t dim) {
  const StandardFloatMode mode;
  const std::vector<Tensor> parts = joined_parts(tensors);
  Shape shape = parts[0].shape();
  const std::size_t axis = wrap_dim("cat", shape, dim);
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    Shape own = part.shape();
    const std::int64_t size =
        own.size() == shape.size() ? std::exchange(own[axis], shape[axis]) : 0;
    if (own != shape) {
      throw std::invalid_argument(text("cat: shapes ", to_string(parts[0].shape()), " and ",
                                       to_string(part.shape()), " differ outside dim ", axis));
    }
    if (__builtin_add_overflow(shape[axis], size, &shape[axis])) {
      throw std::invalid_argument(text("cat: dim ", axis, " would have 2^63 elements or more"));
    }
  }
  Tensor result = Tensor::empty(shape, parts[0].dtype());
  std::int64_t start = 0;
  for (const Tensor& part : parts) {
    copy_elements(part, part_of(result, axis, start, part.shape()[axis]));
    start += part.shape()[axis];
  }
  return result;
}

}  // namespace lastbit
