#include "lastbit/tensor.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/text.h"
#include "cuda/runtime.h"

namespace lastbit {
namespace {

std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  constexpr std::align_val_t kCacheLine{64};
  return {::operator new(bytes, kCacheLine),
          [](void* memory) { ::operator delete(memory, kCacheLine); }};
}

// Zero sizes count as 1 in the overflow check, so that strides and row counts fit as well.
std::int64_t checked_numel(const Shape& shape, DType dtype) {
  std::int64_t bytes = item_size(dtype);
  std::int64_t numel = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) {
      throw std::invalid_argument(text("shape ", to_string(shape), " has a negative size"));
    }
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes)) {
      throw std::invalid_argument(
          text("shape ", to_string(shape), " needs 2^63 bytes or more; use smaller sizes"));
    }
    numel *= size;
  }
  return numel;
}

// Every byte offset that the engines form is at most this sum.
void check_reach(const Shape& shape, const Shape& strides, DType dtype) {
  std::int64_t reach = item_size(dtype);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] < 2) continue;
    const std::int64_t sign = strides[dim] < 0 ? -1 : 1;
    std::int64_t span = 0;
    if (__builtin_mul_overflow(strides[dim], sign * shape[dim] * item_size(dtype), &span) ||
        __builtin_add_overflow(reach, span, &reach)) {
      throw std::invalid_argument(text("strides ", to_string(strides), " of shape ",
                                       to_string(shape), " span 2^63 bytes or more"));
    }
  }
}

}  // namespace

Shape contiguous_strides(const Shape& shape) {
  checked_numel(shape, DType::float16);
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

std::string to_string(const Shape& shape) {
  return text("(", join(shape), shape.size() == 1 ? ",)" : ")");
}

Tensor Tensor::empty(Shape shape, DType dtype, const Device& device) {
  const auto bytes = static_cast<std::size_t>(checked_numel(shape, dtype) * item_size(dtype));
  const std::shared_ptr<void> owner =
      device.is_cuda() ? cuda::allocate(device, bytes) : allocate_on_host(bytes);
  Shape strides = contiguous_strides(shape);
  Tensor tensor = view(owner.get(), dtype, std::move(shape), std::move(strides), owner);
  tensor.device_ = device;
  return tensor;
}

bool Tensor::is_contiguous() const {
  const Shape dense = contiguous_strides(shape_);
  for (std::size_t dim = 0; dim < rank() && numel_ > 0; ++dim) {
    if (shape_[dim] > 1 && strides_[dim] != dense[dim]) return false;
  }
  return true;
}

Tensor Tensor::located_on(const Device& device) const {
  Tensor tensor = *this;
  tensor.device_ = device;
  return tensor;
}

Tensor Tensor::view(void* data, DType dtype, Shape shape) {
  Shape strides = contiguous_strides(shape);
  return view(data, dtype, std::move(shape), std::move(strides));
}

Tensor Tensor::view(void* data, DType dtype, Shape shape, Shape strides,
                    std::shared_ptr<void> owner) {
  if (strides.size() != shape.size()) {
    throw std::invalid_argument(
        text("strides ", to_string(strides), " do not match the rank of shape ", to_string(shape)));
  }
  Tensor tensor;
  tensor.numel_ = checked_numel(shape, dtype);
  check_reach(shape, strides, dtype);
  if (data == nullptr && tensor.numel_ > 0) {
    throw std::invalid_argument(text("data is null for a tensor of shape ", to_string(shape)));
  }
  tensor.data_ = static_cast<std::byte*>(data);
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  tensor.strides_ = std::move(strides);
  tensor.owner_ = std::move(owner);
  return tensor;
}

}  // namespace lastbit
