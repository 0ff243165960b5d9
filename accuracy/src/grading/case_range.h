#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "grading/prepared_call.h"
#include "inputs/suite.h"

namespace lastbit::accuracy {

/// Every `step`-th of the cases [first, end) of one family. These fields alone determine its
/// inputs.
struct CaseRange {
  std::string op;
  DTypes dtype;
  std::string family;
  std::uint64_t seed;
  std::int64_t first;
  std::int64_t end;
  std::int64_t step = 1;
};

/// The quick cases that a survey of all ops takes, by Family::survey_step. The seed picks the
/// first.
CaseRange sample_of(const std::string& op, DTypes dtype, const Family& family, std::uint64_t seed);

/// How many real numbers the cases give to be graded.
std::int64_t output_count(const CaseRange& range);

/// Runs every subject on every case, and returns a summary for each. One that crashes or hangs is
/// not given the remaining cases.
std::vector<Summary> grade_cases(const CaseRange& range,
                                 const std::vector<SubjectUnderTest>& subjects);

}  // namespace lastbit::accuracy
