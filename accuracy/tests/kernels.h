// What the tests that grade kernels share.
#pragma once

#include <gtest/gtest.h>

#include "../../impl/tests/support.h"

#include "core/text.h"
#include "grading/case_range.h"
#include "grading/explain.h"
#include "inputs/suite.h"
#include "lastbit/call.h"
#include "metric/verdict.h"

namespace lastbit::accuracy {

using Kernel = std::pair<std::string, DType>;

inline std::vector<Kernel> kernels() {
  std::vector<Kernel> all;
  for (const Signature& op : signatures()) {
    for (const DType dtype : kDTypes) {
      if (op.accepts(dtype)) all.emplace_back(op.name, dtype);
    }
  }
  return all;
}

inline std::vector<Kernel> one_kernel_per_arithmetic() {
  std::vector<Kernel> some = kernels();
  std::erase_if(some, [](const Kernel& kernel) {
    return kernel.second != DType::float32 && kernel.second != DType::float64 &&
           kernel.second != DType::complex128;
  });
  return some;
}

/// The nightly cases of the long_rows family that have 40 columns of 2,500 elements. Those take
/// several chunks on the CPU, and on a GPU more spans than a warp has threads.
inline std::pair<std::int64_t, std::int64_t> long_columns(const std::string& op) {
  const std::int64_t variants = suite(op).variants;
  return {4 * variants, 5 * variants};
}

inline SubjectUnderTest held_to(const Subject& subject, const std::optional<Budget>& budget) {
  return {in_process(subject), [budget](std::string_view, DType) { return budget; }};
}

inline std::vector<Summary> grade_all(const CaseRange& range, const std::vector<Subject>& all,
                                      const std::optional<Budget>& budget) {
  std::vector<SubjectUnderTest> held;
  held.reserve(all.size());
  for (const Subject& subject : all) held.push_back(held_to(subject, budget));
  return grade_cases(range, held);
}

/// The quick cases. Their sample is a survey's, and in float32 also the first case of each family
/// that a survey leaves out.
inline CaseRange cases_to_test(const Kernel& kernel, const Family& family, std::uint64_t seed) {
  const auto& [op, dtype] = kernel;
  if (testing::takes_every_case()) {
    return {op, dtype, family.name, seed, 0, case_count(op, family, Profile::quick)};
  }
  if (family.survey_step == 0 && dtype == DType::float32)
    return {op, dtype, family.name, seed, 0, 1};
  return sample_of(op, dtype, family, seed);
}

inline std::string kernel_name(const ::testing::TestParamInfo<Kernel>& each) {
  return text(each.param.first, "_", name(each.param.second));
}

}  // namespace lastbit::accuracy
