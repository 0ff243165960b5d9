#include "accuracy/runner.h"

namespace lastbit::accuracy {
namespace {

// Poison travels to a subject's own memory and back with the elements, so stray writes show there
// too.
void call(const Subject& subject, const Invocation& invocation) {
  std::vector<Tensor> copies;
  const Options& options = invocation.options;
  Call made{
      invocation.op, {}, subject.memory == nullptr ? options : subject.memory->holding(options)};
  for (const Placed& operand : invocation.operands) {
    if (subject.memory != nullptr) copies.push_back(subject.memory->upload(operand.memory));
    made.inputs.push_back(copies.empty() ? operand.tensor : operand.tensor_in(copies.back()));
  }
  const Tensor output = made.inputs.back();
  made.inputs.pop_back();
  subject.run(made, output);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    subject.memory->download(copies[i], invocation.operands[i].memory);
  }
}

}  // namespace

Tensor Placed::tensor_in(const Tensor& copy) const {
  return Tensor::view(copy.data() + (tensor.data() - memory.data()), tensor.dtype(), tensor.shape(),
                      tensor.strides())
      .located_on(copy.device());
}

Runner in_process(Subject subject) {
  return [subject = std::move(subject)](const Invocation& invocation) -> std::optional<Mishap> {
    try {
      const std::string change = mode_change_by([&] { call(subject, invocation); });
      if (change.empty()) return {};
      return Mishap{Fault::changed_mode, "the call left the processor set to " + change};
    } catch (const SubjectFault& error) {
      return Mishap{error.fault, error.what()};
    } catch (const std::exception& error) {
      return Mishap{Fault::exception, error.what()};
    }
  };
}

}  // namespace lastbit::accuracy
