// Two subjects on the same inputs: which is farther from the exact result, and where.
#pragma once

#include <array>
#include <map>
#include <string>

#include "grading/case_range.h"

namespace lastbit::accuracy {

struct ComparisonCounts {
  /// Where the first subject is the farther one, and where the second is.
  std::array<std::int64_t, 2> farther{};
  std::int64_t level = 0;
  /// Undecided, or a matter of convention.
  std::int64_t not_compared = 0;
};

/// An output at which one subject is farther than the other.
struct Gap {
  /// The difference of their errors, as a multiple of what `--ulps 1` allows. A wrong class or a
  /// failed call is kLargestError.
  double size = 0;
  /// The first subject's output and the second's.
  std::array<Witness, 2> witnesses{};
};

struct Comparison {
  ComparisonCounts total;
  /// By the lower end of a range on the op's Axis: 0, or a power of 4 with either sign.
  std::map<double, ComparisonCounts> by_input;
  /// Where each subject is the farther by most, among the outputs for which both gave a number.
  std::array<Gap, 2> widest;
  /// The first output at which each subject alone has a wrong class or a failed call.
  std::array<Gap, 2> first_failure;
};

/// A subject that crashes or hangs ends the range after that case.
Comparison compare_cases(const CaseRange& range, const std::array<Runner, 2>& runners);

}  // namespace lastbit::accuracy
