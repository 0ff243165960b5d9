#include "dense_call.h"

#include <cstring>

#include "accuracy/scenario.h"
#include "accuracy/suite.h"

namespace lastbit::accuracy {

DenseCall::DenseCall(const std::string& op, DType dtype, const Shape& shape, const Options& options)
    : op_(op),
      options_(options),
      inputs_(arguments(op).inputs.size(), Storage(shape, dtype)),
      blank_(Shape{}, dtype),
      output_(blank_) {
  const oracle::Solution layout = lay_out(op, shape, options);
  if (layout.gradient_shape) inputs_[0] = Storage(layout.gradient_shape.value(), dtype);
  output_ = blank_ = Storage(layout.shape, dtype);
}

std::optional<Mishap> DenseCall::run(const Runner& runner) {
  lent_inputs_ = inputs_;
  output_ = blank_;
  Invocation invocation{op_, options_, {}};
  for (Storage& lent : lent_inputs_) invocation.operands.push_back({lent.memory(), lent.tensor()});
  invocation.operands.push_back({output_.memory(), output_.tensor()});
  if (auto mishap = runner(invocation)) return mishap;
  if (lent_inputs_ != inputs_) return Mishap::changed_input();

  const auto& [memory, tensor] = invocation.operands.back();
  const std::int64_t start = tensor.data() - memory.data();
  const std::int64_t end = start + tensor.nbytes();
  if (std::memcmp(memory.data(), poison(), start) != 0 ||
      std::memcmp(memory.data() + end, poison() + end, memory.nbytes() - end) != 0) {
    return Mishap::stray_write();
  }
  return {};
}

}  // namespace lastbit::accuracy
