#include "subjects/call_memory.h"

#include <algorithm>
#include <span>

namespace lastbit::accuracy {
namespace {

bool has_doubtful_nan(const Storage& output) {
  return is_float8(output.dtype()) && std::ranges::any_of(output.poisoned(), std::identity{});
}

}  // namespace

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

std::optional<CallFault> CallMemory::lend(std::vector<Storage>& storages,
                                          const Runner& runner) const {
  std::vector<Operand> operands;
  operands.reserve(storages.size());
  for (Storage& each : storages) {
    operands.push_back({names_[operands.size()], each.memory(), each.tensor()});
  }
  return runner(program_, operands);
}

std::vector<CallFault> CallMemory::run(const Runner& runner) {
  lent_ = originals_;
  repeated_.clear();
  std::vector<CallFault> faults;
  if (const auto fault = lend(lent_, runner)) faults.push_back(*fault);
  if (!has_outputs(faults)) return faults;

  const auto outputs = lent_.begin() + static_cast<std::ptrdiff_t>(input_count_);
  if (!std::equal(lent_.begin(), outputs, originals_.begin())) {
    faults.push_back({Fault::changed_input, "an input's memory was written to"});
  }
  if (!std::all_of(outputs, lent_.end(), std::mem_fn(&Storage::has_intact_surroundings))) {
    faults.push_back({Fault::stray_write, "memory beside the output was written to"});
  }
  if (std::any_of(outputs, lent_.end(), has_doubtful_nan)) {
    repeated_ = originals_;
    for (Storage& each : std::span(repeated_).subspan(input_count_)) each.clear();
    const auto fault = lend(repeated_, runner);
    if (fault && !fault->leaves_output()) return {*fault};
  }
  return faults;
}

std::vector<bool> CallMemory::unwritten(std::size_t node) {
  std::vector<bool> flags = output(node).poisoned();
  if (repeated_.empty() || !is_float8(output(node).dtype())) return flags;
  const std::vector<double> again = read_array(repeated_[input_count_ + node].tensor()).real;
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = flags[i] && again[i] == 0;
  return flags;
}

bool has_outputs(const std::vector<CallFault>& faults) {
  return std::ranges::all_of(faults, &CallFault::leaves_output);
}

}  // namespace lastbit::accuracy
