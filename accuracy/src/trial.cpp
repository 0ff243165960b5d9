#include "accuracy/trial.h"

#include <algorithm>

#include "chart.h"

namespace lastbit::accuracy {

Trial::Trial(const Scenario& scenario, std::optional<Chart> chart)
    : op_(scenario.op),
      options_(scenario.options),
      label_(scenario.label),
      chart_(std::move(chart)),
      grader_(scenario.op, scenario.dtype, scenario.inputs, scenario.options, scenario.sample),
      blank_(grader_.output_shape(), scenario.dtype, scenario.layout(scenario.inputs.size())) {
  for (const oracle::Array& input : scenario.inputs) {
    inputs_.emplace_back(input, scenario.dtype, scenario.layout(inputs_.size()));
  }
}

bool Trial::Attempt::has_output() const {
  return std::ranges::all_of(mishaps, &Mishap::leaves_output);
}

Trial::Attempt Trial::attempt(const Runner& runner) const {
  std::vector<Storage> inputs = inputs_;
  Attempt made{blank_, {}};
  Invocation invocation{op_, options_, {}};
  for (Storage& input : inputs) invocation.operands.push_back({input.memory(), input.tensor()});
  invocation.operands.push_back({made.output.memory(), made.output.tensor()});

  if (const auto mishap = runner(invocation)) made.mishaps.push_back(*mishap);
  if (!made.has_output()) return made;
  if (inputs != inputs_) made.mishaps.push_back(Mishap::changed_input());
  if (!made.output.has_intact_surroundings()) made.mishaps.push_back(Mishap::stray_write());
  return made;
}

Summary Trial::run(const Entrant& entrant) {
  Attempt made = attempt(entrant.runner);
  Summary summary =
      made.has_output() ? grade(made.output, entrant.budget) : Summary::of_call(entrant.budget);
  for (const Mishap& mishap : made.mishaps) grader_.add_fault(summary, mishap);
  if (!label_.empty() && made.has_output()) {
    summary.examples.push_back(grader_.example(label_, made.output.tensor(), summary));
  }
  if (chart_ && made.has_output()) {
    summary.charts.push_back(draw(*chart_, grader_, made.output.tensor(), entrant.budget));
  }
  return summary;
}

// Subjects often agree to the bit, and are then graded once.
Summary Trial::grade(Storage& output, const std::optional<Budget>& budget) {
  if (!last_ || last_->first != output || last_->second.budget != budget) {
    last_.emplace(output, grader_.grade(output.tensor(), budget, output.unwritten()));
  }
  return last_->second;
}

}  // namespace lastbit::accuracy
