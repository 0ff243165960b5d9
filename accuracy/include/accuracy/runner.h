// Calling a subject, in this process or in another, and learning what went wrong.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "accuracy/metric.h"
#include "subjects/subject.h"

namespace lastbit::accuracy {

/// A tensor, and the dense memory in which it lies.
struct Placed {
  Tensor memory;
  Tensor tensor;

  /// The same place in a copy of the memory, which may be on a device.
  [[nodiscard]] Tensor tensor_in(const Tensor& copy) const;
};

struct Invocation {
  std::string op;
  Options options;
  /// The inputs, then the output.
  std::vector<Placed> operands;
};

/// Lets a subject's adapter report a fault other than an exception.
class SubjectFault : public std::runtime_error {
 public:
  SubjectFault(Fault which, const std::string& message) : runtime_error(message), fault(which) {}

  Fault fault;
};

/// Afterwards all the operands' memory is as the subject left it, poison included.
using Runner = std::function<std::optional<Mishap>(const Invocation&)>;

/// Catches exceptions, and notices and undoes a change of the floating-point mode.
Runner in_process(Subject subject);

/// Runs the function, restores this thread's floating-point mode, and says how the function had
/// changed it, as "rounding upward" or "flush-to-zero". Empty if it had not.
std::string mode_change_by(const std::function<void()>& function);

/// Sends a request for a call on this many elements, and returns serve()'s reply. If the other
/// process dies or hangs, it returns {"fault": "crash" or "time_out", "message": ...}.
using Exchange = std::function<std::string(const std::string& request, std::int64_t elements)>;

/// Copies the operands through memory that is shared with a process that calls serve().
Runner remote(std::span<std::byte> shared, Exchange exchange);

std::string serve(const Runner& runner, const std::string& request, std::span<std::byte> shared);

}  // namespace lastbit::accuracy
