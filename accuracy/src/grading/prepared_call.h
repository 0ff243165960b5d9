#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "grading/grader.h"
#include "subjects/call_memory.h"

namespace lastbit::accuracy {

/// A subject, and what it is held to.
struct SubjectUnderTest {
  Runner runner;
  /// For an output of this op and dtype.
  std::function<std::optional<Budget>(std::string_view, DType)> budget;
};

/// A test case in memory, and its references, computed once for any number of subjects.
class PreparedCall {
 public:
  explicit PreparedCall(const TestCase& test, std::optional<Chart> chart = {});

  /// Calls the subject, and grades all its outputs.
  [[nodiscard]] Summary run(const SubjectUnderTest& subject);

  [[nodiscard]] CallMemory& memory() { return memory_; }
  [[nodiscard]] const Grader& grader(std::size_t node) const { return outputs_[node].grader; }

 private:
  struct Output {
    std::string name;
    Grader grader;
    /// Subjects often agree to the bit, and are then graded once.
    std::optional<std::pair<Storage, Summary>> last_graded{};
  };

  const Summary& grade(std::size_t node, const std::optional<Budget>& budget);

  std::string label_;
  std::optional<Chart> chart_;
  Witness whole_call_;
  CallMemory memory_;
  std::vector<Output> outputs_;
};

}  // namespace lastbit::accuracy
