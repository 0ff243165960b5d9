// The value of a step while a graph is evaluated.
#pragma once

#include <memory>

#include "oracle/graph.h"

namespace lastbit::oracle::graph {

/// A strided view of cells, or of plain doubles where all are exact, at a quarter of the memory.
class Tensor {
 public:
  Tensor() = default;

  /// Dense, with its elements unset.
  static Tensor of_cells(const Sizes& shape);
  static Tensor of_doubles(const Sizes& shape);
  static Tensor borrowing(const Step& data);

  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] std::size_t size() const { return element_count(shape_); }
  [[nodiscard]] std::size_t row_length() const { return shape_.back(); }
  [[nodiscard]] bool is_exact() const { return cells_ == nullptr; }
  [[nodiscard]] bool is_dense() const;

  /// Whether a result may overwrite this tensor's cells, once it has no other use.
  [[nodiscard]] bool is_disposable() const { return cells_.use_count() == 1 && is_dense(); }

  /// Of a dense tensor.
  [[nodiscard]] Tensor view(const Step& view) const;
  [[nodiscard]] std::shared_ptr<Cell[]> cells() const { return {cells_, cells_.get() + offset_}; }

  /// Elements in row-major order. They are copied to `scratch` unless they already lie that way.
  std::span<const Cell> read(std::size_t first, std::size_t count,
                             std::vector<Cell>& scratch) const;

  /// To a dense tensor. Doubles keep only the midpoints.
  void write(std::size_t first, std::span<const Cell> cells) const;

 private:
  explicit Tensor(const Sizes& shape);

  /// Merges the dims that continue one another, so that reads have long inner loops.
  void set_strides(const Sizes& strides);

  struct Run {
    std::int64_t size;
    std::int64_t stride;
  };

  Sizes shape_;
  /// The innermost first. There is always one.
  std::vector<Run> runs_;
  std::int64_t offset_ = 0;
  std::shared_ptr<Cell[]> cells_;
  std::shared_ptr<double[]> owned_doubles_;
  const double* doubles_ = nullptr;
};

}  // namespace lastbit::oracle::graph
