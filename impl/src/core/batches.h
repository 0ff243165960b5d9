// Cuts a plan into plans of fewer rows, so that scratch memory need not grow with their number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/plan.h"

namespace lastbit {

/// Calls body(batch) for plans of at most `most_rows` rows, which hold each row once. A batch has
/// operands of its own, but `output` stays the whole tensor. The plan has no segments.
template <class Body>
void for_each_batch(const Plan& plan, std::int64_t most_rows, const Body& body) {
  if (plan.rows.count() <= most_rows) return body(plan);
  std::vector<Loop> loops = plan.rows.loops();
  const Loop outer = loops.front();
  const std::int64_t step =
      std::max<std::int64_t>(most_rows / (plan.rows.count() / outer.count), 1);
  for (std::int64_t first = 0; first < outer.count; first += step) {
    Plan batch = plan;
    loops.front().count = std::min(step, outer.count - first);
    batch.rows = Nest::in_order(loops);
    for (std::size_t operand = 0; operand < batch.operands.size(); ++operand) {
      batch.operands[operand].data += first * outer.stride[operand];
    }
    for_each_batch(batch, most_rows, body);
  }
}

}  // namespace lastbit
