#include "subjects/call_memory.h"

#include <algorithm>

namespace lastbit::accuracy {

CallMemory::CallMemory(const TestCase& test)
    : program_(test.program), input_count_(test.inputs.size()) {
  for (const Input& input : test.inputs) {
    names_.push_back(input.name);
    originals_.emplace_back(input.values, input.dtype, input.layout);
  }
  const std::vector<OutputType> outputs = output_types(test);
  for (std::size_t node = 0; node < outputs.size(); ++node) {
    names_.push_back(program_.nodes[node].output);
    originals_.emplace_back(outputs[node].shape, outputs[node].dtype, test.output_layouts[node]);
  }
}

std::vector<CallFault> CallMemory::run(const Runner& runner) {
  lent_ = originals_;
  std::vector<Operand> operands;
  operands.reserve(lent_.size());
  for (Storage& each : lent_) {
    operands.push_back({names_[operands.size()], each.memory(), each.tensor()});
  }
  std::vector<CallFault> faults;
  if (const auto fault = runner(program_, operands)) faults.push_back(*fault);
  if (!has_outputs(faults)) return faults;

  const auto outputs = lent_.begin() + static_cast<std::ptrdiff_t>(input_count_);
  if (!std::equal(lent_.begin(), outputs, originals_.begin())) {
    faults.push_back({Fault::changed_input, "an input's memory was written to"});
  }
  if (!std::all_of(outputs, lent_.end(), std::mem_fn(&Storage::has_intact_surroundings))) {
    faults.push_back({Fault::stray_write, "memory beside the output was written to"});
  }
  return faults;
}

bool has_outputs(const std::vector<CallFault>& faults) {
  return std::ranges::all_of(faults, &CallFault::leaves_output);
}

}  // namespace lastbit::accuracy
