// Calling a subject, in this process or in another, and learning what went wrong.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "calls/test_case.h"
#include "metric/metric.h"
#include "subjects/subject.h"

namespace lastbit::accuracy {

/// An input or an output, and the dense memory in which it lies.
struct Operand {
  std::string name;
  Tensor memory;
  Tensor tensor;
};

/// Runs the program on operands that are its inputs, and then an output for each node. Afterwards
/// all their memory is as the subject left it, poison included.
using Runner = std::function<std::optional<CallFault>(const Program&, const std::vector<Operand>&)>;

/// Gives the subject one node after another. It catches exceptions, and notices and undoes a change
/// of the floating-point mode.
Runner in_process(Subject subject);

/// Runs the function, restores this thread's floating-point mode, and says how the function had
/// changed it, as "rounding upward" or "flush-to-zero". Empty if it had not.
std::string mode_change_by(const std::function<void()>& function);

/// Where an Operand lies in memory that two processes share.
struct Placement {
  std::string name;
  DType dtype;
  /// In bytes: the start of its memory, that memory's size, and the start of its first element.
  std::int64_t start;
  std::int64_t size;
  std::int64_t origin;
  Shape shape;
  Shape strides;
};

/// Has another process run the program, and gives any fault of the call, such as a crash.
using Exchange =
    std::function<std::optional<CallFault>(const Program&, const std::vector<Placement>&)>;

/// Copies the operands to the shared memory for each exchange, and back.
Runner remote(std::span<std::byte> shared, Exchange exchange);

/// The other process's view of the operands.
std::vector<Operand> operands_in(std::span<std::byte> shared, const std::vector<Placement>& places);

}  // namespace lastbit::accuracy
