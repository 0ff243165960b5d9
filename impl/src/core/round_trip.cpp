#include "core/round_trip.h"

#include <utility>

namespace lastbit {

RoundTrip round_trip(const Plan& plan, double* scratch, int parts) {
  // The scratch is dense, and laid out as the primary input is.
  const std::int64_t size = parts * std::int64_t{sizeof(double)};
  const bool is_interleaved = plan.rows_are_interleaved();
  const Operand memory{reinterpret_cast<std::byte*>(scratch), DType::float64, parts};
  const int output = plan.output_operand();

  RoundTrip trip{plan, plan};
  trip.there.operands = {plan.operands[0], memory};
  trip.back.operands.insert(trip.back.operands.end() - 1, memory);
  const auto lay_out = [&](Nest Plan::*nest, std::int64_t stride) {
    std::vector<Loop> there = (plan.*nest).loops();
    std::vector<Loop> back = there;
    for (std::size_t i = there.size(); i-- > 0; stride *= there[i].count) {
      there[i].stride = {there[i].stride[0], stride};
      back[i].stride[output + 1] = std::exchange(back[i].stride[output], stride);
    }
    trip.there.*nest = Nest::in_order(there);
    trip.back.*nest = Nest::in_order(back);
  };
  lay_out(&Plan::rows, is_interleaved ? size : size * plan.steps.count());
  lay_out(&Plan::steps, is_interleaved ? size * plan.rows.count() : size);

  Loop along = trip.back.steps.loops().front();
  for (std::size_t operand = 0; operand < trip.back.operands.size(); ++operand) {
    trip.back.operands[operand].data += (along.count - 1) * along.stride[operand];
    along.stride[operand] = -along.stride[operand];
  }
  trip.back.steps = Nest::in_order({along});
  return trip;
}

}  // namespace lastbit
