// Moving values between tensors and the oracle's arrays, with indexing of its own.
#pragma once

#include <cstddef>
#include <vector>

#include "lastbit/tensor.h"
#include "oracle/array.h"

namespace lastbit::accuracy {

/// Throws std::invalid_argument for a tensor on a GPU.
void require_host(const Tensor& tensor);

oracle::Array read_array(const Tensor& tensor);

/// Where a tensor's elements lie in its memory. The default is dense and row-major.
struct Layout {
  /// The dims from the outermost to the innermost; empty for row-major.
  std::vector<std::size_t> order{};
  /// For each dim, its stride over the dense one: 2 leaves gaps and -1 runs backwards. 0 repeats
  /// an element, and suits only values that do repeat. Empty for all 1.
  std::vector<std::int64_t> steps{};
  /// Elements before the first, which spoil its alignment.
  std::int64_t offset = 0;

  bool operator==(const Layout&) const = default;
};

/// A tensor with poison in every byte around and between its elements.
class Storage {
 public:
  /// The elements are poison too.
  Storage(const Shape& shape, DType dtype, const Layout& layout = {});
  /// Likewise if the array has only a shape.
  Storage(const oracle::Array& values, DType dtype, const Layout& layout = {});

  /// Valid for as long as this Storage is.
  [[nodiscard]] Tensor tensor();

  /// All the memory as one dense tensor, poison included.
  [[nodiscard]] Tensor memory();

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// Sets the elements to zero, and leaves the poison around them.
  void clear();

  /// For each real number of the tensor in row-major order, whether it has the bits of the poison.
  [[nodiscard]] std::vector<bool> poisoned() const;

  /// Whether all the poison outside the elements is still there.
  [[nodiscard]] bool has_intact_surroundings() const;

  bool operator==(const Storage& other) const;

 private:
  /// Calls visit(offset) with the byte offset of each real number, in row-major order.
  template <class Visit>
  void for_each_part(Visit visit) const;

  DType dtype_;
  Shape shape_;
  Shape strides_;
  std::int64_t origin_ = 0;
  bool has_gaps_ = false;
  std::vector<std::byte> bytes_;
};

}  // namespace lastbit::accuracy
