// Questions about a tensor's elements.
#include "core/dims.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "lastbit/errors.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

// `decisive` is the truth value of which one element settles the result.
Tensor quantify(std::string_view op, bool decisive, const Tensor& input,
                const std::optional<Shape>& dim, bool keepdim) {
  const StandardFloatMode mode;
  require_on_host(op, "input", input);
  const std::vector<bool> marked =
      dim ? mark_dims(op, input.shape(), *dim) : std::vector<bool>(input.rank(), true);
  Tensor result = full(reduced_shape(input.shape(), marked, keepdim), !decisive,
                       input.dtype() == DType::uint8 ? DType::uint8 : DType::boolean);
  const Tensor aligned =
      Tensor::view(result.data(), result.dtype(), reduced_shape(input.shape(), marked, true));
  for_each_pair(input, aligned, [&](const std::byte* element, std::byte* answer) {
    if ((to_complex(read_scalar(element, input.dtype())) != 0.0) == decisive)
      *answer = std::byte{decisive};
  });
  return result;
}

}  // namespace

Tensor any(const Tensor& input, const std::optional<Shape>& dim, bool keepdim) {
  return quantify("any", true, input, dim, keepdim);
}

Tensor all(const Tensor& input, const std::optional<Shape>& dim, bool keepdim) {
  return quantify("all", false, input, dim, keepdim);
}

bool equal(const Tensor& input, const Tensor& other) {
  const StandardFloatMode mode;
  require_on_host("equal", "input", input);
  require_on_host("equal", "other", other);
  const DType dtype = input.dtype();
  if (other.dtype() != dtype) {
    throw TypeError(
        text("equal: other has dtype ", name(other.dtype()), ", but input has ", name(dtype)));
  }
  if (input.shape() != other.shape()) return false;
  // Shared memory is no shortcut, since NaN differs from itself.
  bool is_equal = true;
  for_each_pair(input, other, [&](const std::byte* a, const std::byte* b) {
    is_equal = is_equal && read_scalar(a, dtype) == read_scalar(b, dtype);
  });
  return is_equal;
}

Scalar item(const Tensor& input) {
  const StandardFloatMode mode;
  if (input.numel() != 1) {
    throw std::invalid_argument(text("item: input has shape ", to_string(input.shape()),
                                     ", but must have exactly one element"));
  }
  return read_scalar(on_host(input).data(), input.dtype());
}

}  // namespace lastbit
