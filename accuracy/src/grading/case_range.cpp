#include "grading/case_range.h"

#include "core/text.h"

namespace lastbit::accuracy {

CaseRange sample_of(const std::string& op, DTypes dtype, const Family& family, std::uint64_t seed) {
  const std::int64_t count = case_count(op, family, Profile::quick);
  const std::int64_t step = family.survey_step;
  if (step == 0) return {op, dtype, family.name, seed, 0, 0};
  Random random(seed, text("survey/", op, '/', name(dtype.input), '/', family.name));
  return {op, dtype, family.name, seed, random.below(std::min(step, count)), count, step};
}

std::int64_t output_count(const CaseRange& range) {
  std::size_t count = 0;
  for (std::int64_t index = range.first; index < range.end; index += range.step) {
    const TestCase test = make_test_case(range.op, range.dtype, range.family, range.seed, index);
    count += test.sample.empty() ? oracle::element_count(output_types(test)[0].shape)
                                 : test.sample.size();
  }
  return static_cast<std::int64_t>(is_complex(range.dtype.output) ? 2 * count : count);
}

std::vector<Summary> grade_cases(const CaseRange& range,
                                 const std::vector<SubjectUnderTest>& subjects) {
  std::vector<Summary> totals(subjects.size());
  for (std::int64_t index = range.first; index < range.end; index += range.step) {
    PreparedCall call(make_test_case(range.op, range.dtype, range.family, range.seed, index),
                      family_named(range.op, range.dtype.input, range.family).chart);
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      if (totals[i].lost_its_process()) {
        ++totals[i].lost_calls;
        continue;
      }
      Summary summary = call.run(subjects[i]);
      summary.attribute_to(range.family, index);
      totals[i].merge(summary);
    }
  }
  return totals;
}

}  // namespace lastbit::accuracy
