#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lastbit/dtype.h"

namespace lastbit {

using Shape = std::vector<std::int64_t>;

/// Row-major strides in elements, counting a size of 0 as 1.
Shape contiguous_strides(const Shape& shape);

/// A shape as Python prints it: "()", "(3,)", "(2, 3)".
std::string to_string(const Shape& shape);

/// Where a tensor's memory is. The default is the host.
struct Device {
  /// A GPU's ordinal, or -1.
  int index = -1;
  /// A cudaStream_t. An op queues its work on the stream of its primary input and returns without
  /// waiting, so all of its tensors must be ready on that stream, and last until the work is done.
  void* stream = nullptr;

  static Device cuda(int index = 0, void* stream = nullptr) { return {index, stream}; }
  [[nodiscard]] bool is_cuda() const { return index >= 0; }
};

/// A strided array. Copies share their elements, and const does not protect those elements.
class Tensor {
 public:
  /// Allocates a row-major tensor whose elements are not initialised. On a GPU, it is allocated and
  /// freed in the order of the device's stream, which must outlive it.
  static Tensor empty(Shape shape, DType dtype, const Device& device = {});

  /// Wraps row-major memory, which must outlive the tensor.
  static Tensor view(void* data, DType dtype, Shape shape);

  /// Wraps memory in which `data` is the element at index 0. Strides count elements and may be
  /// zero or negative. The tensor holds on to `owner`.
  static Tensor view(void* data, DType dtype, Shape shape, Shape strides,
                     std::shared_ptr<void> owner = {});

  /// The same view, declared to be in a device's memory. Nothing is copied.
  [[nodiscard]] Tensor located_on(const Device& device) const;

  /// Makes this a view, with the same layout, of other memory, which must outlive it.
  void rebind(void* data) {
    data_ = static_cast<std::byte*>(data);
    owner_.reset();
  }

  [[nodiscard]] const Device& device() const { return device_; }
  /// What keeps the memory alive, if the tensor does.
  [[nodiscard]] const std::shared_ptr<void>& owner() const { return owner_; }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  [[nodiscard]] std::int64_t numel() const { return numel_; }
  [[nodiscard]] std::int64_t nbytes() const { return numel_ * item_size(dtype_); }

  /// Whether the elements lie side by side in row-major order, as those of an empty tensor do.
  [[nodiscard]] bool is_contiguous() const;

 private:
  Tensor() = default;

  std::byte* data_ = nullptr;
  DType dtype_ = DType::float32;
  Shape shape_;
  Shape strides_;
  std::int64_t numel_ = 0;
  Device device_;
  std::shared_ptr<void> owner_;
};

}  // namespace lastbit
