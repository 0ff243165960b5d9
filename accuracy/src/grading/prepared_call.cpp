#include "grading/prepared_call.h"

#include "calls/describe.h"
#include "core/text.h"
#include "grading/chart.h"
#include "metric/verdict.h"

namespace lastbit::accuracy {

PreparedCall::PreparedCall(const TestCase& test, std::optional<Chart> chart)
    : label_(test.label), chart_(std::move(chart)), whole_call_(call_witness(test)), memory_(test) {
  for (const Node& node : test.program.nodes) {
    outputs_.push_back({node.output, Grader(test, outputs_.size())});
  }
}

Summary PreparedCall::run(const SubjectUnderTest& subject) {
  const std::vector<CallFault> faults = memory_.run(subject.runner);
  const Grader& first = grader(0);
  Summary summary = Summary::of_call(subject.budget(first.op(), first.dtype()));
  for (std::size_t node = 0; node < outputs_.size() && has_outputs(faults); ++node) {
    const Summary& part = grade(node, subject.budget(grader(node).op(), grader(node).dtype()));
    summary.merge(part);
    // An output that was checked must not make up for one that was not.
    if (outputs_.size() == 1 || verdict(part) != Verdict::undecided) continue;
    summary.leave_unchecked(text("in ", outputs_[node].name, ", ", unchecked(part).front()));
  }
  summary.calls = 1;
  for (const CallFault& fault : faults) add_call_fault(summary, fault, whole_call_);
  if (!has_outputs(faults)) return summary;

  const Tensor output = memory_.output(0).tensor();
  if (!label_.empty()) summary.examples.push_back(first.example(label_, output, summary));
  if (chart_) summary.charts.push_back(draw(*chart_, first, output, summary.budget));
  return summary;
}

const Summary& PreparedCall::grade(std::size_t node, const std::optional<Budget>& budget) {
  Storage& output = memory_.output(node);
  auto& last = outputs_[node].last_graded;
  // Equal bytes have equal grades, but for float8, whose bytes do not show what was written.
  if (!last || last->first != output || last->second.budget != budget ||
      is_float8(output.dtype())) {
    last.emplace(output, grader(node).grade(output.tensor(), budget, memory_.unwritten(node)));
    last->second.judge_as_a_whole();
  }
  return last.value().second;
}

}  // namespace lastbit::accuracy
