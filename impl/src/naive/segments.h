// Hands naive variants the segments of a plan, on the same threads as the kernels.
#pragma once

#include "naive/row.h"

namespace lastbit::naive {

/// Calls body(length, at) for each column of each segment, where at(operand, i) is an element.
template <class T, class Body>
void for_each_segment(const Plan& plan, const Body& body) {
  const std::int64_t columns = plan.segments->columns.count();
  const std::int64_t usual =
      plan.steps.count() / std::max<std::int64_t>(plan.segments->boundaries.per_batch, 1);
  cpu::parallel_for(plan.rows.count(), usual, [&](std::int64_t row) {
    const Segments::Extent extent = plan.segments->extent(row / columns);
    const Offsets start = plan.rows.offsets(row);
    const Offsets& stride = plan.steps.stride();
    body(extent.length, [&](int operand, std::int64_t i) -> T& {
      return *reinterpret_cast<T*>(plan.operands[operand].data + start[operand] +
                                   (extent.first + i) * stride[operand]);
    });
  });
}

}  // namespace lastbit::naive
