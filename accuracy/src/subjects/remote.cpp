// The two ends of a call to a subject in another process.
#include <cstring>

#include "core/text.h"
#include "subjects/runner.h"

namespace lastbit::accuracy {
namespace {

// Each operand's memory starts on a cache line, so that a layout's alignment is the same each time.
constexpr std::int64_t kAlignment = 64;

}  // namespace

Runner remote(std::span<std::byte> shared, Exchange exchange) {
  return [shared, exchange = std::move(exchange)](const Program& program,
                                                  const std::vector<Operand>& operands) {
    std::vector<Placement> places;
    std::int64_t used = 0;
    for (const auto& [name, memory, tensor] : operands) {
      if (used + memory.nbytes() > std::ssize(shared)) {
        throw std::invalid_argument(
            text("a call's arrays may take ", shared.size(), " bytes; use a smaller case"));
      }
      std::memcpy(&shared[used], memory.data(), memory.nbytes());
      places.push_back({name, tensor.dtype(), used, memory.nbytes(),
                        used + (tensor.data() - memory.data()), tensor.shape(), tensor.strides()});
      used += (memory.nbytes() + kAlignment - 1) / kAlignment * kAlignment;
    }
    std::optional<CallFault> fault = exchange(program, places);
    for (std::size_t i = 0; i < places.size(); ++i) {
      std::memcpy(operands[i].memory.data(), &shared[places[i].start], places[i].size);
    }
    return fault;
  };
}

std::vector<Operand> operands_in(std::span<std::byte> shared,
                                 const std::vector<Placement>& places) {
  std::vector<Operand> operands;
  operands.reserve(places.size());
  for (const auto& [name, dtype, start, size, origin, shape, strides] : places) {
    operands.push_back({name, Tensor::view(&shared[start], dtype, {size / item_size(dtype)}),
                        Tensor::view(&shared[origin], dtype, shape, strides)});
  }
  return operands;
}

}  // namespace lastbit::accuracy
