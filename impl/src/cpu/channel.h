#pragma once

#include <cstddef>
#include <cstdint>

#include "core/plan.h"

namespace lastbit::cpu {

/// A stream of real numbers: a real operand, or one part of any other.
struct Channel {
  int operand;
  DType dtype;
  /// The size of a number, and the distance between a row's numbers, in bytes.
  std::int64_t size;
  std::int64_t stride;
  std::byte* data;
  /// Whether each row is one stretch of numbers with no gaps.
  bool is_contiguous;

  /// Counts through the parts of all inputs.
  static Channel input(const Plan& plan, int index) {
    int operand = 0;
    while (index >= plan.operands[operand].parts) index -= plan.operands[operand++].parts;
    return of(plan, operand, index);
  }

  static Channel output(const Plan& plan, int part) {
    return of(plan, plan.output_operand(), part);
  }

 private:
  static Channel of(const Plan& plan, int operand, int part) {
    const DType dtype = part_dtype(plan.operands[operand].dtype);
    const std::int64_t size = item_size(dtype);
    const std::int64_t stride = plan.steps.stride()[operand];
    return {operand,
            dtype,
            size,
            stride,
            plan.operands[operand].data + part * size,
            stride == size && plan.steps.loops().size() == 1};
  }
};

/// Copies `count` numbers of `size` bytes between strided places.
void copy_numbers(std::int64_t size, const std::byte* from, std::int64_t from_stride, std::byte* to,
                  std::int64_t to_stride, std::int64_t count);

}  // namespace lastbit::cpu
