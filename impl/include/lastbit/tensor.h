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

/// A strided array. Copies share their elements, and const does not protect those elements.
class Tensor {
 public:
  /// Allocates a row-major tensor whose elements are not initialised.
  static Tensor empty(Shape shape, DType dtype);

  /// Wraps row-major memory, which must outlive the tensor.
  static Tensor view(void* data, DType dtype, Shape shape);

  /// Wraps memory in which `data` is the element at index 0. Strides count elements and may be
  /// zero or negative. The tensor holds on to `owner`.
  static Tensor view(void* data, DType dtype, Shape shape, Shape strides,
                     std::shared_ptr<void> owner = {});

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  [[nodiscard]] std::int64_t numel() const { return numel_; }

 private:
  Tensor() = default;

  std::byte* data_ = nullptr;
  DType dtype_ = DType::float32;
  Shape shape_;
  Shape strides_;
  std::int64_t numel_ = 0;
  std::shared_ptr<void> owner_;
};

}  // namespace lastbit
