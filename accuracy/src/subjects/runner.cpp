#include "subjects/runner.h"

#include "core/text.h"

namespace lastbit::accuracy {
namespace {

void run_nodes(const Subject& subject, const Program& program,
               const std::vector<Operand>& operands) {
  const auto tensor_named = [&](const std::string& name) {
    return choose("array", name, operands, std::mem_fn(&Operand::name)).tensor;
  };
  for (const Node& node : program.nodes) {
    subject.run(call_of(node, tensor_named), tensor_named(node.output));
  }
}

// Poison travels to the subject's own memory and back with the elements, so stray writes show there
// too.
void run_on_copies(const Subject& subject, const Program& program,
                   const std::vector<Operand>& operands) {
  std::vector<Operand> copies;
  for (const auto& [name, memory, tensor] : operands) {
    const Tensor copy = subject.memory->upload(memory);
    const Tensor view = Tensor::view(copy.data() + (tensor.data() - memory.data()), tensor.dtype(),
                                     tensor.shape(), tensor.strides());
    copies.push_back({name, copy, view.located_on(copy.device())});
  }
  run_nodes(subject, program, copies);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    subject.memory->download(copies[i].memory, operands[i].memory);
  }
}

}  // namespace

Runner in_process(Subject subject) {
  return [subject = std::move(subject)](
             const Program& program,
             const std::vector<Operand>& operands) -> std::optional<CallFault> {
    const auto run = subject.memory == nullptr ? run_nodes : run_on_copies;
    try {
      const std::string change = mode_change_by([&] { run(subject, program, operands); });
      if (change.empty()) return {};
      return CallFault{Fault::changed_mode, "the call left the processor set to " + change};
    } catch (const std::exception& error) {
      return CallFault{Fault::exception, error.what()};
    }
  };
}

}  // namespace lastbit::accuracy
