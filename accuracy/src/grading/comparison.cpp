#include "grading/comparison.h"

#include <algorithm>
#include <cmath>

#include "inputs/suite.h"

namespace lastbit::accuracy {
namespace {

// One subject's output in one call of a named op.
class Side {
 public:
  Side(PreparedCall& call, const Runner& runner)
      : grader_(call.grader(0)),
        faults_(call.memory().run(runner)),
        values_(read_array(call.memory().output(0).tensor())),
        unwritten_(call.memory().unwritten(0)) {}

  [[nodiscard]] bool lost_its_process() const {
    return !has_outputs(faults_) && ends_process(faults_[0].kind);
  }

  [[nodiscard]] std::optional<double> error(const Grader::Place& place) const {
    if (!has_outputs(faults_) || unwritten_[grader_.number(place)]) return INFINITY;
    return error_for_ranking(grader_.value(values_, place), grader_.reference(place),
                             grader_.rules(place, {}));
  }

  [[nodiscard]] Witness witness(const Grader::Place& place) const {
    Witness found = grader_.witness(place, grader_.value(values_, place), {});
    if (!has_outputs(faults_)) found.message = faults_[0].message;
    return found;
  }

 private:
  const Grader& grader_;
  std::vector<CallFault> faults_;
  oracle::Array values_;
  std::vector<bool> unwritten_;
};

double range_start(double place) {
  const double size = std::min(std::fabs(place), 256.0);
  if (size < 1.0 / 16) return 0;
  return std::copysign(std::ldexp(1, (std::ilogb(size) + 4) / 2 * 2 - 4), place);
}

void compare_output(Comparison& comparison, const Grader& grader, const std::array<Side, 2>& sides,
                    const Grader::Place& place, const CaseRange& range, std::int64_t index) {
  const std::optional<double> first = sides[0].error(place);
  const std::optional<double> second = sides[1].error(place);
  const bool is_comparable = first && second;
  const double gap = !is_comparable || *first == *second ? 0 : *first - *second;
  const oracle::Reference& reference = grader.reference(place);
  const bool is_level = std::fabs(gap) <= 2 * reference.radius;
  const std::size_t farther = gap > 0 ? 0 : 1;

  const auto count = [&](ComparisonCounts& counts) {
    ++(!is_comparable ? counts.not_compared : is_level ? counts.level : counts.farther[farther]);
  };
  count(comparison.total);
  if (const double x = grader.axis_place(place); !std::isnan(x)) {
    count(comparison.by_input[range_start(x)]);
  }
  if (is_level) return;

  const Format format = grader.rules(place, {}).format;
  const double size = std::isinf(gap)
                          ? kLargestError
                          : std::fabs(gap) / allowed_ulps(unit_budget(format), reference);
  Gap& record = (std::isinf(gap) ? comparison.first_failure : comparison.widest)[farther];
  if (size <= record.size) return;
  record = {size, {sides[0].witness(place), sides[1].witness(place)}};
  for (Witness& witness : record.witnesses) {
    witness.family = range.family;
    witness.case_index = index;
  }
}

}  // namespace

Comparison compare_cases(const CaseRange& range, const std::array<Runner, 2>& runners) {
  Comparison comparison;
  for (std::int64_t index = range.first; index < range.end; index += range.step) {
    PreparedCall call(make_test_case(range.op, range.dtype, range.family, range.seed, index));
    const std::array<Side, 2> sides = {Side(call, runners[0]), Side(call, runners[1])};
    call.grader(0).for_each_place([&](const Grader::Place& place) {
      if (!call.grader(0).is_wanted(place)) return;
      compare_output(comparison, call.grader(0), sides, place, range, index);
    });
    if (std::ranges::any_of(sides, &Side::lost_its_process)) break;
  }
  return comparison;
}

}  // namespace lastbit::accuracy
