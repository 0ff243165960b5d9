#pragma once

#include <vector>

#include "calls/test_case.h"
#include "subjects/runner.h"

namespace lastbit::accuracy {

/// The arrays of a test case with poison around them, for any number of calls. Each call gets a
/// fresh copy of the inputs, and poisoned outputs.
class CallMemory {
 public:
  explicit CallMemory(const TestCase& test);

  /// Whatever is written here is the input of all later calls.
  [[nodiscard]] Tensor input(std::size_t position) { return originals_[position].tensor(); }

  /// Gives the faults of the call as a whole: the runner's own, changed inputs and stray writes.
  std::vector<CallFault> run(const Runner& runner);

  /// A node's output as the last call left it, and as it is before any call.
  [[nodiscard]] Storage& output(std::size_t node) { return lent_[input_count_ + node]; }
  [[nodiscard]] Storage& blank(std::size_t node) { return originals_[input_count_ + node]; }

  /// For each real number of a node's output in row-major order, whether the last call skipped it.
  [[nodiscard]] std::vector<bool> unwritten(std::size_t node);

 private:
  std::optional<CallFault> lend(std::vector<Storage>& storages, const Runner& runner) const;

  Program program_;
  std::size_t input_count_;
  /// Of the inputs, and then of the outputs.
  std::vector<std::string> names_;
  std::vector<Storage> originals_;
  std::vector<Storage> lent_;
  /// Float8's poison is a NaN that arithmetic makes too. So a call that leaves one is made again
  /// on outputs of zeros, which stay where nothing is written. Empty after any other call.
  std::vector<Storage> repeated_;
};

/// Whether a call with these faults still computed its outputs.
bool has_outputs(const std::vector<CallFault>& faults);

}  // namespace lastbit::accuracy
