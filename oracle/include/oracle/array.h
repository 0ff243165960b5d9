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

/// The least shape to which all of them might broadcast.
Sizes joint_shape(const std::vector<Array>& arrays);

/// Lengths or offsets along their last dim, which is the axis that they cut.
struct Segments {
  Sizes shape;
  std::vector<std::int64_t> values;
  bool are_lengths = true;

  [[nodiscard]] std::int64_t per_batch() const { return shape.back() - (are_lengths ? 0 : 1); }
};

/// Groups the elements of a shape into rows that run over some of its dims, or into segments.
class Rows {
 public:
  /// Negative dims count from the end. Throws std::out_of_range.
  Rows(const Sizes& shape, const Sizes& dims);

  /// A row for each result of a segment reduction. With `has_gaps`, rows of the elements that no
  /// segment covers come after those. The segments must be sound.
  Rows(const Sizes& shape, const Segments& segments, bool has_gaps);

  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] std::size_t count() const { return starts_.size(); }
  [[nodiscard]] bool is_gap(std::size_t row) const { return row >= first_gap_; }

  /// That of every row, or for segments that of their axis.
  [[nodiscard]] std::size_t length() const { return steps_.size(); }
  [[nodiscard]] std::size_t length(std::size_t row) const {
    return lengths_.empty() ? length() : lengths_[row];
  }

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
  std::vector<std::size_t> lengths_;
  std::size_t first_gap_ = SIZE_MAX;
};

}  // namespace lastbit::oracle
