// The oracle's own arrays and row indexing. It shares none of this with the kernels, so a fault in
// theirs cannot hide in both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lastbit::oracle {

using Sizes = std::vector<std::int64_t>;

std::size_t element_count(const Sizes& shape);

/// Dense and row-major. Doubles hold every stored value exactly.
struct Array {
  Sizes shape;
  std::vector<double> real;
  std::vector<double> imag{};
  bool is_complex = false;
};

/// Repeats the array along its missing and size-1 dims. Throws std::invalid_argument.
Array broadcast(const Array& array, const Sizes& shape);

/// Groups the elements of a shape into rows that run over some of its dims.
class Rows {
 public:
  /// Negative dims count from the end. Throws std::out_of_range.
  Rows(const Sizes& shape, const Sizes& dims);

  [[nodiscard]] std::size_t count() const { return starts_.size(); }
  [[nodiscard]] std::size_t length() const { return steps_.size(); }

  /// The row-major index of an element. Rows, and positions in a row, are in row-major order too.
  [[nodiscard]] std::size_t index(std::size_t row, std::size_t position) const {
    return starts_[row] + steps_[position];
  }

  /// The shape that has one element for each row.
  [[nodiscard]] Sizes reduced_shape(bool keepdim) const;

 private:
  Sizes shape_;
  std::vector<bool> in_row_;
  std::vector<std::size_t> starts_;
  std::vector<std::size_t> steps_;
};

}  // namespace lastbit::oracle
